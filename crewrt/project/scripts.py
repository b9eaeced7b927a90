"""What can be told about a Python file without running it."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeGuard

FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
ENTRY_POINTS = ("run", "main")
# A script that imports one of these waits for visitors, and would never reach a kickoff by itself.
_SERVERS = {"chainlit", "fastapi", "flask", "gradio", "panel", "streamlit", "uvicorn"}
DEFINITIONS = {"Agent", "ConditionalTask", "Crew", "Task"}


class Maker(NamedTuple):
    """Something that gives a crew. The lowest `rank` is the likeliest to be the project's crew."""

    rank: int
    name: str
    needs_arguments: bool


def parse(source: str | bytes, file: str | Path = "<unknown>") -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # odd escapes in the user's strings are not our business
        return ast.parse(source, file)


def parse_file(path: Path) -> ast.Module:
    return parse(path.read_bytes(), path)


def last_name(node: ast.AST | None) -> str:
    """`c` for `c` and for `a.b.c`."""
    return getattr(node, "attr", None) or getattr(node, "id", "")


def calls(node: ast.AST, later: tuple[type[ast.AST], ...] = ()) -> list[str]:
    """What `node` calls, less what is for later: in a function's inner functions, or in a lambda given to a crew."""
    found = [last_name(node.func)] if isinstance(node, ast.Call) else []
    if isinstance(node, FUNCTIONS):
        later += (ast.FunctionDef, ast.AsyncFunctionDef)
    elif not DEFINITIONS.isdisjoint(found):
        later += (ast.Lambda,)
    for inner in ast.iter_child_nodes(node):
        if not isinstance(inner, later):
            found += calls(inner, later)
    return found


def decorators(node: FUNCTIONS | ast.ClassDef) -> list[str]:
    """Their names, with or without arguments."""
    return [last_name(getattr(each, "func", each)) for each in node.decorator_list]


def is_kickoff(name: str) -> bool:
    return name.removeprefix("a").startswith("kickoff")


def _is_main_guard(node: ast.stmt) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def unguarded(node: ast.stmt) -> list[ast.stmt]:
    """What a top-level statement comes to when its file is run as a script."""
    if _is_main_guard(node) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__"):
        return node.body
    return [node]


def top_level(tree: ast.Module) -> list[ast.stmt]:
    return [node for node in tree.body if not isinstance(node, FUNCTIONS | ast.ClassDef)]


def starters(trees: Iterable[ast.Module]) -> set[str]:
    """The names of the functions that start a run, themselves or through others."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    found = {name for node in nodes if isinstance(node, ast.Call) and is_kickoff(name := last_name(node.func))}
    found |= {node.name for node in nodes if isinstance(node, FUNCTIONS) and "flow" in decorators(node)}
    functions = [(node.name, calls(node)) for node in nodes if isinstance(node, FUNCTIONS)]
    while more := {name for name, called in functions if not found.isdisjoint(called)} - found:
        found |= more
    return found


def before_kickoff(tree: ast.Module) -> list[ast.stmt]:
    """A script's statements up to the one that would start a run as it is imported."""
    starting = starters([tree])
    for node in top_level(tree):
        if not _is_main_guard(node) and not starting.isdisjoint(calls(node)):
            return tree.body[: tree.body.index(node)]
    return tree.body


def kicks_off(tree: ast.Module, starting: set[str]) -> bool:
    """Whether running the script, or else its `run()` or `main()`, calls one of these."""
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = [getattr(node, "module", None) or alias.name for node in imports for alias in node.names]
    if not _SERVERS.isdisjoint(module.partition(".")[0] for module in modules):
        return False
    entries = [node for name in ENTRY_POINTS if (node := function_in(tree, name)) and not needs_arguments(node)]
    return any(not starting.isdisjoint(calls(node)) for node in (*top_level(tree), *entries))


def crews_in(tree: ast.Module) -> Iterator[Maker]:
    """A module's @CrewBase classes, its Crew variables, and its functions and methods that return a Crew."""
    for node in before_kickoff(tree):
        if isinstance(node, ast.ClassDef):
            needy = needs_arguments(function_in(node, "__init__"))
            if "CrewBase" in map(last_name, node.decorator_list):
                yield Maker(0, node.name, needy)
            for method in node.body:
                if isinstance(method, FUNCTIONS) and _returns_crew(method) and not method.name.startswith("_"):
                    yield Maker(3, f"{node.name}.{method.name}", needy or needs_arguments(method))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and last_name(getattr(node.value, "func", None)) == "Crew":
            yield from (Maker(1, target.id, False) for target in targets(node) if isinstance(target, ast.Name))
        elif isinstance(node, FUNCTIONS) and _returns_crew(node):
            yield Maker(2, node.name, needs_arguments(node))


def targets(node: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def function_in(owner: ast.Module | ast.ClassDef, name: str) -> FUNCTIONS | None:
    return next((node for node in owner.body if isinstance(node, FUNCTIONS) and node.name == name), None)


def needs_arguments(function: FUNCTIONS | None) -> bool:
    if not function:
        return False
    named = [one for one in (*function.args.posonlyargs, *function.args.args) if one.arg not in ("self", "cls")]
    return len(named) > len(function.args.defaults) or None in function.args.kw_defaults


def _returns_crew(function: FUNCTIONS) -> bool:
    called = calls(function)
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
    return returns and "Crew" in called and not any(map(is_kickoff, called))
