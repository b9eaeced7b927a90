"""`LLM`: any provider's model, by name."""

from __future__ import annotations

import re
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BaseModel, Field, PositiveFloat
from pydantic_core import from_json

from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError, ModelError, RefusalError
from crewrt.llm import sampling, tool_support
from crewrt.llm.base import CREDENTIAL, BaseLLM
from crewrt.llm.clouds import is_claude
from crewrt.llm.failures import Resend, StaleState
from crewrt.llm.history import own_state
from crewrt.llm.http import encode, post
from crewrt.llm.providers import OPENAI_MODEL, PROVIDERS, Api, Route, find_route, split_name
from crewrt.llm.request import Request
from crewrt.llm.tool_support import ToolSupport
from crewrt.messages import Reply
from crewrt.validation import Listed, nearest

if TYPE_CHECKING:
    from httpx import AsyncClient as HttpClient
else:
    HttpClient = Any  # httpx is slow to import, and a test may pass a stand-in

# Real parameters that look like slips for fields.
_LOOKALIKES = {"top_k", "top_a", "min_p", "models", "speed", "min_tokens", "reasoning_format"}
_AWS_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token", "aws_profile_name")
_IMAGES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_SEES = r"vision|vl\b|llava|omni|ocr|\dv\b"
# Versions, not whole families, since each family's later models see. Fireworks writes 2.5 as 2p5.
_TEXT_ONLY = (
    r"gpt-3\.5|gpt-4($|-32k|-\d{4})|o3-mini|gpt-oss|llama-?[23]|smollm|gemma-?2|phi-?[34]|kimi-k2(?![.p]\d)"
    r"|deepseek-(chat|coder|reasoner|r1|v[23]|v4-pro)|glm-(4|5([.p][123])?(?![.p]\d|-\d|-flash))"
    r"|qwen-?(2|3(?![.p]\d))|qwq|mi[sx]tral[-:]\d+(x\d+)?b|mistral(:|$|-nemo)|codestral"
)

# Choices that crewrt makes unasked, each with the words by which a provider's rejection points to it.
_OPTIONS = {
    "schema": r"schema|response_?(format|mime)|output_config(?!\.effort)|text\.format|grammar|json mode|structured out",
    "stream_options": r"stream_options|include_usage",
    "include": r"encrypted.content|\binclude\b",
    "chat": r"v1/responses|responses api",  # OpenAI's newer models take tools, or any request, only there
}
_STALE = r"signature|encrypted.content|`thinking`|'reasoning' (item|was provided)"
_rejected: dict[tuple[str, str, str], frozenset[str]] = {}
_NOTHING: frozenset[str] = frozenset()


class LLM(BaseLLM):
    """A model named "provider/name", such as "openai/gpt-6-luna", "ollama/qwen3" or "local/<hub id>".

    Keys and addresses that are not given are read from the environment at each request. Arguments that
    are not fields go to the provider as they are: `LLM("anthropic/claude-sonnet-5-5", service_tier="auto")`.
    """

    api: Api | None = Field(default=None, description="The wire format, where it is not the provider's usual one.")
    api_version: str | None = Field(
        default=None, description="Azure's API version, which is read from AZURE_API_VERSION if not set."
    )
    project: str | None = Field(default=None, description="The Google Cloud project, for Vertex AI.")
    location: str | None = Field(default=None, description="The region, for Bedrock and Vertex AI.")
    credentials: object = Field(
        default=None, exclude=True, description="What to sign in to Azure, Bedrock or Vertex AI with, if not a key."
    )
    timeout: PositiveFloat | None = Field(default=None, description="Seconds for one whole reply; 600 if not set.")
    top_p: float | None = Field(
        default=None, description="The share of probability, from 0 to 1, that the model samples each token from."
    )
    seed: int | None = Field(
        default=None, description="A seed for repeatable sampling, sent where the wire format has one."
    )
    reasoning_effort: str | None = Field(
        default=None, description='How much a reasoning model thinks before it answers, such as "low" or "high".'
    )
    response_format: type[BaseModel] | dict[str, Any] | None = Field(
        default=None, description="The form of replies: a pydantic model, or a dict like OpenAI's `response_format`."
    )
    headers: dict[str, str] = Field(default={}, exclude=True, description="More HTTP headers for each request.")
    params: dict[str, Any] = Field(default={}, description="More fields for the request's body.")
    additional_drop_params: Annotated[list[str], Listed] = Field(
        default=[], description="Settings and fields to leave out of each request."
    )
    client: HttpClient | None = Field(
        default=None, exclude=True, description="An `httpx.AsyncClient` of your own, to use in place of the shared one."
    )

    _spellings: ClassVar[dict[str, str]] = {
        **BaseLLM._spellings,
        "additional_params": "params",
        "aws_region_name": "location",
        "azure_ad_token_provider": "api_key",
        "azure_endpoint": "base_url",
        "credential": "credentials",
        "custom_llm_provider": "provider",
        "default_headers": "headers",
        "endpoint": "base_url",
        "extra_body": "params",
        "extra_headers": "headers",
        "http_client": "client",
        "num_predict": "max_tokens",
        "region": "location",
        "region_name": "location",
        "request_timeout": "timeout",
        "vertex_credentials": "credentials",
        "vertex_location": "location",
        "vertex_project": "project",
    }
    _unsupported: ClassVar[dict[str, str]] = {
        "callbacks": "Listen for LLMCallCompletedEvent.",
        "client_params": "Pass client=httpx.AsyncClient(...).",
        "interceptor": "Pass client=httpx.AsyncClient(event_hooks=...).",
        "custom_openai": 'Pass provider="openai".',
        "default_query": "Put the query in base_url.",
        "builtin_tools": 'Pass them in the provider\'s own form, such as tools=[{"type": "web_search"}].',
        "organization": 'Pass headers={"OpenAI-Organization": ...}.',
        "use_vertexai": 'Name the model "vertex_ai/...".',
    }
    _ignored: ClassVar[frozenset[str]] = frozenset(
        {
            "stream",
            "streaming",
            "verbose",
            "is_litellm",
            "drop_params",
            "context_window_size",
            "prefer_upload",
        }
    )

    if TYPE_CHECKING:  # or type checkers would work one out from the fields

        def __init__(self, model: str | None = None, **given: Any) -> None: ...

    @classmethod
    def _known(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = dict(given)
        if aws := {name: value for name in _AWS_KEYS if (value := given.pop(name, None))}:
            given["credentials"] = aws
        if token := given.pop("azure_ad_token", None):
            given["api_key"] = lambda: token  # what a function gives goes to Azure as a bearer token
        known = super()._known(given)
        if strays := known.pop("", None):
            known["params"] = {**strays, **(known.get("params") or {})}
        return known

    @classmethod
    def _stray(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        if key not in _LOOKALIKES and nearest(key, [*cls.__pydantic_fields__, *cls._spellings]):
            super()._stray(key, value, known)
        if value is None:
            return
        if re.search(CREDENTIAL, key):
            raise DefinitionError(f"LLM would send {key!r} in the request's body. Pass it as api_key or in headers.")
        known.setdefault("", {}).update({key: value})

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        memo = {} if memo is None else memo
        for shared in (self.client, self.api_key, self.credentials):  # connections and locks cannot be copied
            memo[id(shared)] = shared
        return super().__deepcopy__(memo)

    async def generate(self, request: Request) -> Reply:
        """Ask the provider once, with no rate limits, retries or fallbacks.

        Args:
            request: The messages, tools and options of this call.
        """
        provider, model = split_name(self.model, self.provider)
        schema = self._schema(request)
        if provider == "local":
            reply: Reply = await _codec("local").generate(self, model, request, schema)
            return reply
        route = self._route(self.api)
        subject = (route.base.netloc, route.owner, schema.__qualname__ if schema else "")
        rejected = _rejected.get(subject, _NOTHING)
        if route.api == "ollama" and "ollama" in rejected:
            route = self._route("chat")
        may_switch = route.api == "chat" and not self.api
        if may_switch and "chat" in rejected:
            route, may_switch = self._route("responses"), False
        codec = _codec(route.api)
        path, body, options = codec.encode(self, route, request, None if "schema" in rejected else schema, rejected)
        # Whether a model takes a setting can depend on whether it is reasoning.
        mode = (*subject[:2], f"reasoning {self.reasoning_effort} {self.params.get('thinking')}")
        refused = _rejected.get(mode, _NOTHING)
        stopper = self._fit(body, route, refused, request)
        body = encode(body)  # so that only the bytes stay in memory while the reply is awaited
        endpoint = await route.signed(path, self.timeout)
        try:
            new_reader = partial(codec.Reader, route.owner, request.max_tokens or self.max_tokens)
            reply = await post(endpoint, body, new_reader, self.timeout, self.client, stopper or request.on_delta)
        except RefusalError as error:
            reply = Reply(str(error), finish_reason="refusal")
        except ModelError as error:
            if route.api == "ollama":
                await codec.recover(self, route, request, from_json(body), error)
                if not self.api and "ollama" not in rejected and codec.is_not_served(error):
                    _rejected[subject] = _rejected.get(subject, rejected) | {"ollama"}
                    raise Resend(str(error)) from None
            if type(error) is not ModelError or error.retryable or error.status not in (200, 400, 404, 422):
                raise
            said = str(error).removeprefix(route.endpoint(path).name).lower()
            if re.search(_STALE, said) and any(own_state(message, route.owner) for message in request.messages):
                raise StaleState(str(error)) from None
            options += ["chat"] if may_switch else []
            if blamed := {name for name in options if re.search(_OPTIONS[name], said)}:
                _rejected[subject] = _rejected.get(subject, rejected) | blamed
                raise Resend(str(error)) from None
            if setting := sampling.blame(said, from_json(body), refused, route.api == "chat"):
                _rejected[mode] = _rejected.get(mode, refused) | {setting}
                sampling.report(route.model, setting)
                raise Resend(str(error)) from None
            raise
        if stopper:
            await stopper.finish(reply)
        reply.provider, reply.model = route.provider, route.model
        if refused or self.additional_drop_params:
            reply.unsent = (*sampling.without_effect(refused), *self.additional_drop_params)
        if "schema" in rejected:
            reply.unsent += ("response_format",)
        return reply

    def _fit(
        self, body: dict[str, Any], route: Route, refused: frozenset[str], request: Request
    ) -> sampling.Stopper | None:
        """Take out of `body` what is not to be sent. If that is `stop`, give what applies it here instead."""
        if refused:
            sampling.adapt(body, refused)
        if self.additional_drop_params:
            sampling.leave_out(body, self.additional_drop_params)
        if self.stop and (route.api == "responses" or "stop" in refused) and "stop" not in self.additional_drop_params:
            return sampling.Stopper(self.stop, request.on_delta)
        return None

    def accepts(self, media_type: str) -> bool:
        """Whether this model reads a kind of file, going by `media_types` or else by its name.

        Args:
            media_type: The kind of file, such as "image/png" or "application/pdf".
        """
        if self.media_types is not None:
            return super().accepts(media_type)
        provider, model = split_name(self.model, self.provider)
        if provider == "local" or (re.search(_TEXT_ONLY, model.lower()) and not re.search(_SEES, model.lower())):
            return False
        row = PROVIDERS.get("anthropic" if provider in ("bedrock", "vertex_ai") and is_claude(model) else provider)
        if media_type == "application/pdf":
            # Other people's models behind OpenAI's name are on servers that take no files.
            return bool(row and row.pdfs and (provider != "openai" or re.match(OPENAI_MODEL, model)))
        return media_type in _IMAGES and not (row and row.api == "gemini" and media_type == "image/gif")

    def _route(self, api: Api | None) -> Route:
        return find_route(
            self.model,
            self.base_url,
            self.api_key,
            provider=self.provider,
            api=api,
            api_version=self.api_version,
            headers=tuple(self.headers.items()),
            project=self.project,
            location=self.location,
            credentials=self.credentials,
        )

    def _schema(self, request: Request) -> type[BaseModel] | None:
        """The schema to enforce. Most servers let a model do nothing but fill it in, which rules out tool calls."""
        if request.tools and not request.tools_off:
            return None
        return request.schema or (self.response_format if isinstance(self.response_format, type) else None)

    def _tool_support(self) -> ToolSupport:
        provider, model = split_name(self.model, self.provider)
        return tool_support.at(model if provider == "local" else self._route(self.api))

    async def _shows_tools(self) -> bool | None:
        provider, model = split_name(self.model, self.provider)
        if provider == "local":
            return bool(await in_thread(_codec("local").shows_tools, model))
        return await tool_support.ask_server(self._route(self.api), self.client)

    async def _dropped_tools(self, request: Request, reply: Reply) -> bool:
        return await tool_support.were_dropped(self._route(self.api), self.client, request, reply)

    def _check(self) -> None:
        if (self._overrides("call") or self._overrides("acall")) and not self._overrides("generate", LLM):
            raise DefinitionError(
                f"{type(self).__name__} overrides LLM.call, which runs do not go through. Override "
                "`async def generate(self, request)` instead, or derive from BaseLLM."
            )
        if split_name(self.model, self.provider)[0] == "local":
            _check_local_extra()
        else:
            self._route(self.api)

    def _identity(self) -> tuple[str, str]:
        provider, model = split_name(self.model, self.provider)
        try:
            return provider if provider == "local" else self._route(self.api).provider, model
        except DefinitionError:  # a price can be known without a key
            return provider or "openai", model


@cache
def _codec(name: str) -> Any:
    if name == "local":
        _check_local_extra()
    return import_module(f"crewrt.llm.codecs.{name}")


@cache
def _check_local_extra() -> None:
    from importlib.util import find_spec

    if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
        raise DefinitionError("A local/ model needs crewrt's `local` extra: pip install mistralrs huggingface-hub.")
