"""What goes to a model and what comes back, the same for every provider.

Messages are dicts in the chat-completions shape:

    {"role": "system" | "user", "content": text or a list of text, image_url and file parts}
    {"role": "assistant", "content": text, "tool_calls": [...], "state": ...}
    {"role": "tool", "content": text, "tool_call_id": ..., "name": ..., "is_error": ..., "files": [...]}

`tool_calls`, `state`, `is_error` and `files` are present only when they say something. Codecs send only
the keys that their provider accepts. Before `generate`, a tool's `files` are moved to a user's message.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import not_
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

Message = dict[str, Any]
FinishReason = Literal["stop", "tool_calls", "length", "refusal", "pause"]


def _rare_count(description: str) -> Any:
    """A count that most runs do not have, and that dumps leave out while it is 0."""
    return Field(default=0, description=description, exclude_if=not_)


CUT_OFF = "(cut off by the token limit)"
"""Stands for the arguments of a tool call that was cut off. It is not JSON, so no tool can run with it."""

PROMPTED = "prompted"
"""A key in the `state` of a reply whose calls were made with the tools described in the prompt."""
REPEATED = "This call was just made, so it was not made again. It gave: "
"""Starts the result of such a call that only repeated the last one."""


class UsageMetrics(BaseModel):
    """Token counts. Prompt tokens include cache reads and writes; completion tokens include reasoning."""

    model_config = ConfigDict(defer_build=True)

    total_tokens: int = Field(default=0, description="Prompt and completion tokens together.")
    prompt_tokens: int = Field(default=0, description="Tokens sent to models.")
    cached_prompt_tokens: int = Field(default=0, description="Prompt tokens that were read from a provider's cache.")
    completion_tokens: int = Field(default=0, description="Tokens that models wrote.")
    reasoning_tokens: int = Field(default=0, description="Completion tokens that were reasoning.")
    cache_creation_tokens: int = Field(default=0, description="Prompt tokens that were written to a provider's cache.")
    successful_requests: int = Field(default=0, description="How many requests got a reply.")
    hour_cache_creation_tokens: int = _rare_count("Of the tokens written to a cache, those kept for an hour.")
    web_searches: int = _rare_count("Searches that providers ran themselves.")
    priority_requests: int = _rare_count("Requests served in a provider's faster and dearer tier.")
    ultrafast_requests: int = _rare_count("Requests served in OpenAI's tier of that name.")
    flex_requests: int = _rare_count("Requests served in a provider's slower and cheaper tier.")

    @classmethod
    def total(cls, parts: Iterable["UsageMetrics | dict[str, int]"], requests: int | None = None) -> "UsageMetrics":
        """Add up counts.

        Args:
            parts: Each is a `UsageMetrics`, or a dict of some of its counts.
            requests: How many requests they stand for, if they do not say.
        """
        sums: dict[str, int] = {}
        for part in parts:
            counts = part if isinstance(part, dict) else vars(part)
            for name, number in counts.items():
                sums[name] = sums.get(name, 0) + number
        if requests is not None:
            sums["successful_requests"] = requests
        return cls.model_validate(sums)


@dataclass(slots=True)
class ToolCall:
    """A model's request to run a tool. `raw` is the arguments as JSON text, which may be malformed."""

    id: str
    name: str
    raw: str = "{}"

    @property
    def arguments(self) -> Any:
        """The parsed arguments, or the text itself if it is not JSON."""
        try:
            return from_json(self.raw.strip() or "{}")
        except ValueError:
            return self.raw


@dataclass(slots=True)
class Reply:
    """One reply from a model.

    `text` never holds reasoning; on a refusal it may hold the model's explanation. `usage` is None
    if the provider reported none. `state` is JSON data that the provider wants back unchanged on the
    next turn. `provider` and `model` name who really answered, for pricing. `capped` says that the
    user set the token limit, so that a cut-off answer is what they asked for. `settings` are those that
    the model was asked with; `unsent` names those that were set, but left out of the request.
    """

    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    usage: UsageMetrics | None = None
    finish_reason: FinishReason = "stop"
    state: dict[str, Any] | None = None
    provider: str = ""
    model: str = ""
    capped: bool = False
    settings: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    unsent: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def message(self) -> Message:
        """This reply as the assistant's turn of a conversation."""
        message: Message = {"role": "assistant", "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw}}
                for call in self.tool_calls
            ]
        if self.state:
            message["state"] = self.state
        return message


class ReturnedFile(TypedDict):
    """An image or a PDF that a tool returned. `text` stands in for it with a model that cannot read it."""

    name: str
    type: str
    base64: str
    text: NotRequired[str]


class ToolSpec(NamedTuple):
    """A tool as a model sees it. `parameters` is a JSON schema; it is shared, so never edit it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCallChunk(NamedTuple):
    """A streamed piece of a tool call. `arguments` is only the text that this piece adds."""

    index: int  # type: ignore[assignment]
    tool_id: str
    tool_name: str
    arguments: str


# A streamed piece of a reply. None says that the request is being sent again: drop what it streamed.
Delta = str | ToolCallChunk | None

CHARS_PER_TOKEN = 4


def text_size(messages: Iterable[Message]) -> int:
    """How many characters of text and tool arguments `messages` hold."""
    size = 0
    for message in messages:
        content = message.get("content") or ""
        size += len(content) if isinstance(content, str) else sum(len(part.get("text", "")) for part in content)
        size += sum(len(call["function"]["arguments"]) for call in message.get("tool_calls") or ())
    return size
