"""Reading conversations, usage and cost back out of journal entries."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from crewrt.llm.turn import follow_up
from crewrt.messages import Message, Reply, ToolCall, UsageMetrics
from crewrt.runtime import prompts
from crewrt.runtime.journal import Data, Entries, decode
from crewrt.runtime.placeholders import fill
from crewrt.text import is_blank

TEMPLATES = ("role", "goal", "backstory", "description", "expected_output")
_NONE: dict[str, Any] = {}


def reply_entry(reply: Reply) -> Data:
    entry: Data = {"kind": "reply", "text": reply.text, "finish": reply.finish_reason}
    entry["provider"], entry["model"] = reply.provider, reply.model
    if reply.usage is not None:
        entry["usage"] = {name: number for name, number in reply.usage.__dict__.items() if number}
    if reply.tool_calls:
        entry["calls"] = [[call.id, call.name, call.raw] for call in reply.tool_calls]
    if reply.state:
        entry["state"] = reply.state
    if reply.capped:
        entry["capped"] = True
    return entry


def reply_of(entry: Data) -> Reply:
    calls = [ToolCall(*call) for call in entry.get("calls", ())]
    state, capped = entry.get("state"), "capped" in entry
    return Reply(entry["text"], calls, None, entry["finish"], state, entry["provider"], entry["model"], capped)


def tool_message(call: ToolCall, entry: Data) -> Message:
    message: Message = {"role": "tool", "tool_call_id": call.id, "name": call.name, "content": entry["text"]}
    if "failed" in entry:
        message["is_error"] = True
    return message


def turns(entries: Entries, place: str) -> Iterator[Message]:
    """What followed the opening in the conversation at `place`: an attempt, or a delegation."""
    for turn in count():
        if (entry := entries.get(f"{place}/{turn}")) is None or "unhooked" in entry:
            return
        if "last_call" in entry:
            yield prompts.user(prompts.LAST_CALL)
        reply = reply_of(entry)
        more = follow_up(reply)
        yield from [reply.message()] if more is None else more
        for index, call in enumerate(reply.tool_calls if more is None else ()):
            result = entries.get(f"{place}/{turn}/{index}") or {}
            if "text" not in result or "unhooked" in result:
                result = {"text": prompts.UNKNOWN_OUTCOME if result.get("ran") else prompts.NOT_RUN, "failed": True}
            yield tool_message(call, result)


def attempts(entries: Entries, place: str) -> int:
    """How many attempts at the task at `place` got a reply."""
    return next(attempt for attempt in count() if f"{place}/{attempt}/0" not in entries)


def carried(entries: Entries, place: str, first_attempt: int) -> list[Message]:
    """The tool calls and results of attempts made before the task was edited. They happened, so they stay."""
    earlier = (message for attempt in range(first_attempt) for message in turns(entries, f"{place}/{attempt}"))
    return [message for message in earlier if message["role"] == "tool" or "tool_calls" in message]


def input_texts(run: Data, prepared: Data) -> dict[str, str] | None:
    """The run's inputs as they were written into prompts."""
    texts, given = prepared["texts"], run["inputs"]
    if texts is None:
        return None
    return {name: str(given[name]) if text is None else text for name, text in texts.items()}


def brief(entries: Entries, place: str) -> Data:
    """The entry that opens the task or delegation at `place`, with its texts filled."""
    start = entries[f"{place}/start"]
    if "filled" in start:
        return {**start, **start["filled"]}
    texts = input_texts(entries["/run"], entries["/prepared"])
    return {**start, **{name: fill(start[name].strip(), texts) for name in TEMPLATES if name in start}}


def source_places(entries: Entries, place: str) -> list[str | None]:
    """The places of the tasks whose outputs were this task's context; None for a task of another crew."""
    context = entries[f"{place}/start"]["context"]
    if isinstance(context, list):
        return context
    return [task["place"] for task in entries["/tasks"]["tasks"][: context["before"]]]


def conversation(entries: Entries, place: str) -> list[Message]:
    """The whole conversation of the task at `place`, less attached files and any summarising."""
    start = brief(entries, place)
    outside = iter(entries.get(f"{place}/given", {}).get("outside", ()))
    sources = source_places(entries, place)
    context = [next(outside) if source is None else entries[f"{source}/output"]["text"] for source in sources]
    messages = prompts.opening(start, [text for text in context if not is_blank(text)])
    messages += carried(entries, place, start["first_attempt"])
    for attempt in range(start["first_attempt"], attempts(entries, place)):
        messages += turns(entries, f"{place}/{attempt}")
        if reason := entries.get(f"{place}/{attempt}/verdict", {}).get("reason"):
            messages.append(prompts.user(prompts.REJECTED.format(reason)))
    return messages


def cost_of(entry: Data, usage: str = "usage") -> float | None:
    from crewrt.llm.pricing import price

    if usage not in entry:
        return None
    return price(entry["provider"], entry["model"], UsageMetrics(**entry[usage]), entry["start"])


class Record:
    """The model calls behind an output. Prompts and prices are worked out only if someone asks."""

    __slots__ = ("entries", "packed", "place", "replies")

    def __init__(
        self, replies: Sequence[Data], entries: Entries = _NONE, place: str = "", packed: dict[str, bytes] = _NONE
    ) -> None:
        self.replies, self.entries, self.place, self.packed = replies, entries, place, packed

    def usage(self) -> UsageMetrics:
        counts: dict[str, int] = {}
        for reply in self.replies:
            for name, number in reply.get("usage", {}).items():
                counts[name] = counts.get(name, 0) + number
        counts["successful_requests"] = len(self.replies)
        return UsageMetrics(**counts)

    def cost(self) -> float | None:
        costs = [cost_of(reply) for reply in self.replies]
        return None if None in costs else sum(cost or 0.0 for cost in costs)

    def messages(self) -> list[Message]:
        packed = ((place, self.packed[place]) for place in ("/tasks", f"{self.place}/start") if place in self.packed)
        return conversation(self.entries | decode(packed), self.place) if self.place else []

    def __eq__(self, other: Any) -> bool:
        """Outputs are compared by what they say, not by when they were made."""
        return isinstance(other, Record)
