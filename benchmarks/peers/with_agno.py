"""Agno: three agents, made once and called in turn. A Workflow around them would only add to the cost.

The variant "agno-sqlite" stores each agent's run, in a session of its own. It writes when that run ends.
"""

from uuid import uuid4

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
    db = None
    if job.variant == "agno-sqlite":
        from agno.db.sqlite import SqliteDb  # AsyncSqliteDb runs out of connections with 500 runs at once

        db = SqliteDb(db_file="agno.db")
    tools = [lookup] if job.tools else None
    agents = {
        step: Agent(model=model, instructions=step.instructions, tools=tools, db=db, telemetry=False) for step in STEPS
    }

    async def ask(step: Step, prompt: str, show: Show) -> str:
        session = str(uuid4()) if db else None
        if not job.stream:
            return str((await agents[step].arun(prompt, session_id=session)).content)
        pieces = []
        async for event in agents[step].arun(prompt, session_id=session, stream=True):
            if isinstance(event, RunContentEvent) and event.content:
                show(event.content)
                pieces.append(event.content)
        return "".join(pieces)

    return chain(ask)
