"""The flow benchmark in LangGraph, as functions or as a graph, with its SQLite checkpointer and default durability."""

import operator
import sqlite3
from typing import Annotated, Any, TypedDict

from flow_sample import VARIANT, WORKLOAD, take_sample, work
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

saver = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
double = task(work)


@entrypoint(checkpointer=saver)
def chain(state: dict[str, int]) -> dict[str, int]:
    return {"total": sum(double(number).result() for number in range(state["steps"]))}


@entrypoint(checkpointer=saver)
def spread(state: dict[str, int]) -> dict[str, int]:
    futures = [double(number) for number in range(state["steps"])]
    return {"total": sum(future.result() for future in futures)}


class State(TypedDict):
    steps: int
    done: int
    total: Annotated[int, operator.add]


loop = StateGraph(State).add_node("add", lambda state: {"total": work(state["done"]), "done": state["done"] + 1})
loop.add_edge(START, "add").add_conditional_edges("add", lambda state: "add" if state["done"] < state["steps"] else END)
fan = StateGraph(State).add_node("add", lambda state: {"total": work(state["done"])})
fan.add_conditional_edges(START, lambda state: [Send("add", {"done": number}) for number in range(state["steps"])])
row, wide = (loop.compile(saver), fan.compile(saver)) if VARIANT == "graph" else (chain, spread)


def invoke(graph: Any, steps: int, run_id: str, resume: bool = False) -> int:
    config = {"configurable": {"thread_id": run_id}, "recursion_limit": 10**6}
    given = None if resume else {"steps": steps, "done": 0, "total": 0}
    # By default its writes lag behind its steps, and a killed run would not have 2,000 to resume after.
    return graph.invoke(given, config, durability="sync" if WORKLOAD == "crash" else "async")["total"]


take_sample(lambda *given: invoke(row, *given), lambda *given: invoke(wide, *given))
