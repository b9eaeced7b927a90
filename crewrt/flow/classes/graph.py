"""A flow's methods as a graph in rows, worked out from its decorators and its routers' source."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple, get_args

from crewrt.flow.classes.instance import annotations_of, core_of
from crewrt.flow.classes.wiring import Condition, Wiring, label_of


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    """What a router gives, if that is the trigger."""
    needs_others: bool = False
    is_guess: bool = False
    """No router is seen to give the label, so any might."""


def edges_of(flow: Any) -> list[Edge]:
    methods = core_of(flow).blueprint.methods
    labels = {name: _labels_of(flow, name, wiring) for name, wiring in methods.items() if wiring.is_router}
    edges = []
    for target, wiring in methods.items():
        for heard, needs_others in _triggers(wiring.condition, needs_others=False):
            routers = [name for name, given in labels.items() if heard in given]
            edges += [Edge(router, target, heard, needs_others) for router in routers]
            if heard in methods and heard != target:
                edges.append(Edge(heard, target, "", needs_others))
            elif not routers:
                edges += [Edge(router, target, heard, needs_others, is_guess=True) for router in labels]
    return list(dict.fromkeys(edges))


def rows_of(methods: Mapping[str, Wiring], edges: list[Edge]) -> list[list[str]]:
    """Each method is below all that trigger it, but for the edges that close a loop."""
    following: dict[str, list[str]] = {name: [] for name in methods}
    for edge in edges:
        following[edge.source].append(edge.target)
    order = _forward_order(sorted(methods, key=lambda name: not methods[name].is_start), following)
    position, depth = {name: index for index, name in enumerate(order)}, dict.fromkeys(order, 0)
    for name in order:
        for target in following[name]:
            if position[target] > position[name]:
                depth[target] = max(depth[target], depth[name] + 1)
    rows: list[list[str]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for name in methods:
        rows[depth[name]].append(name)
    return rows


def _forward_order(roots: list[str], following: Mapping[str, list[str]]) -> list[str]:
    """The reverse of the order in which a depth-first search leaves them."""
    seen: set[str] = set()
    left: list[str] = []
    stack = [("", iter(roots))]
    while stack:
        name = next((each for each in stack[-1][1] if each not in seen), None)
        if name is None:
            left.append(stack.pop()[0])
        else:
            seen.add(name)
            stack.append((name, iter(following[name])))
    return left[-2::-1]


def _triggers(condition: Condition | None, *, needs_others: bool) -> Iterator[tuple[str, bool]]:
    if condition is None:
        return
    needs_others = needs_others or (condition.needs_all and len(condition.parts) > 1)
    for part in condition.parts:
        if isinstance(part, str):
            yield part, needs_others
        else:
            yield from _triggers(part, needs_others=needs_others)


def _labels_of(flow: Any, name: str, wiring: Wiring) -> set[str]:
    """Those in its `emit`; or else in its return annotation, and any text in its source."""
    if wiring.feedback and wiring.feedback.emit:
        return set(wiring.feedback.emit)
    if wiring.labels:
        return set(wiring.labels)
    returned = annotations_of(flow, name).hints.get("return")
    is_enum = isinstance(returned, type) and issubclass(returned, Enum)
    labels = {label_of(label) for label in (returned if is_enum and returned else get_args(returned))}
    with suppress(OSError, TypeError, SyntaxError):
        function: Any = ast.parse(textwrap.dedent(inspect.getsource(getattr(type(flow), name)))).body[0]
        nodes = (node for statement in function.body for node in ast.walk(statement))
        labels.update(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return labels
