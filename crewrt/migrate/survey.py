"""Reading a rewritten file for what it needs, and for what will not work as it did under CrewAI."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import crewrt
from crewrt.migrate.arguments import (
    crewrt_names,
    embedder_refusal,
    keywords_of,
    name_refusal,
    objections,
    value_refusal,
)
from crewrt.migrate.editing import line_at
from crewrt.migrate.members import missing_members
from crewrt.migrate.names import advice, equivalent
from crewrt.migrate.report import Finding
from crewrt.project.scripts import last_name

_TAKE_A_MODULE_NAME = ("patch", "import_module", "__import__", "find_spec", "importorskip", "setattr", "version")
_CATCH_A_FAILED_IMPORT = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


@dataclass(slots=True)
class Survey:
    """What was learnt about one file."""

    file: Path
    findings: list[Finding] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names and keys that it uses."""
    suffixes: set[str] = field(default_factory=set)
    """Those of the files that it names."""
    imports: dict[str, int] = field(default_factory=dict)
    """Each module, or name in a module, that it imports, with the first line that does."""
    needs_crewai: bool = False
    notes: list[str] = field(default_factory=list)
    """Edits that the user should know of."""

    def note(self, line: int, message: str) -> None:
        self.findings.append(Finding(self.file, line, message))


def survey_python(survey: Survey, tree: ast.Module, packages: Collection[str]) -> None:
    nodes = list(ast.walk(tree))
    in_use = [node for node in nodes if not _is_switched_off(node)]
    survey.suffixes |= {suffix for node in nodes for suffix in _suffixes(getattr(node, "value", None))}
    survey.words |= {word for node in in_use for key in ("id", "attr", "arg") if (word := getattr(node, key, None))}
    survey.words |= {f"embedder:{name}" for node in nodes if (name := _provider(node))}
    optional = {inner for node in nodes if _tolerates_absence(node) for inner in ast.walk(node)}
    left: dict[tuple[int, str], list[str]] = {}
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        prefix = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            dotted, bound = prefix + alias.name, alias.asname or alias.name.partition(".")[0]
            survey.imports.setdefault(dotted, alias.lineno)
            if bound in survey.words:
                survey.words.add(alias.name)
            if dotted.partition(".")[0] in packages:
                survey.needs_crewai |= node not in optional
                left.setdefault((alias.lineno, _advice(dotted, bound, bound in survey.words)), []).append(dotted)
    for (line, said), names in left.items():
        survey.note(line, f"No equivalent in crewrt: {', '.join(names)}. {said}".strip())
    ours = crewrt_names(nodes)
    for line, message in missing_members(nodes, ours):
        survey.note(line, message)
    for node in nodes:
        if isinstance(node, ast.Call):
            for line, message in _call(node, ours, packages):
                survey.note(line, message)


def _is_switched_off(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and isinstance(node.value, ast.Constant) and not node.value.value


def _suffixes(value: object) -> list[str]:
    return re.findall(r"\.(\w{3,4})\s*$", value.lower(), re.MULTILINE) if isinstance(value, str) else []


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


def _call(call: ast.Call, names: dict[str, Any], packages: Collection[str]) -> Iterator[tuple[int, str]]:
    called = last_name(call.func)
    if called == "human_feedback" and keywords_of(call).get("learn"):
        yield call.lineno, "human_feedback(learn=True) has no equivalent in crewrt. Save the feedback in a Memory."
    elif called in _TAKE_A_MODULE_NAME and call.args and isinstance(named := call.args[0], ast.Constant):
        if str(named.value).partition(".")[0] in packages:
            yield named.lineno, f"{named.value!r} names CrewAI in a string. Give the crewrt name."
    elif ours := names.get(ast.unparse(call.func)):
        yield from objections(ours, call)


def survey_data(survey: Survey, text: str, data: object) -> None:
    """Look through a YAML or JSONC file for agents, tasks and crews."""

    def note(word: str, message: str) -> None:
        found = re.search(rf"^(?![ \t]*(?:#|//)).*?(?<!\w){re.escape(word)}(?:\"|[ \t]*:)", text, re.MULTILINE)
        survey.note(line_at(text, found.start()) if found else 1, message)

    survey.suffixes.update(_suffixes(re.sub(r"""["',\]]+""", "\n", text)))
    for kind, entry in _entries(data):
        for key, value in entry.items():
            survey.words |= {str(key)} if value else set()
            if refusal := _entry_refusal(getattr(crewrt, kind), key, entry, survey.file):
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


def _entry_refusal(kind: type, key: Any, entry: dict[Any, Any], file: Path) -> str | None:
    if key in ("type", "settings", "inputs", "config"):
        return None
    if refusal := name_refusal(kind, key, entry, is_configured=not file.suffix.startswith(".json")):
        return refusal
    if key == "embedder":
        return embedder_refusal(entry[key])
    # Text and lists may be names, which become objects when the file is loaded.
    is_plain = isinstance(entry[key], int | float) and key in getattr(kind, "model_fields", ())
    return value_refusal(kind, key, entry[key]) if is_plain else None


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
