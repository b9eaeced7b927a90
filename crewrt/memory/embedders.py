"""From the `embedder` setting to a function that turns texts into unit vectors."""

import math
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from crewrt.concurrency import call, in_thread
from crewrt.errors import CrewError, DefinitionError, ModelError
from crewrt.llm import stand_in
from crewrt.memory.records import storable

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_LOCAL_PROVIDERS = ("local", "onnx", "sentence-transformer")


class Vectors(list[Any]):
    """What an embedder's function may return in place of a plain list, to say how many tokens it was charged for."""

    tokens: int | None = None


class Embedder(NamedTuple):
    name: str
    function: Callable[[list[str]], Awaitable[Any]]
    check: Callable[[], object] = lambda: None
    """Raises a DefinitionError if its key or address is missing."""
    seller: tuple[str, str] | None = None
    """The provider and model as the price list knows them. None for a model in this process."""

    async def embed(self, texts: list[str]) -> list[list[float]]:
        try:
            return await in_thread(_unit_vectors, await self.function([*map(storable, texts)]), len(texts))
        except CrewError:
            raise
        except Exception as error:
            raise ModelError(f"The embedder {self.name} failed: {type(error).__name__}: {error}") from error


def make_embedder(setting: object) -> Embedder | None:
    """`setting` is "provider/model", CrewAI's {"provider", "config"}, a function of a list of texts, or None."""
    tape = stand_in.current()
    if setting is None or (tape and not tape.has_vectors):
        return None
    if callable(setting):
        embedder = Embedder(getattr(setting, "__qualname__", type(setting).__name__), partial(call, setting))
        embedder = embedder._replace(seller=("local", embedder.name))  # what it spends, if anything, cannot be known
    elif isinstance(setting, str):
        provider, _, model = setting.partition("/")
        embedder = _from_provider(provider, {"model": model})
    elif isinstance(setting, Mapping) and "provider" in setting and isinstance(setting.get("config") or {}, Mapping):
        given = {**setting, **(setting.get("config") or {})}
        given.pop("config", None)
        embedder = _from_provider(str(given.pop("provider")), given)
    else:
        raise DefinitionError(
            "embedder must be 'provider/model', {'provider': ..., 'config': {...}} or a function of a list of texts."
        )
    _require("vector", "numpy")
    if tape:
        return embedder._replace(function=partial(tape.embed, embedder.name, embedder.function))
    return embedder


def _from_provider(provider: str, config: dict[str, Any]) -> Embedder:
    model = config.pop("model", None) or config.pop("model_name", None)
    if provider not in _LOCAL_PROVIDERS:
        from crewrt.memory.remote import remote_embedder

        return remote_embedder(provider, model, config)
    if not stand_in.is_playing():
        _require("embed", "onnxruntime", "tokenizers", "huggingface_hub", "numpy")
    if not model or model in ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"):
        model = LOCAL_MODEL  # the same weights
    return Embedder(f"local/{model}", partial(in_thread, _embed_here, str(model)))


def _embed_here(model: str, texts: list[str]) -> list[list[float]]:
    from crewrt.memory import local

    return local.embed(model, texts)


@cache
def _require(extra: str, *modules: str) -> None:
    if absent := [module for module in modules if not find_spec(module)]:
        raise DefinitionError(f"This embedder needs crewrt's `{extra}` extra: pip install {' '.join(absent)}.")


def _unit_vectors(given: Any, count: int) -> list[list[float]]:
    vectors = [[*map(float, vector)] for vector in given]
    if len(vectors) != count:
        raise ValueError(f"it gave {len(vectors)} vectors for {count} texts")
    lengths = [math.hypot(*vector) or 1 for vector in vectors]
    if not vectors[0] or len({*map(len, vectors)}) > 1 or not all(map(math.isfinite, lengths)):
        raise ValueError("its vectors are empty, of different sizes, or not numbers")
    return [[part / length for part in vector] for vector, length in zip(vectors, lengths, strict=True)]
