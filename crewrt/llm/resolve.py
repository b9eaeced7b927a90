"""Turning whatever was given as `llm=` into a model."""

import os
from functools import lru_cache
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.llm.base import BaseLLM
from crewrt.llm.llm import LLM
from crewrt.llm.providers import NO_KEY_NEEDED, PROVIDERS, split_name

DEFAULT_MODEL = "gpt-6-luna"
FORCED_MODEL = "CREWRT_FORCE_MODEL"
"""The variable that names a model in place of all others. `--model` sets it for a flow, whose crews it cannot see."""

# A word in the name of a LangChain class, and its provider. ChatOpenAI comes last: others derive from it.
_CLASSES = {
    "azure": "azure",
    "vertex": "vertex_ai",
    "google": "gemini",
    "nvidia": "nvidia_nim",
    "together": "together_ai",
    "fireworks": "fireworks_ai",
    **{name: name for name in reversed(PROVIDERS)},
}
_ATTRIBUTES = {
    "model": "deployment_name model_name model model_id",
    "api_key": "azure_ad_token_provider api_key {0}_api_key",
    "base_url": "azure_endpoint base_url api_base {0}_api_base {0}_api_url endpoint",
    "api_version": "openai_api_version api_version",
    "temperature": "temperature",
    "max_tokens": "max_tokens max_output_tokens",
}


def resolve_llm(value: Any) -> BaseLLM:
    """The model for a name, a `BaseLLM`, a dict of `LLM` arguments, a LangChain chat model, or None.

    None is the model that the environment names now. Equal names and dicts share one `LLM`, and so its limits.
    """
    value = os.environ.get(FORCED_MODEL) or value
    if isinstance(value, str):
        return _shared(model=value)
    if value is None:
        return _default()
    if isinstance(value, BaseLLM):
        return value
    arguments = value if isinstance(value, dict) else _by_shape(value)
    # The cache's key must not change when the user edits a list or a dict in place.
    return _from_arguments(_Arguments({k: v.copy() if isinstance(v, list | dict) else v for k, v in arguments.items()}))


class _Arguments(dict[str, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(str(self.get("model")))


@lru_cache(maxsize=256)
def _shared(model: str) -> LLM:
    return LLM(model=model)


@lru_cache(maxsize=256)
def _from_arguments(arguments: _Arguments) -> LLM:
    return LLM(**arguments)


def _default() -> LLM:
    read = os.environ.get
    model = (read("MODEL") or read("MODEL_NAME") or read("OPENAI_MODEL_NAME") or "").strip()
    if not (model or read("OPENAI_API_KEY") or read("OPENAI_API_BASE") or read("OPENAI_BASE_URL")):
        raise DefinitionError(
            'No model is set. Pass llm="provider/name", or set MODEL and that provider\'s key: for example '
            f"MODEL=openai/{DEFAULT_MODEL} and OPENAI_API_KEY. {NO_KEY_NEEDED}"
        )
    model = model or DEFAULT_MODEL
    # With no `llm`, CrewAI prefers the older of the two variables.
    base = read("OPENAI_API_BASE")
    if base and read("OPENAI_BASE_URL", base) != base and split_name(model)[0] in ("openai", ""):
        return _from_arguments(_Arguments(model=model, base_url=base))
    return _shared(model=model)


def _by_shape(value: Any) -> dict[str, Any]:
    """The `LLM` arguments that another library's model object holds."""
    classes = [kind.__name__.lower() for kind in type(value).__mro__]
    provider = next((_CLASSES[word] for name in classes for word in _CLASSES if word in name), "")
    # Other providers' classes derive from OpenAI's, and may hold its key as well as their own.
    prefix = {"": "openai", "azure": "openai", "gemini": "google"}.get(provider, provider.partition("_")[0])
    arguments: dict[str, Any] = {}
    for argument, names in _ATTRIBUTES.items():
        for name in names.format(prefix).split():
            found = getattr(value, name, None)
            found = found.get_secret_value() if hasattr(found, "get_secret_value") else found  # type: ignore[union-attr]
            is_function = argument == "api_key" and callable(found)
            if is_function or (isinstance(found, str | int | float) and found != ""):
                arguments[argument] = found
                break
    if "model" not in arguments:
        raise DefinitionError(
            f'A {type(value).__name__} cannot be used as a model. Pass a name such as "openai/{DEFAULT_MODEL}", '
            "an LLM, or a subclass of BaseLLM."
        )
    if provider:
        arguments["model"] = f"{provider}/{arguments['model'].removeprefix(f'{provider}/')}"
    return arguments
