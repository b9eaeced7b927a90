"""What every model shares: its settings, and the ways to call it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, PositiveInt
from pydantic_core import to_jsonable_python

from crewrt.concurrency import run_sync
from crewrt.errors import DefinitionError
from crewrt.llm import stand_in
from crewrt.llm.direct import direct_sender
from crewrt.llm.limits import Gate
from crewrt.llm.plain import ask_through_call, to_messages, to_specs
from crewrt.llm.providers import split_name
from crewrt.llm.request import Request
from crewrt.llm.sampling import leave_out
from crewrt.llm.sending import send_in_turn
from crewrt.llm.shortfalls import Shortfalls
from crewrt.llm.signin import KeyFunction
from crewrt.llm.tool_support import ToolSupport, ignores_tools, reads_tools
from crewrt.llm.turn import take_turn
from crewrt.messages import Delta, Message, Reply, UsageMetrics
from crewrt.validation import Definition, Listed, as_list, converted_by

CREDENTIAL = r"secret|password|credential|api_?key|access_key|_token$"
"""Matches the name of a parameter whose value must be neither sent in a body by accident nor recorded."""

_SETTINGS = ("temperature", "max_tokens", "stop", "top_p", "seed", "reasoning_effort", "api")


def _reveal(value: Any) -> Any:
    return value.get_secret_value() if hasattr(value, "get_secret_value") else value


def _limit(value: Any) -> Any:
    """Local servers take -1 for no limit."""
    return None if value == -1 else value


def _resolve_all(models: Iterable[ModelSetting]) -> list[BaseLLM]:
    from crewrt.llm.resolve import resolve_llm

    return [resolve_llm(model) for model in models]


class ChatModel(Protocol):
    """A LangChain chat model. crewrt reads the settings of a common one, and invokes any other."""

    def invoke(self, *args: Any, **kwargs: Any) -> Any: ...


class BaseLLM(Definition):
    """A model. To plug in your own, subclass this and write `generate`:

    class Echo(BaseLLM):
        async def generate(self, request: Request) -> Reply:
            return Reply(text=request.messages[-1]["content"])
    """

    model: str = Field(min_length=1, description='The model\'s name, as "provider/name".')
    provider: str | None = Field(default=None, description="Who serves the model, if its name does not say.")
    base_url: str | None = Field(default=None, exclude=True, description="An address in place of the provider's own.")
    api_key: Annotated[str | KeyFunction | None, BeforeValidator(_reveal)] = Field(
        default=None, exclude=True, description="The key, or a function that gives one for each request."
    )
    temperature: float | None = Field(default=None, description="How freely to sample. None is the provider's default.")
    max_tokens: Annotated[PositiveInt | None, BeforeValidator(_limit)] = Field(
        default=None, description="The most tokens in one reply. An answer that it cuts off is accepted as truncated."
    )
    stop: Annotated[list[str], Listed] = Field(default=[], description="Texts at which a reply ends.")
    max_retries: NonNegativeInt = Field(default=4, description="How often a request that may yet succeed is retried.")
    max_rpm: PositiveInt | None = Field(default=None, description="Requests per minute, over all of its runs.")
    max_tpm: PositiveInt | None = Field(default=None, description="Tokens per minute, prompts and replies together.")
    max_concurrency: PositiveInt | None = Field(default=None, description="Requests in flight at once.")
    fallbacks: Annotated[
        list[str | BaseLLM | dict[str, Any] | ChatModel], converted_by(lambda given: _resolve_all(as_list(given)))
    ] = Field(default=[], description="Models to try in turn when this one fails.")
    media_types: Annotated[list[str], Listed] | None = Field(
        default=None, description='The kinds of file that the model reads, such as "image/*", if the guess is wrong.'
    )
    tool_calling: Literal["auto", "native", "prompt"] = Field(
        default="auto",
        description='Whether tools are sent natively or described in the prompt. "auto" does that only if it must.',
    )

    _spellings: ClassVar[dict[str, str]] = {
        "api_base": "base_url",
        "max_completion_tokens": "max_tokens",
        "max_output_tokens": "max_tokens",
        "model_name": "model",
        "num_retries": "max_retries",
        "stop_sequences": "stop",
    }

    def __init__(self, model: str | None = None, **given: Any) -> None:
        early = vars(self).copy()  # what a subclass set before calling this, which pydantic would drop
        if model is not None:
            given["model"] = model
        super().__init__(**{name: early.pop(name) for name in early.keys() & self.__pydantic_fields__} | given)
        vars(self).update(early)
        self._gate()
        self._shortfalls()  # made now, so that copies share it

    def __setattr__(self, name: str, value: Any) -> None:
        declared = name in self.__pydantic_fields__ or name in self.__private_attributes__
        if declared and hasattr(self, "__pydantic_fields_set__"):
            super().__setattr__(name, value)
        else:
            object.__setattr__(self, name, value)

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return [("model", self.model)]  # any other field, or a subclass's, may hold a key

    async def generate(self, request: Request) -> Reply:
        """Make one attempt. Raise `ModelError(retryable=True)` to have it made again.

        To stream, await `request.on_delta`, if it is set, with lists of pieces of text.
        """
        self._check()
        return await ask_through_call(self.acall if self._overrides("acall") else self.call, request)

    def accepts(self, media_type: str) -> bool:
        """Whether this model reads files of this type, such as "image/png" or "application/pdf"."""
        return any(fnmatchcase(media_type, pattern) for pattern in self.media_types or ())

    def check(self) -> None:
        """Raise a `DefinitionError` that says what to set if this model or a fallback cannot be called."""
        if stand_in.is_playing():
            return
        for llm in self._chain():
            llm._check()

    def priced(self) -> bool:
        """Whether the price of this model and of each fallback is known. The first call loads the price list."""
        from crewrt.llm.pricing import price

        return all(price(*llm._identity(), UsageMetrics()) is not None for llm in self._chain())

    async def send(self, request: Request) -> Reply:
        """Get one reply, within the limits, retrying and falling back as needed."""
        if tape := stand_in.current():
            return await tape.send(self, request)
        return await send_in_turn(self, request)

    async def acomplete(
        self,
        messages: str | Sequence[Message],
        stream: bool = False,
        tools: Sequence[Any] | None = None,
        response_format: type[BaseModel] | None = None,
    ) -> Reply:
        """Call the model and return its reply as it came, even if that is empty, cut off or a refusal.

        Args:
            messages: A prompt, or a conversation in the chat-completions form.
            stream: Whether to ask the provider for a stream, which is read to its end.
            tools: Tool objects, `ToolSpec`s or chat-completions tool dicts. They are offered, never run.
            response_format: A pydantic model whose JSON schema the provider is to enforce.
        """
        on_delta = _discard if stream else None
        request = Request(to_messages(messages), to_specs(tools), schema=response_format, on_delta=on_delta)
        return await self._send_directly(request)

    async def acall(self, messages: str | Sequence[Message], *, response_format: type[BaseModel] | None = None) -> str:
        """Call the model and return its answer as text. An empty reply is retried, and a cut-off one is continued.

        In a tool, guardrail or callback, the call is recorded and counted as a part of that run.

        Args:
            messages: A prompt, or a conversation in the chat-completions form.
            response_format: A pydantic model whose JSON schema the provider is to enforce.
        """
        conversation = to_messages(messages)
        opening = len(conversation)

        async def ask() -> tuple[Reply, bool]:
            # A schema would make a continuation start again from the opening brace.
            schema = response_format if len(conversation) == opening else None
            return await self._send_directly(Request(list(conversation), schema=schema)), False

        return (await take_turn(ask, conversation))[1]

    def call(self, messages: str | Sequence[Message], **options: Any) -> str:
        """The blocking form of `acall`."""
        return run_sync(lambda: self.acall(messages, **options))

    async def _send_directly(self, request: Request) -> Reply:
        sender = direct_sender.get()
        return await (self.send(request) if sender is None else sender(self, request))

    def _settings(self, request: Request, unsent: Sequence[str] = ()) -> dict[str, Any] | None:
        """What, besides the prompt, shapes this model's reply to `request`. It holds no key and no address."""
        fields = vars(self)
        settings = {}
        for name in _SETTINGS:
            if (value := fields.get(name)) is not None and value != []:
                settings[name] = value
        for name, value in (fields.get("params") or {}).items():
            if not re.search(CREDENTIAL, name):
                settings[name] = value
        if request.max_tokens:
            settings["max_tokens"] = request.max_tokens
        if request.schema:
            settings["response_format"] = request.schema.__name__
        if unsent:
            leave_out(settings, unsent)
        return to_jsonable_python(settings, fallback=lambda value: type(value).__name__) if settings else None

    def _overrides(self, method: str, base: type[BaseLLM] | None = None) -> bool:
        return getattr(type(self), method) is not getattr(base or BaseLLM, method)

    def _check(self) -> None:
        if not (self._overrides("generate") or self._overrides("call") or self._overrides("acall")):
            raise DefinitionError(f"{type(self).__name__} must define `async def generate(self, request)` or `call`.")

    def _identity(self) -> tuple[str, str]:
        """The provider and the model, as the price list knows them."""
        return (self.provider, self.model) if self.provider else split_name(self.model)

    def _chain(self) -> list[BaseLLM]:
        """This model, then its fallbacks and theirs, each once."""
        chain = [self]
        for llm in chain:
            for fallback in _resolve_all(llm.fallbacks) if llm.fallbacks else ():  # the list may have been appended to
                if not any(fallback is seen for seen in chain):
                    chain.append(fallback)
        return chain

    def _gate(self) -> Gate:
        """The state of this model's limits. Copies share it until their model or limits are changed."""
        settings = (self.model, self.max_rpm, self.max_tpm, self.max_concurrency)
        gate: Gate | None = vars(self).get("_limits")
        if gate is None or gate.settings != settings:
            gate = vars(self)["_limits"] = Gate(*settings)
        return gate

    def _account(self) -> str:
        """What tells this model's limits from those of others, in any process. Only a digest of it is stored."""
        key = self.api_key if isinstance(self.api_key, str) else None
        return repr((*self._identity(), self.base_url, key))

    def _shortfalls(self) -> Shortfalls:
        known: Shortfalls | None = vars(self).get("_lacks")
        if known is None or known.model != self.model:
            known = vars(self)["_lacks"] = Shortfalls(self.model)
        return known

    def _tool_support(self) -> ToolSupport:
        known: dict[str, ToolSupport] = vars(self).setdefault("_tools_known", {})
        return known.setdefault(self.model, ToolSupport())

    async def _shows_tools(self) -> bool | None:
        """Whether the model will be shown `tools`, if that can be told without sending any."""
        if declared := getattr(self, "supports_function_calling", None):  # CrewAI's way of saying so
            return bool(declared())
        if self._overrides("generate"):
            return False if ignores_tools(self.generate) else None
        return reads_tools(self.acall if self._overrides("acall") else self.call)

    async def _dropped_tools(self, request: Request, reply: Reply) -> bool:
        """Whether a reply without calls shows that the tools never reached the model."""
        return False


ModelSetting = str | BaseLLM | dict[str, Any] | ChatModel
"""A name such as "openai/gpt-6-sol", a model, a dict of `LLM` arguments, or a LangChain chat model."""


async def _discard(deltas: list[Delta]) -> None:
    pass
