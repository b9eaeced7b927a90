"""What the source says about the call that a frame is making. Unlike bytecode, it is the same under every Python."""

import ast
import linecache
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from types import FrameType
from typing import NamedTuple

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LOOPS = (ast.For, ast.AsyncFor, ast.While, *_COMPREHENSIONS)
_CHOICES = (ast.IfExp, ast.BoolOp, ast.Subscript, ast.Dict, ast.If, ast.Match, *_LOOPS)
_SHORTEST_TEMPLATE = 8  # characters outside its braces; with fewer, an f-string would fit other texts too

Position = tuple[int | None, int | None]
Template = tuple[str, ...]
"""An f-string's fixed parts. There is a value between each two."""


class Scope(NamedTuple):
    """A function's or a module's own code."""

    assignments: Counter[str]
    mentions: Counter[str]
    literals: frozenset[str]
    """The texts that are written out in it, other than as one of several alternatives."""
    templates: tuple[Template, ...]
    first_choice: tuple[int, int] | None


class Call(NamedTuple):
    scope: Scope
    variable: str
    """The one that its result is assigned to, if any."""
    in_loop: bool
    follows_choice: bool


def current_call(frame: FrameType) -> Call | None:
    """None if the source cannot be read, or has changed too much since it was loaded."""
    file = frame.f_code.co_filename
    if file.startswith("<") or "__file__" not in frame.f_globals:
        return None
    linecache.checkcache(file)
    calls, parents = _parse("".join(linecache.getlines(file, frame.f_globals)))
    _, line, _, column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    node = calls.get((line, column))
    if node is None or line is None or column is None:
        return None
    variable = _target(parents[node]) if isinstance(node, ast.Call) else ""
    in_loop = False
    while not isinstance(node, _SCOPES):
        in_loop |= isinstance(node, _LOOPS)
        node = parents[node]
    scope = _read_scope(node)
    return Call(scope, variable, in_loop, scope.first_choice is not None and scope.first_choice < (line, column))


def fits(text: str, template: Template) -> bool:
    """Whether the f-string could have made `text`."""
    first, *middle, last = template
    if not text.startswith(first):
        return False
    rest = text[len(first) :]
    for part in middle:
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return rest.endswith(last)


@lru_cache(maxsize=8)
def _parse(source: str) -> tuple[dict[Position, ast.AST], dict[ast.AST, ast.AST]]:
    """The calls by where they end, and each node's parent. Before Python 3.12, a comprehension is a call too."""
    calls: dict[Position, ast.AST] = {}
    parents: dict[ast.AST, ast.AST] = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gave them when it loaded the file
            waiting: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError, RecursionError):
        return calls, parents
    for node in waiting:
        if isinstance(node, ast.Call | ast.ListComp | ast.SetComp | ast.DictComp):
            calls[node.end_lineno, node.end_col_offset] = node
        for child in ast.iter_child_nodes(node):
            parents[child] = node
            waiting.append(child)
    return calls, parents


@lru_cache(maxsize=32)
def _read_scope(scope: ast.AST) -> Scope:
    nodes = list(_own_nodes(scope))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assignments = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    mentions = Counter([name.id for name in names] + [node.attr for node in nodes if isinstance(node, ast.Attribute)])
    values = [scope.body] if isinstance(scope, ast.Lambda) else []
    for node in nodes:
        is_simple = isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return)
        if is_simple and assignments[_target(node)] <= 1 and (value := getattr(node, "value", None)):
            values.append(value)
    texts = [text for value in values for text in _written_out(value)]
    choices = [(node.lineno, node.col_offset) for node in nodes if isinstance(node, _CHOICES)]
    return Scope(
        assignments,
        mentions,
        literals=frozenset(text for text in texts if isinstance(text, str)),
        templates=tuple(text for text in texts if isinstance(text, tuple)),
        first_choice=min(choices, default=None),
    )


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    waiting = list(ast.iter_child_nodes(scope))
    for node in waiting:
        if not isinstance(node, (*_SCOPES, ast.arguments)):
            yield node
            waiting += ast.iter_child_nodes(node)


def _written_out(value: ast.AST) -> Iterator[str | Template]:
    waiting = [value]
    for node in waiting:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield from _template(node)
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):  # texts side by side are there to be chosen from
            waiting += [item for item in node.elts if not isinstance(item, ast.Constant | ast.JoinedStr)]
        elif not isinstance(node, (*_CHOICES, *_SCOPES)):
            waiting += ast.iter_child_nodes(node)


def _template(node: ast.JoinedStr) -> Iterator[str | Template]:
    parts = [""]
    for part in node.values:
        if isinstance(part, ast.Constant):
            parts[-1] += str(part.value)
        else:
            parts.append("")
    if len(parts) == 1:
        yield parts[0]
    elif len("".join(parts).strip()) >= _SHORTEST_TEMPLATE:
        yield (parts[0], *filter(None, parts[1:-1]), parts[-1])


def _target(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)) | ast.NamedExpr(ast.Name(name)):
            return name
    return ""
