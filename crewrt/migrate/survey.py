"""Reading a rewritten file for what it needs, and for what will not work as it did under CrewAI."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import crewrt
import crewrt.tools
from crewrt.errors import DefinitionError
from crewrt.migrate.editing import line_at
from crewrt.migrate.names import advice, equivalent
from crewrt.migrate.report import Finding
from crewrt.project.scripts import last_name

_DEFINITIONS = (
    *(f"crewrt.{name}" for name in ("Agent", "Task", "ConditionalTask", "Crew", "LLM")),
    *(f"crewrt.tools.{name}" for name in ("FileReadTool", "ScrapeWebsiteTool", "SerperDevTool")),
)
_BY_KICKOFF = "Use a kickoff and its result."
# CrewAI's methods, with the class that would have each here. One that it has is not listed.
_METHODS = {
    **dict.fromkeys(("execute_sync", "execute_async", "aexecute_sync"), ("Task", _BY_KICKOFF)),
    **dict.fromkeys(("execute_task", "aexecute_task"), ("Agent", _BY_KICKOFF)),
    "interpolate_inputs_and_add_conversation_history": ("Task", "Pass the inputs to a kickoff."),
    "query_knowledge": ("Crew", "Agents are given what is relevant to their task."),
    "get_token_usage_summary": ("LLM", "Read a result's token_usage."),
    "add_usage_metrics": ("UsageMetrics", "Use UsageMetrics.total([...])."),
}
_FLOW_MEMORY = {"memory", "remember", "recall", "extract_memories"}
_TAKE_A_MODULE_NAME = ("patch", "import_module", "__import__", "find_spec", "importorskip", "setattr", "version")
_CATCH_A_FAILED_IMPORT = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


@dataclass(slots=True)
class Survey:
    """What was learnt about one file."""

    file: Path
    findings: list[Finding] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names and keys that it uses."""
    imports: dict[str, int] = field(default_factory=dict)
    """Each module, or name in a module, that it imports, with the first line that does."""
    needs_crewai: bool = False

    def note(self, line: int, message: str) -> None:
        self.findings.append(Finding(self.file, line, message))


def survey_python(survey: Survey, tree: ast.Module, packages: Collection[str]) -> None:
    nodes = list(ast.walk(tree))
    survey.words |= {word for node in nodes for key in ("id", "attr", "arg") if (word := getattr(node, key, None))}
    survey.words |= {f"embedder:{name}" for node in nodes if (name := _provider(node))}
    optional = {inner for node in nodes if _tolerates_absence(node) for inner in ast.walk(node)}
    classes = {}
    left: dict[tuple[int, str], list[str]] = {}
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            dotted, bound = prefix + alias.name, alias.asname or alias.name.partition(".")[0]
            survey.imports.setdefault(dotted, alias.lineno)
            if dotted in _DEFINITIONS:
                classes[bound] = alias.name
            if bound in survey.words:
                survey.words.add(alias.name)
            if dotted.partition(".")[0] in packages:
                survey.needs_crewai |= node not in optional
                left.setdefault((alias.lineno, _advice(dotted, bound, bound in survey.words)), []).append(dotted)
    for (line, said), names in left.items():
        survey.note(line, f"No equivalent in crewrt: {', '.join(names)}. {said}".strip())
    for node in nodes:
        if isinstance(node, ast.ClassDef) and any(name.endswith(".Flow") for name in survey.imports):
            for line, message in _flow_class(node):
                survey.note(line, message)
        if isinstance(node, ast.Call):
            for line, message in _call(node, classes, packages):
                survey.note(line, message)


def _provider(node: ast.AST) -> object:
    """The provider that a literal such as {"provider": "onnx"} names."""
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return next(
        (getattr(value, "value", None) for key, value in pairs if getattr(key, "value", "") == "provider"), None
    )


def _tolerates_absence(node: ast.AST) -> bool:
    """Whether this is a `try` that carries on when an import in it fails."""
    return isinstance(node, ast.Try) and any(
        (not handler.type or _CATCH_A_FAILED_IMPORT & set(re.findall(r"\w+", ast.unparse(handler.type))))
        and not any(isinstance(inner, ast.Raise) for inner in handler.body)
        for handler in node.handlers
    )


def _advice(dotted: str, bound: str, used: bool) -> str:
    if bound == "*" or "." not in dotted:
        return "Not everything that this file takes from it can move. Import the names one by one, and migrate again."
    if not used:
        return "Nothing in this file uses it, so the import can go."
    return advice(dotted)


def _call(call: ast.Call, classes: dict[str, str], packages: Collection[str]) -> Iterator[tuple[int, str]]:
    called = last_name(call.func)
    keywords = {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    if called in ("train", "test") and isinstance(call.func, ast.Attribute):
        if "n_iterations" in keywords or re.search(r"crew(\(\))?$", ast.unparse(call.func.value), re.IGNORECASE):
            yield call.lineno, f"Crew.{called}() has no equivalent in crewrt. It fails only if this line is run."
    elif called in _METHODS and isinstance(call.func, ast.Attribute):
        kind, instead = _METHODS[called]
        if classes and not hasattr(getattr(crewrt, kind), called):
            yield call.lineno, f"{kind}.{called}() has no equivalent in crewrt. {instead}"
    elif called == "human_feedback" and "learn" in keywords and getattr(keywords["learn"].value, "value", True):
        yield call.lineno, "human_feedback(learn=True) has no equivalent in crewrt. Save the feedback in a Memory."
    elif called in _TAKE_A_MODULE_NAME and call.args and isinstance(named := call.args[0], ast.Constant):
        if str(named.value).partition(".")[0] in packages:
            yield named.lineno, f"{named.value!r} names CrewAI in a string. Give the crewrt name."
    elif isinstance(call.func, ast.Name) and called in classes:
        for key, keyword in keywords.items():
            value = True
            with suppress(ValueError, TypeError):
                value = ast.literal_eval(keyword.value)
            if key != "config" and (refusal := _refusal(classes[called], key, value)):
                yield keyword.lineno, refusal


def _flow_class(flow: ast.ClassDef) -> Iterator[tuple[int, str]]:
    """Where a class uses a part of CrewAI's Flow that crewrt's lacks, and does not define it itself."""
    if not any(re.match(r"(\w+\.)*Flow\b", ast.unparse(base)) for base in flow.bases):
        return
    own = {node.name for node in flow.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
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


def _refusal(kind: str, key: str, value: object) -> str | None:
    """The class's own objection to an argument's name, so that no second list has to be kept."""
    try:
        with warnings.catch_warnings(action="ignore"):
            getattr(crewrt.tools if kind.endswith("Tool") else crewrt, kind)._known({key: value})
    except DefinitionError as error:
        return str(error)
    return None


def survey_data(survey: Survey, text: str, data: object) -> None:
    """Look through a YAML or JSONC file for agents, tasks and crews."""

    def note(word: str, message: str) -> None:
        found = re.search(rf"^(?![ \t]*(?:#|//)).*?(?<!\w){re.escape(word)}(?:\"|[ \t]*:)", text, re.MULTILINE)
        survey.note(line_at(text, found.start()) if found else 1, message)

    for kind, entry in _entries(data):
        for key, value in entry.items():
            survey.words |= {str(key)} if value else set()
            if key not in ("type", "settings", "inputs") and (refusal := _refusal(kind, str(key), value)):
                note(str(key), refusal)
        if isinstance(embedder := entry.get("embedder"), dict):
            survey.words.add(f"embedder:{embedder.get('provider')}")
        for tool in tools if isinstance(tools := entry.get("tools"), list) else []:
            name = str(tool).rpartition(":")[2]
            survey.words.add(name)
            # In YAML a tool is one of the class's own methods. In JSONC a bare name is one of crewai_tools.
            theirs = tool == name or str(tool).startswith(("crewai_tools", "platform:"))
            if survey.file.suffix.startswith(".json") and theirs and not equivalent("crewai_tools", name):
                note(tool, f"The tool {tool} has no equivalent in crewrt. Write it in tools/NAME.py, as custom:NAME.")


def _entries(data: object) -> Iterator[tuple[str, dict[Any, Any]]]:
    if isinstance(data, dict):
        if "role" in data and "goal" in data:
            yield "Agent", data | (settings if isinstance(settings := data.get("settings"), dict) else {})
            return
        if "description" in data and "expected_output" in data:
            yield "ConditionalTask" if "condition" in data else "Task", data
            return
        if "agents" in data and isinstance(data.get("tasks"), list):
            yield "Crew", data
    for inner in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _entries(inner)
