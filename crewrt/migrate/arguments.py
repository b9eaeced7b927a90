"""What crewrt would say to a project's arguments. The classes themselves are asked, so no second list is kept."""

import ast
import inspect
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.llm.providers import split_name
from crewrt.memory.embedders import make_embedder
from crewrt.validation import Definition

UNKNOWN = object()
"""A value that only running the project would give."""

# What each class that is safe to build needs besides the argument that is tried.
_LEAST: dict[str, dict[str, object]] = {
    "Agent": {"role": "r"},
    "Task": {"description": "d"},
    "ConditionalTask": {"description": "d", "condition": bool},
    "Crew": {"tasks": []},
    "LLM": {"model": "m"},
}
# LiteLLM's names, which CrewAI took. Any other prefix may be part of a model's name on a compatible server.
_OTHER_PROVIDERS = re.compile(
    r"(ai21|cloudflare|cohere|cohere_chat|databricks|github|nebius|novita|perplexity|replicate|sagemaker|sambanova"
    r"|snowflake|watsonx)/"
)


def crewrt_names(nodes: Collection[ast.AST]) -> dict[str, Any]:
    """What a file has imported from crewrt, by the names that it uses."""
    names: dict[str, Any] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and not node.level and str(node.module).partition(".")[0] == "crewrt":
            for alias in node.names:
                # Asking for CrewBase loads .env.
                if alias.name != "CrewBase":
                    with suppress(ImportError, AttributeError):
                        names[alias.asname or alias.name] = getattr(import_module(str(node.module)), alias.name)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name == "crewrt":
                    module = import_module("crewrt")
                    names |= {f"{alias.asname or 'crewrt'}.{name}": getattr(module, name) for name in _LEAST}
    return names


def is_definition(called: object) -> bool:
    return isinstance(called, type) and issubclass(called, Definition)


def keywords_of(call: ast.Call) -> dict[str, object]:
    return {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}


def _literal(node: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return UNKNOWN


def objections(called: Any, call: ast.Call) -> Iterator[tuple[int, str]]:
    """What a class or function of crewrt's would refuse in this call, by line."""
    given = keywords_of(call)
    for keyword in call.keywords:
        if keyword.arg in (None, "config") or not callable(called):
            continue
        key = str(keyword.arg)
        if is_definition(called):
            said = name_refusal(called, key, given) or value_refusal(called, key, given[key])
            said = said or _missing_provider(key, given) or _missing_embedder(key, keyword.value)
        else:
            said = _parameter_refusal(called, key)
        if said:
            yield keyword.lineno, said


def name_refusal(kind: Any, key: str, given: Mapping[Any, object], *, is_configured: bool = False) -> str | None:
    """The objection to one of the `given` names."""
    if not (inspect.signature(kind.__init__).parameters.keys() - {"self", "given"}).isdisjoint([key]):
        return None
    arguments = {name: value for name, value in given.items() if name == key or name in kind.__pydantic_fields__}
    return _refusal(kind._known, {"config": arguments} if is_configured else arguments)


def value_refusal(kind: Any, key: str, value: object) -> str | None:
    """The objection to a value that is written out."""
    if value is UNKNOWN or kind.__name__ not in _LEAST or key == "embedder":
        return None
    return _refusal(lambda arguments: kind(**arguments), _LEAST[kind.__name__] | {key: value})


def respelling(kind: Any, keyword: ast.keyword, given: Mapping[str, object]) -> str | None:
    """The name that a misspelt keyword of an agent, a task or a crew should have, if its value suits that."""
    key = keyword.arg
    if not (key and is_definition(kind) and kind._essential is not None) or key in kind._unsupported:
        return None
    meant: str | None = kind._meant_by(key)
    if meant is None or meant in given or not name_refusal(kind, key, given):
        return None
    value = [] if isinstance(keyword.value, ast.List) else given[key]
    return None if value_refusal(kind, meant, value) else meant


def embedder_refusal(setting: object) -> str | None:
    said = _refusal(make_embedder, setting)
    return None if said and "extra" in said else said  # the dependency line gets the extra


def _missing_embedder(key: str, node: ast.expr) -> str | None:
    return embedder_refusal(_outline(node)) if key == "embedder" and isinstance(node, ast.Dict) else None


def _outline(node: ast.expr) -> object:
    """A dict whose values may be computed, with text in their place. A computed provider is taken to be a known one."""
    if isinstance(node, ast.Dict):
        pairs = {_literal(key): value for key, value in zip(node.keys, node.values, strict=True) if key}
        return {key: _outline(value) for key, value in pairs.items() if key != "config" or isinstance(value, ast.Dict)}
    return "openai" if _literal(node) is UNKNOWN else _literal(node)


def _missing_provider(key: str, given: Mapping[str, object]) -> str | None:
    name = given[key]
    if not (key == "model" or key.endswith("llm")) or not isinstance(name, str):
        return None
    if given.keys() & {"base_url", "api_base"} or split_name(name)[0] or not _OTHER_PROVIDERS.match(name):
        return None
    return f"crewrt has no provider for {name!r}. Give its OpenAI-compatible base_url, or a LangChain chat model."


def _parameter_refusal(function: Any, key: str) -> str | None:
    if not inspect.isfunction(function):
        return None
    try:
        inspect.signature(function).bind_partial(**{key: None})
    except TypeError:
        return f"{function.__name__}() has no argument {key!r}."
    return None


def _refusal(attempt: Any, argument: object) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            attempt(argument)
    except DefinitionError as error:
        return str(error)
    return None
