"""The OpenAI Agents SDK: three agents, orchestrated in code."""

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from job import API_KEY, MODEL, STEPS, Job, Run, Show, Step, chain, lookup
from openai import AsyncOpenAI


def build(job: Job) -> Run:
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=job.url, api_key=API_KEY))
    agents = {
        step: Agent(
            name=step.role,
            instructions=step.instructions,
            model=model,
            tools=[function_tool(lookup)] if job.tools else [],
        )
        for step in STEPS
    }

    async def ask(step: Step, prompt: str, show: Show) -> str:
        if not job.stream:
            return str((await Runner.run(agents[step], prompt)).final_output)
        result = Runner.run_streamed(agents[step], prompt)
        async for event in result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                show(event.data.delta)
        return str(result.final_output)

    return chain(ask)
