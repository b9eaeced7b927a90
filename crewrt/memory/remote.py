"""Embeddings from an OpenAI-compatible endpoint or from Gemini, by the same route as a model call."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from crewrt.errors import DefinitionError, ModelError
from crewrt.llm.codecs.base import given
from crewrt.llm.http import post_json
from crewrt.llm.providers import Route, find_route, split_name
from crewrt.memory.embedders import Embedder, Vectors

TIMEOUT = 60.0
MAX_RETRIES = 2

_PROVIDERS = {"google-generativeai": "gemini", "google-vertex": "vertex_ai"}
_MODELS = {"openai": "text-embedding-3-small", "gemini": "gemini-embedding-001", "mistral": "mistral-embed"}
_SPELLINGS = {
    "api_base": "base_url",
    "url": "base_url",
    "default_headers": "headers",
    "output_dimensionality": "dimensions",
    "azure_ad_token_provider": "api_key",
    "project_id": "project",
    "region": "location",
}
_CLOUD_OPTIONS = ("project", "location", "credentials")
_OPTIONS = ("base_url", "api_key", "api_version", "headers", "dimensions", "timeout", "max_retries", "deployment_id")
# Questions and passages are embedded alike, so that one probe tells the model for both.
_IGNORED = ("task_type", "api_type", "title")

_batch_sizes: dict[tuple[str, str], int] = {}


def remote_embedder(provider: str, model: str | None, config: dict[str, Any]) -> Embedder:
    """The key and the address are looked up at each call, since the environment may be loaded late."""
    options = {_SPELLINGS.get(key, key): value for key, value in config.items() if value is not None}
    if organization := options.pop("organization_id", None):
        options["headers"] = {**options.get("headers", {}), "openai-organization": organization}
    if unknown := options.keys() - {*_OPTIONS, *_CLOUD_OPTIONS, *_IGNORED}:
        raise DefinitionError(f"An embedder has no option {min(unknown)!r}. It takes model, {', '.join(_OPTIONS)}.")
    try:
        provider, _ = split_name("", _PROVIDERS.get(provider, provider))
    except DefinitionError:
        raise DefinitionError(
            f"There is no embedder provider {provider!r}. Write 'provider/model', with 'openai' (and base_url for "
            "any compatible server), 'gemini', 'ollama' or 'local'; or pass a function of a list of texts."
        ) from None
    if provider == "anthropic":
        raise DefinitionError(f"{provider!r} cannot be an embedder here. Use 'openai', 'gemini', 'ollama' or 'local'.")
    name = options.get("deployment_id") or model or _MODELS.get(provider)
    if not name:
        raise DefinitionError(f"The embedder {provider!r} needs a model, as in '{provider}/nomic-embed-text'.")
    # CrewAI's Ollama setting is the address of an endpoint of Ollama's own.
    url = re.sub(r"/api/embed(dings)?/*$", "", options.get("base_url", "")) or None

    def locate() -> Route:
        return find_route(
            name,
            url,
            options.get("api_key"),
            provider=provider,
            api=None if provider in ("gemini", "vertex_ai") else "chat",
            api_version=options.get("api_version"),
            headers=tuple(options.get("headers", {}).items()),
            **{name: options.get(name) for name in _CLOUD_OPTIONS},
        )

    async def embed(texts: list[str]) -> Vectors:
        route = locate()
        path, body = _request(route, texts, options.get("dimensions"))
        reply = await post_json(
            await route.signed(path, options.get("timeout", TIMEOUT)),
            body,
            timeout=options.get("timeout", TIMEOUT),
            max_retries=options.get("max_retries", MAX_RETRIES),
        )
        try:
            if "instances" in body:
                return Vectors(item["embeddings"]["values"] for item in reply["predictions"])
            if route.api == "gemini":
                return Vectors(item["values"] for item in reply["embeddings"])
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            vectors, usage = Vectors(item["embedding"] for item in items), reply.get("usage") or {}
            vectors.tokens = usage.get("prompt_tokens") or usage.get("total_tokens")
            return vectors
        except (KeyError, TypeError, AttributeError):
            raise ValueError("its reply holds no embeddings. Check the model and base_url") from None

    return Embedder(f"{provider}/{name}", partial(_in_batches, embed, locate), locate, (provider, name))


async def _in_batches(
    embed: Callable[[list[str]], Awaitable[Vectors]], locate: Callable[[], Route], texts: list[str]
) -> Vectors:
    """Embed in batches that the server takes. Each has its own limit, and its own words for refusing more."""
    route = locate()
    server = (route.base.netloc, route.model)
    vectors, start, size = Vectors(), 0, _batch_sizes.get(server, len(texts))
    while batch := texts[start : start + size]:
        try:
            part = await embed(batch)
        except ModelError as error:
            if error.status not in (400, 413, 422) or len(batch) == 1:
                raise
            size = (len(batch) + 1) // 2
            continue
        start += len(batch)
        vectors += part
        if part.tokens is not None:
            vectors.tokens = (vectors.tokens or 0) + part.tokens
    if size < len(texts):
        _batch_sizes[server] = size
    return vectors


def _request(route: Route, texts: list[str], dimensions: int | None) -> tuple[str, dict[str, Any]]:
    if route.api != "gemini":
        return "embeddings", given(model=route.model, input=texts, dimensions=dimensions)
    model = route.model.removeprefix("models/")
    if route.provider == "vertex_ai":
        instances = [{"content": text} for text in texts]
        body = {"instances": instances, "parameters": given(outputDimensionality=dimensions)}
        return f"models/{quote(model, safe='@')}:predict", body
    each = given(model=f"models/{model}", outputDimensionality=dimensions)
    requests = [{**each, "content": {"parts": [{"text": text}]}} for text in texts]
    return f"models/{quote(model, safe='')}:batchEmbedContents", {"requests": requests}
