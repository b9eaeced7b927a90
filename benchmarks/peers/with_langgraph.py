"""LangGraph: a graph of three nodes with no checkpointer. A node calls the model, or with tools a prebuilt agent."""

from typing import Any, TypedDict

from job import API_KEY, MODEL, STEPS, Job, Run, Show, Step, lookup
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from pydantic import SecretStr


class State(TypedDict):
    topic: str
    outputs: list[str]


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
    graph: Any = builder.add_edge(START, STEPS[0].role).compile()

    async def run(topic: str, show: Show) -> list[str]:
        state = State(topic=topic, outputs=[])
        if job.stream:
            async for mode, data in graph.astream(state, stream_mode=["messages", "values"]):
                if mode == "messages":
                    show(data[0].content)
                else:
                    state = data
        else:
            state = await graph.ainvoke(state)
        return state["outputs"]

    return run
