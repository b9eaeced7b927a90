"""Turning whatever was given as `llm=` into a model."""

import os
from functools import lru_cache
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.isolation import current_isolation
from crewrt.llm import stand_in
from crewrt.llm.base import BaseLLM
from crewrt.llm.llm import LLM
from crewrt.llm.providers import NO_KEY_NEEDED, split_name

DEFAULT_MODEL = "gpt-6-luna"
FORCED_MODEL = "CREWRT_FORCE_MODEL"
"""The variable that names a model in place of all others. `--model` sets it for a flow, whose crews it cannot see."""


def resolve_llm(value: Any) -> BaseLLM:
    """The model for a name, a `BaseLLM`, a dict of `LLM` arguments, a LangChain chat model, or None.

    None is the model that the environment names now. Equal names and dicts share one `LLM`, and so its limits.
    """
    isolation = current_isolation()
    value = (isolation and isolation.model) or os.environ.get(FORCED_MODEL) or value
    if isinstance(value, str):
        return _shared(model=value)
    if value is None:
        return _default()
    if isinstance(value, BaseLLM):
        return value
    arguments = value
    if not isinstance(value, dict):
        from crewrt.llm import langchain

        if langchain.needs_calling(value):
            return langchain.LangChainModel.of(value)
        arguments = langchain.settings_of(value)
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
    tape = stand_in.current()
    if tape and tape.is_playing:
        return _shared(model=model or tape.default_model or DEFAULT_MODEL)
    if not (model or read("OPENAI_API_KEY") or read("OPENAI_API_BASE") or read("OPENAI_BASE_URL")):
        raise DefinitionError(
            'No model is set. Pass llm="provider/name", or set MODEL and that provider\'s key: for example '
            f"MODEL=openai/{DEFAULT_MODEL} and OPENAI_API_KEY. {NO_KEY_NEEDED}"
        )
    model = model or DEFAULT_MODEL
    if tape:
        tape.default_model = model
    # With no `llm`, CrewAI prefers the older of the two variables.
    base = read("OPENAI_API_BASE")
    if base and read("OPENAI_BASE_URL", base) != base and split_name(model)[0] in ("openai", ""):
        return _from_arguments(_Arguments(model=model, base_url=base))
    return _shared(model=model)
