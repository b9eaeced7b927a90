"""One crew, shared by every request, streamed as server-sent events. A client that leaves cancels its run.

    pip install fastapi uvicorn
    uvicorn --app-dir examples server:app
    curl -N localhost:8000/articles -H 'content-type: application/json' -d '{"topic": "tides"}'

It uses the model named in MODEL, or else a scripted one that needs no key.
"""

import json
import logging
import os
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Body, Depends, FastAPI
from fastapi.responses import StreamingResponse

from crewrt import Agent, Crew, CrewStreamingOutput, Task
from crewrt.testing import ScriptedLLM

writer = Agent(
    role="Writer",
    goal="Explain things plainly",
    backstory="You write for a general reader.",
    llm=os.environ.get("MODEL") or ScriptedLLM("This is a scripted reply. Set MODEL for a real one."),
)
crew = Crew(
    name="articles",
    agents=[writer],
    tasks=[
        Task(name="outline", description="Outline an article on {topic}.", expected_output="Bullets", agent=writer),
        Task(name="article", description="Write the article.", expected_output="Three paragraphs", agent=writer),
    ],
)
app = FastAPI()


async def start_run(topic: Annotated[str, Body(embed=True, max_length=200)]) -> AsyncIterator[CrewStreamingOutput]:
    # FastAPI closes a dependency however the response ends, whereas it may just drop the response's generator.
    async with crew.astream({"topic": topic}) as stream:
        yield stream


@app.post("/articles")
async def write_article(stream: Annotated[CrewStreamingOutput, Depends(start_run)]) -> StreamingResponse:
    unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(stream), media_type="text/event-stream", headers=unbuffered)


async def events(stream: CrewStreamingOutput) -> AsyncIterator[str]:
    yield event("run", run_id=stream.run_id)
    try:
        async for chunk in stream:
            yield event(chunk.chunk_type, task=chunk.task_id, call_id=chunk.call_id, text=chunk.content)
    except Exception as error:
        # The response has begun, so there is no status to set. The message may quote a prompt: it stays in the log.
        logging.getLogger(__name__).exception("Run %s failed", stream.run_id)
        yield event("failed", error=type(error).__name__)
    else:
        yield event("result", text=stream.result.raw)


def event(name: str, **data: str) -> str:
    """JSON keeps the data on one line, so that no text can end the event or forge another."""
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
