"""What can be told about a Python file without running it."""

import ast
import warnings
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


def parse_file(path: Path) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(path.read_bytes(), path)


def _name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _calls(node: ast.AST) -> set[str]:
    return {_name(inner.func) for inner in ast.walk(node) if isinstance(inner, ast.Call)}


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def before_kickoff(tree: ast.Module) -> list[ast.stmt]:
    """A script's statements up to the one that would start a run as it is imported."""
    starters = {name for name in _calls(tree) if name.removeprefix("a").startswith("kickoff")}
    functions = [(node.name, _calls(node)) for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
    while more := {name for name, calls in functions if calls & starters} - starters:
        starters |= more
    for index, node in enumerate(tree.body):
        if isinstance(node, _FUNCTIONS | ast.ClassDef) or _is_main_guard(node):
            continue
        if _calls(node) & starters:
            return tree.body[:index]
    return tree.body


def crews_in(tree: ast.Module) -> tuple[list[str], list[str], list[str]]:
    """The names of a module's @CrewBase classes, its Crew variables, and its functions that return a Crew."""
    classes, variables, functions = [], [], []
    for node in before_kickoff(tree):
        if isinstance(node, ast.ClassDef) and "CrewBase" in map(_name, node.decorator_list):
            classes.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and _is_crew(node.value):
            variables += [target.id for target in _targets(node) if isinstance(target, ast.Name)]
        elif isinstance(node, ast.FunctionDef) and _returns_crew(node):
            functions.append(node.name)
    return classes, variables, functions


def _targets(node: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _is_crew(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and _name(node.func) == "Crew"


def _returns_crew(function: ast.FunctionDef) -> bool:
    calls = _calls(function)
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
    return returns and "Crew" in calls and not any("kickoff" in name for name in calls)


def written_inputs(tree: ast.Module) -> dict[str, Any]:
    """The literal values among the `inputs` of a script's `run()` or `main()`, else of its top level."""
    functions = {node.name: node for node in tree.body if isinstance(node, _FUNCTIONS)}
    top = [node for node in tree.body if not isinstance(node, _FUNCTIONS | ast.ClassDef)]
    for scope in [*(functions[name] for name in ("run", "main") if name in functions), *top]:
        for node in ast.walk(scope):
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.keyword) and isinstance(node.value, ast.Dict):
                name = node.arg if isinstance(node, ast.keyword) else _name(_targets(node)[0])
                if name == "inputs":
                    return _literals(node.value)
    return {}


def _literals(node: ast.Dict) -> dict[str, Any]:
    found = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if not isinstance(key, ast.Constant):
            continue
        if ast.unparse(value) == "str(datetime.now().year)":  # every project that CrewAI generates has this one
            found[str(key.value)] = str(date.today().year)
        with suppress(ValueError, TypeError):
            found[str(key.value)] = ast.literal_eval(value)
    return found
