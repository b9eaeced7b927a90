"""A project's default inputs. CrewAI's projects keep them in main.py, which is read for them but not run."""

import ast
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from pathlib import Path
from textwrap import dedent
from typing import Any

from crewrt.project.finding import project_root
from crewrt.project.scripts import (
    ENTRY_POINTS,
    FUNCTIONS,
    decorators,
    is_kickoff,
    last_name,
    parse_file,
    targets,
    top_level,
)

_TODAY = re.compile(r"(?:\w+\.)+(?:now\(\)\.date\(\)|today\(\)\.date\(\))|(?:\w+\.)?date\.today\(\)")
_NOW = re.compile(r"(?:\w+\.)+(?:now|today)\(\)")
_DATE_FORMAT = re.compile(r"(?:[^%]|%[YymdBbAa])*")


def default_inputs(file: Path, name: str, used: Collection[str]) -> dict[str, Any]:
    """The inputs for the crew `name` in `file`, whose prompts have the placeholders `used`."""
    root = project_root(file) or file.parent.parent
    above = [folder / "main.py" for folder in file.parents[1:] if folder.is_relative_to(root)]
    for script in (file, file.with_name("main.py"), *above):
        with suppress(OSError, SyntaxError, ValueError):
            tree = parse_file(script)
            ours = script not in above or name.partition(".")[0] in map(last_name, ast.walk(tree))
            if ours and (inputs := _written(tree, used)):
                return inputs
    return {}


def _written(tree: ast.Module, used: Collection[str]) -> dict[str, Any]:
    """The inputs in a script's `run()` or `main()`, else at its top level."""
    functions = {
        node.name: node for node in tree.body if isinstance(node, FUNCTIONS) and "flow" not in decorators(node)
    }
    top = ast.Module(top_level(tree), [])
    scopes: list[ast.AST] = [*(functions[name] for name in ENTRY_POINTS if name in functions), top]
    for scope in scopes:
        names = _names(top) | _names(scope)
        for given in _candidates(scope):
            if isinstance(found := names.get(given.id) if isinstance(given, ast.Name) else given, ast.Dict):
                inputs = {}
                for key, value in zip(found.keys, found.values, strict=True):
                    # A value that nothing uses must not change by the day, or a batch would start again each day.
                    if isinstance(key, ast.Constant) and (key.value in used or not _is_dated(value, names)):
                        with suppress(ValueError, TypeError, RecursionError):
                            inputs[str(key.value)] = _value(value, names)
                return inputs
    return {}


def _candidates(scope: ast.AST) -> list[ast.expr | None]:
    """What is passed to a kickoff, then whatever else is called `inputs`."""
    passed: list[ast.expr | None] = []
    others: list[ast.expr | None] = []
    for node in ast.walk(scope):
        if isinstance(node, ast.Call):
            named = [keyword.value for keyword in node.keywords if keyword.arg == "inputs"]
            passed += [*named, *node.args[:1]] if is_kickoff(last_name(node.func)) else []
            others += named
        elif isinstance(node, ast.Assign | ast.AnnAssign) and last_name(targets(node)[0]) == "inputs":
            others.append(node.value)
    return passed + others


def _names(scope: ast.AST) -> dict[str, ast.expr | None]:
    """Each variable's expression, or None if it may come to hold something else."""
    nodes = list(ast.walk(scope))
    bound = Counter(node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    bound.update(node.arg for node in nodes if isinstance(node, ast.arg))
    values: dict[str, ast.expr | None] = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            values |= {target.id: node.value for target in targets(node) if isinstance(target, ast.Name)}
        elif isinstance(node, ast.arguments):
            values |= {one.arg: value for one, value in zip(node.args[::-1], node.defaults[::-1], strict=False)}
    return {name: values.get(name) if count == 1 else None for name, count in bound.items()}


def _is_dated(node: ast.expr, names: dict[str, ast.expr | None]) -> bool:
    text = ast.unparse(names.get(last_name(node)) or node)
    return bool(_NOW.search(text)) and ".year" not in text


def _value(node: ast.expr | None, names: dict[str, ast.expr | None]) -> Any:
    """What an expression comes to when nothing is typed. ValueError if only running it could tell."""
    match node:
        case ast.Name(name) if value := _value(names.get(name), names):  # an empty one is there to be filled
            return value
        case ast.JoinedStr(parts):
            return "".join(str(_value(part, names)) for part in parts)
        case ast.FormattedValue(inner, -1, None) | ast.Call(ast.Name("str"), [inner], []):
            return str(_value(inner, names))
        case ast.Call(function, [inner], []) if last_name(function) == "dedent":
            return dedent(_value(inner, names))
        case ast.Call(ast.Attribute(inner, "strip"), [], []):
            return str.strip(_value(inner, names))
        case ast.IfExp(test, _, otherwise) if re.fullmatch(r"len\((sys\.)?argv\) (> 1|>= 2)", ast.unparse(test)):
            return _value(otherwise, names)
        case ast.BoolOp(ast.Or(), [asked, otherwise]) if ast.unparse(asked).startswith("input("):
            return _value(otherwise, names)
        case ast.Attribute(inner, "year") if _NOW.fullmatch(ast.unparse(inner)):
            return date.today().year
        case ast.Call(ast.Attribute(inner, "strftime"), [ast.Constant(str(form))], []):
            if _NOW.fullmatch(ast.unparse(inner)) and _DATE_FORMAT.fullmatch(form):
                return date.today().strftime(form)
        case ast.Call(ast.Attribute(inner, "isoformat"), [], []) | inner if inner and _TODAY.fullmatch(
            ast.unparse(inner)
        ):
            return date.today().isoformat()
    return ast.literal_eval(node)  # type: ignore[arg-type]
