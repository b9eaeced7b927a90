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
"""One message of a conversation: a dict in the chat-completions shape."""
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
    ultrafast_requests: int = _rare_count("Requests served in OpenAI's ultrafast tier.")
    flex_requests: int = _rare_count("Requests served in a provider's slower and cheaper tier.")

    @classmethod
    def total(cls, parts: Iterable["UsageMetrics | dict[str, int]"], requests: int | None = None) -> "UsageMetrics":
        """Add up counts.

        Args:
            parts: Each is a `UsageMetrics`, or a dict of some of its counts.
            requests: How many requests they stand for, if they do not say.
        """
        return cls.model_validate(add_counts(cls.__pydantic_fields__, parts, requests))


def add_counts(
    names: Iterable[str], parts: Iterable[UsageMetrics | dict[str, int]], requests: int | None
) -> dict[str, int]:
    """The sum under each of `names`. Other counts, such as a later release may have recorded, are left out."""
    sums = dict.fromkeys(names, 0)
    for part in parts:
        counts = part if isinstance(part, dict) else vars(part)
        for name, number in counts.items():
            if name in sums:
                sums[name] += number
    if requests is not None:
        sums["successful_requests"] = requests
    return sums


@dataclass(slots=True)
class ToolCall:
    """A model's request to run a tool."""

    id: str
    """The call's id. The message with the tool's result repeats it."""
    name: str
    """The tool's name."""
    raw: str = "{}"
    """The arguments as JSON text, which may be malformed."""

    @property
    def arguments(self) -> Any:
        """The parsed arguments, or the text itself if it is not JSON."""
        try:
            return from_json(self.raw.strip() or "{}")
        except ValueError:
            return self.raw


@dataclass(slots=True)
class Reply:
    """One reply from a model. A model of your own returns this from `generate`."""

    text: str = ""
    """The reply's text, without any reasoning. On a refusal it may be the model's explanation."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    """The tool calls that the model asked for."""
    usage: UsageMetrics | None = None
    """The token counts, or None if the provider reported none."""
    finish_reason: FinishReason = "stop"
    """Why the reply ended."""
    state: dict[str, Any] | None = None
    """JSON data that the provider wants back unchanged on the next turn."""
    provider: str = ""
    """The provider that answered, which is used for pricing."""
    model: str = ""
    """The model that answered, which is used for pricing."""
    capped: bool = False
    """Whether the user set the token limit. If so, an answer that it cut off is accepted."""
    settings: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    """The settings that the model was called with."""
    unsent: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The names of the settings that were set, but left out of the request."""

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
    """A tool as a model sees it."""

    name: str
    """The name by which the model calls it."""
    description: str
    """What the model is told about its purpose."""
    parameters: dict[str, Any]
    """The JSON schema of its arguments. It is shared, so never edit it."""


class ToolCallChunk(NamedTuple):
    """A streamed piece of a tool call."""

    index: int  # type: ignore[assignment]
    """The call's position among the reply's tool calls."""
    tool_id: str
    """The call's id."""
    tool_name: str
    """The tool's name."""
    arguments: str
    """Only the text that this piece adds to the arguments."""


# A streamed piece of a reply. None says that the request is being sent again: drop what it streamed.
Delta = str | ToolCallChunk | None

CHARS_PER_TOKEN = 4


def text_size(messages: Iterable[Message]) -> int:
    """How many characters of text and tool arguments `messages` hold."""
    size = 0
    for message in messages:
        content = message.get("content") or ""
        size += len(content) if isinstance(content, str) else sum(len(part.get("text", "")) for part in content)
        for call in message.get("tool_calls") or ():
            size += len(call["function"]["arguments"])
    return size
