"""What a callback, a Flow's method or a flow's body is seen to do to the world.

Unlike a step, such code has no way to declare itself harmless. So it counts as acting only if its source, or that of
the user's functions which it calls, has a call that is known to act.
"""

import ast
import inspect
import linecache
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from crewrt.definitions.latest import Tracked
from crewrt.evaluation.code import Ownership, closure_of
from crewrt.evaluation.effects import is_harmless_library, is_step, own_name
from crewrt.tools import BaseTool

_ANYWHERE = re.compile(
    r"write_text|write_bytes|save(?:fig|txt)?|to_(?:csv|excel|parquet|pickle|sql)|unlink|rmdir|rmtree"
    r"|send(?:mail|all|_\w+)?|post|patch|publish|notify|chat_postMessage|upload\w*|charge|refund"
    r"|commit|delete|upsert|(?:insert|update|delete|replace)_(?:one|many)|(?:put|delete)_(?:object|item)"
)
"""The names of methods and of libraries' functions."""
_IN_MODULES = re.compile(
    r"os\.(?:system|popen|remove|rename|replace|kill)|shutil\.(?:copy\w*|move)|webbrowser\.open\w*"
    r"|subprocess\.(?:run|call|check_call|check_output|Popen)|asyncio\.create_subprocess_\w+|(?:requests|httpx)\.put"
)
_WRITING_MODE = re.compile(r"[rbt]*[wax+][bt+]*")
_WRITING_SQL = re.compile(r"\s*(?:insert|update|delete|drop|replace|truncate)\s", re.IGNORECASE)
_RUNS_ITS_ARGUMENT = {"to_thread": 0, "run_sync": 0, "submit": 0, "partial": 0, "map": 0}
_RUNS_ITS_ARGUMENT |= {"run_in_executor": 1, "Thread": 1}
"""With that argument's position."""
_UNKNOWN = object()


def code_of(function: Any) -> tuple[Any, Any]:
    """The plain function behind a callable, and the object or class whose method it is."""
    while isinstance(function, partial):
        function = function.func
    owner = None
    if isinstance(function, MethodType):
        function, owner = function.__func__, function.__self__
    elif isinstance(call := inspect.getattr_static(type(function), "__call__", None), FunctionType):
        function, owner = call, function
    return inspect.unwrap(function), owner


def act_of(function: Any, owner: Any, ownership: Ownership) -> str | None:
    """The first call that is known to act, such as `requests.post`."""
    if not (isinstance(function, FunctionType) and ownership.owns(function)):
        name = own_name(function)
        return name if _ANYWHERE.fullmatch(name) and not is_harmless_library(function) else None
    waiting, seen = [(function, owner)], {function}
    for each, its_owner in waiting:
        source = _Source(each, its_owner, ownership)
        for callee, call in source.calls():
            value, holder = source.resolve(callee)
            if isinstance(value, BaseTool | Tracked) or isinstance(holder, BaseTool) or is_step(value):
                continue  # it is screened by itself
            inner, inner_owner = code_of(value)
            if isinstance(inner, FunctionType) and ownership.owns(inner):
                if inner not in seen:
                    seen.add(inner)
                    waiting.append((inner, holder if inner_owner is None else inner_owner))
            elif _acts(source.spell(callee), call, value):
                return ast.unparse(callee)[-60:]
    return None


def _acts(dotted: str, call: ast.Call, value: Any) -> bool:
    name, given = dotted.rpartition(".")[2], [*call.args, *(keyword.value for keyword in call.keywords)]
    if dotted in ("open", "io.open", "_io.open") and call.args:
        del given[0]  # the file, whose name may look like a mode
    texts = [each.value for each in given if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    if _IN_MODULES.fullmatch(dotted):
        return True
    if is_harmless_library(value):
        return False
    if name == "open":
        return any(map(_WRITING_MODE.fullmatch, texts))
    if name in ("execute", "executemany"):
        return any(map(_WRITING_SQL.match, texts))
    if name.startswith("to_") and not call.args:  # with no path, it gives the text
        return False
    return _ANYWHERE.fullmatch(name) is not None


class _Source:
    """One function's calls, and what their names stand for. None of the user's code runs to find that out."""

    def __init__(self, function: FunctionType, owner: Any, ownership: Ownership) -> None:
        self._tree = _parse(function)
        self._names = function.__globals__ | closure_of(function)
        if owner is not None and function.__code__.co_argcount:
            self._names[function.__code__.co_varnames[0]] = owner
        self._imported: dict[str, str] = {}
        """The full names of what it imports for itself."""
        modules = ownership.named_by(function)
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Import):
                self._imported |= {alias.asname or alias.name: alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    self._imported[alias.asname or alias.name] = f"{node.module}.{alias.name}"
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._names[node.targets[0].id] = self.resolve(node.value)[0]
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.value:
                self._names[node.target.id] = self.resolve(node.value)[0]
        for name, full in self._imported.items():
            self._names[name] = next((modules[key] for key in modules if f".{key}".endswith(f".{full}")), _UNKNOWN)

    def calls(self) -> Iterator[tuple[ast.expr, ast.Call]]:
        """An inner function counts once it is called. One that is only handed on may be a tool or a callback."""
        functions = (node for node in ast.walk(self._tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        inner = {node.name: node for node in functions if not node.decorator_list}
        waiting = list(ast.iter_child_nodes(self._tree))
        for node in waiting:
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
                waiting += ast.iter_child_nodes(node)
            if isinstance(node, ast.Call):
                for callee in self._callees(node):
                    if isinstance(callee, ast.Lambda):
                        waiting.append(callee.body)
                    elif isinstance(callee, ast.Name) and callee.id in inner:
                        waiting += inner.pop(callee.id).body
                    elif isinstance(callee, ast.Attribute) or self._is_known(callee):
                        yield callee, node

    def _callees(self, call: ast.Call) -> list[ast.expr]:
        position = _RUNS_ITS_ARGUMENT.get(self.spell(call.func).rpartition(".")[2])
        if position is None:
            return [call.func]
        targets = [keyword.value for keyword in call.keywords if keyword.arg == "target"]
        return call.args[position : position + 1] + targets

    def _is_known(self, callee: ast.expr) -> bool:
        return isinstance(callee, ast.Name) and (callee.id in self._names or callee.id == "open")

    def resolve(self, node: ast.expr) -> tuple[Any, Any]:
        """What an expression stands for, and what that is an attribute of. A class stands for its instances."""
        if isinstance(node, ast.Name):
            return self._names.get(node.id, _UNKNOWN), None
        if isinstance(node, ast.Call) and isinstance(made := self.resolve(node.func)[0], type):
            return made, None
        if isinstance(node, ast.Attribute) and (holder := self.resolve(node.value)[0]) is not _UNKNOWN:
            value = inspect.getattr_static(holder, node.attr, _UNKNOWN)
            return value.__func__ if isinstance(value, staticmethod | classmethod) else value, holder
        return _UNKNOWN, None

    def spell(self, node: ast.expr) -> str:
        """A callee's name, from its module's if that is known."""
        if isinstance(node, ast.Attribute):
            return f"{self.spell(node.value)}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        if node.id in self._imported:
            return self._imported[node.id]
        value = self._names.get(node.id)
        if isinstance(value, ModuleType):
            return value.__name__
        if inspect.isroutine(value) or isinstance(value, type):
            module = str(getattr(value, "__module__", "")).partition(".")[0]
            return f"{'os' if module in ('posix', 'nt') else module}.{value.__name__}"
        return node.id


@lru_cache(maxsize=16)
def _parse_file(source: str) -> ast.Module:
    return ast.parse(source)


def _parse(function: FunctionType) -> ast.Module:
    """Its statements. There are none if its source is gone."""
    code = function.__code__
    try:
        whole = _parse_file("".join(linecache.getlines(code.co_filename, function.__globals__)))
    except SyntaxError:
        return ast.Module([], [])
    found: list[ast.stmt] = []
    for node in ast.walk(whole):
        if isinstance(node, ast.Lambda) and (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno):
            found.append(ast.Expr(node.body))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            if (code.co_name, code.co_firstlineno) == (node.name, first_line):
                found += node.body
    return ast.Module(found, [])
