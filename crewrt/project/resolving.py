"""Turning the names in an agent's, a task's or a crew's entry into the objects that they stand for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import crewrt
from crewrt import tools
from crewrt.errors import DefinitionError
from crewrt.project.importing import add_to_path, import_file, locate_module, member
from crewrt.project.mistakes import at, running_project_code, unknown
from crewrt.project.reading import TEXT_KEYS

_REFERENCE = re.compile(r"([^\s:]+\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)")
_BUILT_IN_TOOLS = [name for name in tools.__all__ if name.endswith("Tool") and name != "BaseTool"]

Makers = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True, slots=True)
class Resolver:
    """`folder` is where paths and modules are looked for. `named(kind)` gives the project's own things of a kind."""

    folder: Path
    named: Callable[[str], Makers]

    def arguments(self, entry: object, where: str) -> dict[str, Any]:
        """`entry` with objects for names. `where` is the file and key to put in front of a mistake."""
        if not isinstance(entry, dict):
            raise DefinitionError(f"expected a mapping of arguments, but found {type(entry).__name__}.")
        resolved = {}
        for key, value in entry.items():
            with at(f"{where}{key}"):
                resolved[key] = None if value is None else self._argument(key, value)
        return resolved

    def _argument(self, key: str, value: Any) -> Any:
        if key in TEXT_KEYS and isinstance(value, dict) and list(value.values()) == [None]:
            raise DefinitionError(
                f'YAML reads text in braces as a mapping. Put quotes around "{{{next(iter(value))}}}".'
            )
        value = self._objects(value)
        match key:
            case "agent" | "manager_agent":
                return self._own("agent", value)
            case "context":
                return _each(partial(self._own, "task"), value)
            case "tools":
                return [tool for found in _each(self._tool, value) for tool in _listed(found)]
            case "llm" | "manager_llm" | "planning_llm":
                return self._model(value)
            case "output_pydantic" | "output_json" | "response_model":
                return self._code("output model", value)
            case "callback" | "step_callback" | "task_callback" | "condition" | "human_handler":
                return self._code("callback", value)
            case "before_kickoff_callbacks" | "after_kickoff_callbacks" | "listeners":
                return _each(partial(self._code, "callback"), value)
            case "guardrail":
                return self._guardrail(value)
            case "guardrails":
                return _each(self._guardrail, value)
            case "knowledge_sources":
                return _each(self._knowledge, value)
            case "input_files" if isinstance(value, dict):
                return {name: self._file(file) for name, file in value.items()}
            case "memory" if isinstance(value, dict):
                return crewrt.Memory(**value)
            case "mcps":
                return _each(_server, value)
        return value

    def _objects(self, value: Any) -> Any:
        """`{python: module.name}` stands for any object, at any depth."""
        if isinstance(value, list):
            return [self._objects(item) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) == ["python"] and isinstance(name := value["python"], str):
            return self._import(name if ":" in name else ":".join(name.rsplit(".", 1)))
        return {key: self._objects(item) for key, item in value.items()}

    def _import(self, reference: str) -> Any:
        if not (found := _REFERENCE.fullmatch(reference)):
            raise DefinitionError(f"{reference!r} does not name Python code. Write module:name or file.py:name.")
        module, name = found.groups()
        if module.partition(".")[0] in ("crewrt", "crewai", "crewai_tools"):
            return member(tools if "tools" in module else crewrt, name)
        add_to_path(*(folders := [self.folder, self.folder / "src"]))
        file = self.folder / module if module.endswith(".py") else locate_module(module, folders)
        if not file.is_file():
            raise DefinitionError(unknown("file", module, (path.name for path in self.folder.glob("*.py"))))
        with running_project_code(file):
            imported = import_file(file) if module.endswith(".py") else import_module(module)
        return member(imported, name)

    def _own(self, kind: str, name: Any) -> Any:
        if not isinstance(name, str | int):
            return name
        if (name := str(name).strip()) not in (makers := self.named(kind)):
            raise DefinitionError(unknown(kind, name, makers))
        return makers[name]()

    def _code(self, kind: str, value: Any) -> Any:
        if isinstance(value, str) and (":" in value or not self.named(kind)):
            return self._import(value.strip())
        return self._own(kind, value)

    def _guardrail(self, value: Any) -> Any:
        return self._import(value) if isinstance(value, str) and _REFERENCE.fullmatch(value) else value

    def _model(self, value: Any) -> Any:
        if isinstance(value, dict):
            return crewrt.LLM(**value)
        if isinstance(value, str):  # a block scalar ends in a newline
            return self._own("llm", value) if value.strip() in self.named("llm") else value.strip()
        return value

    def _tool(self, value: Any) -> Any:
        options: Any = {}
        if isinstance(value, dict) and "tool_type" in value:
            options = {key: item for key, item in value.items() if key != "tool_type"}
            value = self._objects({"python": str(value["tool_type"])})
        elif isinstance(value, dict) and len(value) == 1:
            [(value, options)] = value.items()
        if not isinstance(options := options or {}, dict):
            raise DefinitionError(f"the arguments of {value} must be a mapping. For Python code, write module:name.")
        if isinstance(value, str):
            value = self._tool_named(value.strip())
        if isinstance(value, type):
            with running_project_code(value.__name__):
                return value(**options)
        if options:
            raise DefinitionError("only a tool's class takes arguments.")
        return value

    def _tool_named(self, name: str) -> Any:
        if name in (own := self.named("tool")):
            return own[name]()
        if name.startswith("custom:"):
            return self._custom_tools(name.removeprefix("custom:"))
        if ":" in name:
            return self._import(name)
        for built_in in _BUILT_IN_TOOLS:
            if name.replace("_", "").lower().removesuffix("tool") == built_in.lower().removesuffix("tool"):
                return getattr(tools, built_in)
        raise DefinitionError(unknown("tool", name, [*own, *_BUILT_IN_TOOLS]))

    def _custom_tools(self, name: str) -> Any:
        """The tool in tools/NAME.py: the class that is first by name, as CrewAI has it, else a @tool function."""
        files = {path.stem: path for path in (self.folder / "tools").glob("*.py") if path.stem != "__init__"}
        if name not in files:
            raise DefinitionError(unknown("file in tools/ called", name, files))
        with running_project_code(files[name]):
            add_to_path(self.folder)
            module = import_file(files[name])
        members = [value for _, value in sorted(vars(module).items())]
        classes = [value for value in members if isinstance(value, type) and issubclass(value, tools.BaseTool)]
        found: list[Any] = [kind for kind in classes if kind.__module__ == module.__name__ and not _is_abstract(kind)]
        found += [value for value in members if isinstance(value, tools.BaseTool)]
        found += [kind for kind in classes if kind is not tools.BaseTool]
        if not found:
            raise DefinitionError(f"{files[name]} has no BaseTool subclass and no @tool function.")
        return found[0]

    def _knowledge(self, value: Any) -> Any:
        if isinstance(value, dict):
            value = {key: item for key, item in value.items() if key not in ("source_type", "type")}
            if "content" in value:
                return crewrt.StringKnowledgeSource(**value)
            paths = _listed(value.pop("file_paths", None) or value.pop("file_path", None))
        elif isinstance(value, str):
            paths, value = [value], {}
        else:
            return value
        if not paths:
            raise DefinitionError("a knowledge source is a file's path, or a mapping with content or file_paths.")
        files = [self._knowledge_file(str(path)) for path in paths]
        return crewrt.FileKnowledgeSource(file_paths=files, **value)

    def _knowledge_file(self, name: str) -> Path:
        for folder in (self.folder / "knowledge", self.folder):
            if len(name) < 256 and (folder / name).is_file():
                return folder / name
        there = (path.name for path in (self.folder / "knowledge").glob("*"))
        raise DefinitionError(f"{unknown('file', name[:80], there)} For text, write `- content: ...`.")

    def _file(self, value: Any) -> Any:
        path = value.get("source", value.get("path")) if isinstance(value, dict) else value
        if not isinstance(path, str):
            return value
        encoding = value.get("encoding") if isinstance(value, dict) else None
        return crewrt.File(self.folder / Path(path).expanduser(), encoding=encoding)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def _each(resolve: Callable[[Any], Any], value: Any) -> list[Any]:
    return [resolve(item) for item in _listed(value) if item not in (None, "")]


def _is_abstract(kind: type[tools.BaseTool]) -> bool:
    return any(field.is_required() for field in kind.model_fields.values())


def _server(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(chosen := value.get("tool_filter"), dict):
        names = {key: item for key, item in chosen.items() if key != "type"}
        with running_project_code("tool_filter"):
            return value | {"tool_filter": tools.create_static_tool_filter(**names)}
    return value
