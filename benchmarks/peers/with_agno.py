"""Agno: three agents, made once and called in turn. A Workflow around them would only add to the cost."""

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.run.agent import RunContentEvent
from job import API_KEY, MODEL, STEPS, Job, Run, Show, Step, chain, lookup
from openai import AsyncOpenAI, DefaultAioHttpClient


def build(job: Job) -> Run:
    model = OpenAIChat(id=MODEL, base_url=job.url, api_key=API_KEY)
    if job.variant == "agno-aiohttp":
        # Agno's own `http_client` argument ignores the SDK's aiohttp client, which is not an httpx.AsyncClient.
        model.async_client = AsyncOpenAI(base_url=job.url, api_key=API_KEY, http_client=DefaultAioHttpClient())
    agents = {
        step: Agent(model=model, instructions=step.instructions, tools=[lookup] if job.tools else None, telemetry=False)
        for step in STEPS
    }

    async def ask(step: Step, prompt: str, show: Show) -> str:
        if not job.stream:
            return str((await agents[step].arun(prompt)).content)
        pieces = []
        async for event in agents[step].arun(prompt, stream=True):
            if isinstance(event, RunContentEvent) and event.content:
                show(event.content)
                pieces.append(event.content)
        return "".join(pieces)

    return chain(ask)
