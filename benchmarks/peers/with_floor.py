"""The same requests with no framework: httpx on its aiohttp transport."""

import json
from typing import Any

import httpx
from httpx_aiohttp import HttpxAiohttpClient
from job import API_KEY, MODEL, Job, Run, Show, Step, chain, lookup

PARAMETERS = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
TOOL = {"type": "function", "function": {"name": "lookup", "description": lookup.__doc__, "parameters": PARAMETERS}}


def build(job: Job) -> Run:
    client = HttpxAiohttpClient(
        headers={"authorization": f"Bearer {API_KEY}"}, limits=httpx.Limits(max_connections=20_000), timeout=600
    )
    url = httpx.URL(f"{job.url}/chat/completions")

    async def ask(step: Step, prompt: str, show: Show) -> str:
        messages = [{"role": "system", "content": step.instructions}, {"role": "user", "content": prompt}]
        body: dict[str, Any] = {"model": MODEL, "messages": messages} | ({"tools": [TOOL]} if job.tools else {})
        if job.stream:
            return await stream(body, show)
        while True:
            message = (await client.post(url, json=body)).raise_for_status().json()["choices"][0]["message"]
            if not message.get("tool_calls"):
                return str(message["content"])
            messages.append(message)
            for call in message["tool_calls"]:
                result = lookup(**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    async def stream(body: dict[str, Any], show: Show) -> str:
        pieces = []
        async with client.stream("POST", url, json=body | {"stream": True}) as response:
            async for line in response.raise_for_status().aiter_lines():
                if line.startswith("data: {"):
                    for choice in json.loads(line[6:])["choices"]:
                        if text := choice["delta"].get("content"):
                            show(text)
                            pieces.append(text)
        return "".join(pieces)

    return chain(ask)
