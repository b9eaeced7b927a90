"""pydantic-ai: three agents, handed off in code."""

from job import API_KEY, MODEL, STEPS, Job, Run, Show, Step, chain, lookup
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def build(job: Job) -> Run:
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=job.url, api_key=API_KEY))
    agents = {
        step: Agent(model, name=step.role, instructions=step.instructions, tools=[lookup] if job.tools else [])
        for step in STEPS
    }

    async def ask(step: Step, prompt: str, show: Show) -> str:
        if not job.stream:
            return (await agents[step].run(prompt)).output
        async with agents[step].run_stream(prompt) as result:
            # By default text is held for 100 ms. The other frameworks pass it on at once.
            async for text in result.stream_text(delta=True, debounce_by=None):
                show(text)
            return await result.get_output()

    return chain(ask)
