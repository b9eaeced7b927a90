"""Finding the methods and attributes of CrewAI's objects that crewrt's lack."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from crewrt.project.scripts import last_name

# Those that are known by their names alone, whatever they are called on.
_METHODS = {
    "interpolate_inputs_and_add_conversation_history": ("Task", "Pass the inputs to a kickoff."),
    "get_token_usage_summary": ("LLM", "Read a result's token_usage."),
    "add_usage_metrics": ("UsageMetrics", "Use UsageMetrics.total([...])."),
}
_CLOSED_CLASSES = ("Agent", "Task", "ConditionalTask", "Crew")
_FLOW_MEMORY = {"memory", "remember", "recall", "extract_memories"}
# Runs do not go through these, as they did in CrewAI.
_NOT_CALLED = {
    "Agent": ({"execute_task", "aexecute_task", "create_agent_executor"}, "Use a hook or a listener."),
    "Task": ({"execute", "execute_sync", "execute_async", "prompt"}, "Use a hook, a guardrail or a callback."),
    "LLM": ({"call", "acall"}, "Override `generate`, or derive from BaseLLM."),
}


def missing_members(nodes: Collection[ast.AST], names: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    """Each with its line. `names` are what the file has from crewrt."""
    kinds = _kinds_of_variables(nodes, names)
    listed: set[ast.expr] = set()
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from _subclass(node, names)
        elif isinstance(node, ast.Call) and (said := _method(node, bool(names))):
            listed.add(node.func)
            yield node.lineno, said
        elif isinstance(node, ast.Attribute) and node not in listed:
            kind = kinds.get(ast.unparse(node.value)) if isinstance(node.value, ast.Name | ast.Attribute) else None
            if kind and not _has(kind, node):
                yield node.lineno, f"{kind.__name__}.{node.attr} has no equivalent in crewrt."


def _method(call: ast.Call, uses_crewrt: bool) -> str | None:
    if not isinstance(call.func, ast.Attribute):
        return None
    called = call.func.attr
    if called == "train":
        iterates = any(keyword.arg == "n_iterations" for keyword in call.keywords)
        if iterates or re.search(r"crew(\(\))?$", ast.unparse(call.func.value), re.IGNORECASE):
            return "Crew.train() has no equivalent in crewrt. It fails only if this line is run."
    if called in _METHODS and uses_crewrt:
        kind, instead = _METHODS[called]
        return f"{kind}.{called}() has no equivalent in crewrt. {instead}"
    return None


def _kinds_of_variables(nodes: Collection[ast.AST], names: Mapping[str, Any]) -> dict[str, Any]:
    """The variables that are only ever given one of crewrt's classes."""
    built: dict[ast.AST, Any] = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            kind = names.get(ast.unparse(node.value.func))
            if getattr(kind, "__name__", "") in _CLOSED_CLASSES:
                built |= dict.fromkeys(node.targets, kind)
    seen: dict[str, set[Any]] = {}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            seen.setdefault(ast.unparse(node), set()).add(built.get(node))
        elif isinstance(node, ast.arg):
            seen.setdefault(node.arg, set()).add(None)
    return {name: kinds.pop() for name, kinds in seen.items() if len(kinds) == 1}


def _has(kind: Any, node: ast.Attribute) -> bool:
    if isinstance(node.ctx, ast.Store) and (node.attr.startswith("_") or node.attr in kind._spellings):
        return True
    return node.attr in kind.__pydantic_fields__ or node.attr.startswith("_") or hasattr(kind, node.attr)


def _subclass(node: ast.ClassDef, names: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    methods = {item.name: item.lineno for item in node.body if isinstance(item, ast.FunctionDef | ast.AsyncFunctionDef)}
    for base in base_names(node, names):
        unused, instead = _NOT_CALLED.get(base, (set(), ""))
        for name in unused & methods.keys():
            yield methods[name], f"A run does not call an override of {base}.{name}(). {instead}"
        if base == "BaseKnowledgeSource":
            yield node.lineno, "crewrt does not call a source's add(). Give its text to a StringKnowledgeSource."
        if base == "Flow":
            yield from _flow_class(node, set(methods))


def base_names(node: ast.ClassDef, names: Mapping[str, Any]) -> list[str]:
    """Those of crewrt's classes that it derives from."""
    bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
    return [getattr(names[last_name(base)], "__name__", "") for base in bases if last_name(base) in names]


def _flow_class(flow: ast.ClassDef, own: set[str]) -> Iterator[tuple[int, str]]:
    """Where a class uses a part of CrewAI's Flow that crewrt's lacks, and does not define it itself."""
    used: dict[str, int] = {}
    for node in ast.walk(flow):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            if isinstance(node.ctx, ast.Store):
                own.add(node.attr)
            used.setdefault(node.attr, node.lineno)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
            if node.id == "conversational":
                yield node.lineno, "crewrt has no conversational flows. Use @persist, and one kickoff for each turn."
    for name in _FLOW_MEMORY & used.keys() - own:
        yield used[name], f"Flow.{name} has no equivalent in crewrt. Give the class a crewrt.Memory, and use that."
