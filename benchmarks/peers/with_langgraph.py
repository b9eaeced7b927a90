"""LangGraph: a graph of three nodes. A node calls the model, or with tools a prebuilt agent.

The variant "langgraph-sqlite" has its SQLite checkpointer, which the agents inherit, and default durability.
"""

from typing import Any, TypedDict

from job import API_KEY, MODEL, STEPS, Job, Run, Show, Step, lookup
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from pydantic import SecretStr


class State(TypedDict):
    topic: str
    outputs: list[str]


def _saver() -> Any:
    import aiosqlite
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    return AsyncSqliteSaver(aiosqlite.connect("checkpoints.db"))


def build(job: Job) -> Run:
    model = ChatOpenAI(model=MODEL, base_url=job.url, api_key=SecretStr(API_KEY))

    def node(step: Step) -> Any:
        if job.tools:
            from langchain.agents import create_agent  # not part of the start-up of a graph with no tools

            agent: Any = create_agent(model, tools=[lookup])

        async def work(state: State) -> dict[str, list[str]]:
            messages = [("system", step.instructions), ("user", step.prompt(state["topic"], state["outputs"]))]
            if job.tools:
                reply = (await agent.ainvoke({"messages": messages}))["messages"][-1]
            else:
                reply = await model.ainvoke(messages)
            return {"outputs": [*state["outputs"], reply.content]}

        return work

    builder = StateGraph(State).add_sequence([(step.role, node(step)) for step in STEPS])
    saver = _saver() if job.variant == "langgraph-sqlite" else None
    graph: Any = builder.add_edge(START, STEPS[0].role).compile(saver)

    async def run(topic: str, show: Show) -> list[str]:
        state, config = State(topic=topic, outputs=[]), {"configurable": {"thread_id": topic}} if saver else None
        if job.stream:
            async for mode, data in graph.astream(state, config, stream_mode=["messages", "values"]):
                if mode == "messages":
                    show(data[0].content)
                else:
                    state = data
        else:
            state = await graph.ainvoke(state, config)
        return state["outputs"]

    return run
