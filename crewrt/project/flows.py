"""Telling a project's flows, and which of them it is meant to start with, without running it."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from crewrt.project.scripts import (
    DEFINITIONS,
    FUNCTIONS,
    Maker,
    before_kickoff,
    decorators,
    function_in,
    last_name,
    needs_arguments,
    starters,
    targets,
)

KICKOFF = "kickoff"
"""The function with which CrewAI's flow projects build and start their flow."""

Trees = Mapping[Path, ast.Module]


def outer_flows(trees: Trees) -> dict[tuple[Path, str], Maker]:
    """The flows that no other flow, and no crew, uses. An instance at the top of a module stands for its class."""
    flows = _flows(trees)
    used = _used(trees, flows)
    found: dict[tuple[Path, str], Maker] = {}
    for node, path in flows.items():
        instances = list(_instances(trees[path], node.name)) if isinstance(node, ast.ClassDef) else []
        if node.name in used:
            continue
        if instances:
            found |= {(path, name): Maker(0, name, False) for name in instances if name not in used}
        else:
            needy = isinstance(node, ast.ClassDef) and needs_arguments(function_in(node, "__init__"))
            found[path, node.name] = Maker(0, node.name, needy)
    return found


def kickoff_script(trees: Trees) -> Path | None:
    """The one file whose `kickoff()` starts a run, preferring main.py."""
    starting = starters(trees.values())
    functions = {path: function_in(tree, KICKOFF) for path, tree in trees.items()}
    scripts = [
        path
        for path, function in functions.items()
        if function and not (needs_arguments(function) or decorators(function) or starting.isdisjoint(_names(function)))
    ]
    scripts = [path for path in scripts if path.name == "main.py"] or scripts
    return scripts[0] if len(scripts) == 1 else None


def _flows(trees: Trees) -> dict[FUNCTIONS | ast.ClassDef, Path]:
    nodes = {node: path for path, tree in trees.items() for node in before_kickoff(tree)}
    flows: dict[FUNCTIONS | ast.ClassDef, Path] = {}
    for node, path in nodes.items():
        if isinstance(node, FUNCTIONS) and "flow" in decorators(node):
            flows[node] = path
    classes = {node: path for node, path in nodes.items() if isinstance(node, ast.ClassDef)}
    known = {"Flow"}
    while more := [node for node in classes if node not in flows and not known.isdisjoint(_bases(node))]:
        flows |= {node: classes[node] for node in more}
        known.update(node.name for node in more)
    return flows


def _used(trees: Trees, flows: Mapping[FUNCTIONS | ast.ClassDef, Path]) -> set[str]:
    """The names that flows and crews refer to, themselves or through the project's functions and classes."""
    definitions: dict[str, list[ast.AST]] = {}
    crews: list[ast.AST] = []
    for tree in trees.values():
        for node in tree.body:
            if isinstance(node, FUNCTIONS | ast.ClassDef):
                definitions.setdefault(node.name, []).append(node)
        crews += [node for node in ast.walk(tree) if last_name(getattr(node, "func", None)) in DEFINITIONS]

    def reached(waiting: list[ast.AST]) -> set[str]:
        found: set[str] = set()
        while waiting:
            names = _outside_names(waiting.pop()) - found
            waiting += [node for name in names for node in definitions.get(name, ())]
            found |= names
        return found

    return reached(crews).union(*(reached([flow]) - {flow.name} for flow in flows))


def _outside_names(user: ast.AST) -> set[str]:
    """Those that it reads and does not bind. Not attributes: a crew's `.run` is not the project's `run()`."""
    names = [node for node in ast.walk(user) if isinstance(node, ast.Name)]
    own = {node.arg for node in ast.walk(user) if isinstance(node, ast.arg)}
    own.update(node.id for node in names if not isinstance(node.ctx, ast.Load))
    return {node.id for node in names} - own


def _instances(tree: ast.Module, kind: str) -> Iterator[str]:
    for node in before_kickoff(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and last_name(getattr(node.value, "func", None)) == kind:
            yield from (target.id for target in targets(node) if isinstance(target, ast.Name))


def _bases(node: ast.ClassDef) -> set[str]:
    return {last_name(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases}


def _names(function: FUNCTIONS) -> set[str]:
    return {last_name(node.func) for node in ast.walk(function) if isinstance(node, ast.Call)}
