"""CrewAI and crewrt, which run the same code. The variant is "crewai", "crewrt" or "crewrt-memory"."""

from importlib import import_module

from job import API_KEY, MODEL, STEPS, Job, Run, Show, lookup


def build(job: Job) -> Run:
    name, _, store = job.variant.partition("-")
    library = import_module(name)
    llm = library.LLM(model=f"openai/{MODEL}", base_url=job.url, api_key=API_KEY)
    options = {"idempotent": not job.effects} if name == "crewrt" else {}
    tools = [import_module(f"{name}.tools").tool(lookup, **options)] if job.tools else []
    agents = [library.Agent(role=s.role, goal=s.goal, backstory=s.backstory, llm=llm, tools=tools) for s in STEPS]
    tasks = [
        library.Task(description=step.description, expected_output=step.expected_output, agent=agent)
        for step, agent in zip(STEPS, agents, strict=True)
    ]
    crew = library.Crew(agents=agents, tasks=tasks, stream=job.stream, **({"store": store} if store else {}))
    # CrewAI keeps a run's state on the crew, so overlapping runs each need a copy, as in its akickoff_for_each.
    copy = job.at_once and name == "crewai"

    async def run(topic: str, show: Show) -> list[str]:
        result = await (crew.copy() if copy else crew).akickoff(inputs={"topic": topic})
        if job.stream:
            async for chunk in result:
                show(chunk.content)
            result = result.result
        return [output.raw for output in result.tasks_output]

    return run
