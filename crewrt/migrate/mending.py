"""Edits, beyond moving imports, to code that would fail here and can mean only one thing."""

import ast
import re
from collections.abc import Callable, Collection, Iterator

from crewrt.migrate.arguments import crewrt_names, keywords_of, respelling
from crewrt.migrate.editing import Edit, Source, apply, lead, newline, removal
from crewrt.migrate.members import base_names
from crewrt.project.scripts import parse

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp)


def mend(text: str, packages: Collection[str], is_wanted: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The text, and a note on each edit that changes what it does. `is_wanted` says if another file may take a name."""
    source = Source(text, parse(text))
    notes: list[str] = []
    edits = [*_unused_imports(source, packages, is_wanted), *_misspelt_keywords(source, notes)]
    text = apply(text, edits)
    return apply(text, _blocking_kickoffs(Source(text, parse(text)))), notes


def _unused_imports(source: Source, packages: Collection[str], is_wanted: Callable[[str], bool]) -> Iterator[Edit]:
    """A name that crewrt lacks and nothing uses would alone keep CrewAI installed."""
    used = {node.id for node in source.nodes if isinstance(node, ast.Name)}
    used |= {node.value for node in source.nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    for node in source.tree.body:  # one under `try` or `if` may be a test of what is installed
        if not (isinstance(node, ast.ImportFrom) and not node.level and str(node.module).split(".")[0] in packages):
            continue
        bound = {alias: alias.asname or alias.name for alias in node.names}
        kept = [alias for alias, name in bound.items() if name == "*" or name in used or is_wanted(name)]
        start, end = source.span(node)
        if kept and len(kept) < len(bound):
            yield Edit(start, end, ast.unparse(ast.ImportFrom(node.module, kept, 0)))
        elif not kept and not lead(source.text, start) and not source.text[end:].lstrip(" \t").startswith(";"):
            yield removal(source.text, start, end)


def _misspelt_keywords(source: Source, notes: list[str]) -> Iterator[Edit]:
    names = crewrt_names(source.nodes)
    for call in source.nodes:
        if not (isinstance(call, ast.Call) and (kind := names.get(ast.unparse(call.func)))):
            continue
        given = keywords_of(call)
        for keyword in call.keywords:
            if keyword.arg and (meant := respelling(kind, keyword, given)):
                start = source.span(keyword)[0]
                given[meant] = given[keyword.arg]
                notes.append(f"{keyword.arg}= is now {meant}=. CrewAI ignored it, so remove it if it is not wanted.")
                yield Edit(start, start + len(keyword.arg), meant)


def _blocking_kickoffs(source: Source) -> Iterator[Edit]:
    """In a flow's async method, a crew that is not awaited would wait for the event loop that it holds up."""
    names = crewrt_names(source.nodes)
    for flow in source.nodes:
        if isinstance(flow, ast.ClassDef) and "Flow" in base_names(flow, names):
            for method in flow.body:
                if isinstance(method, ast.AsyncFunctionDef):
                    yield from _awaiting(source, method)


def _awaiting(source: Source, parent: ast.AST) -> Iterator[Edit]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _SCOPES):
            continue
        is_kickoff = isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("kickoff", "kickoff_for_each")
        if is_kickoff and isinstance(node, ast.Call) and not isinstance(parent, ast.Await):
            (start, end), name_end = source.span(node), source.span(node.func)[1]
            name_start = source.text.rindex("kickoff", start, name_end)
            is_operand = isinstance(parent, ast.Attribute | ast.Subscript)
            yield Edit(start, start, "(await " if is_operand else "await ")
            yield Edit(name_start, name_start, "a")
            yield Edit(end, end, ")" if is_operand else "")
        yield from _awaiting(source, node)


def with_env_loaded(text: str) -> str:
    """`text` with .env loaded before its first import, as importing CrewAI did."""
    source = Source(text, parse(text))
    body = source.tree.body[1:] if ast.get_docstring(source.tree) is not None else source.tree.body
    first = next(node for node in body if getattr(node, "module", "") != "__future__")
    line = min(part.lineno for part in [first, *getattr(first, "decorator_list", ())])
    at = source.starts[line - 1]
    return text[:at] + re.sub("\n", newline(text), "from dotenv import load_dotenv\n\nload_dotenv()\n\n") + text[at:]
