"""Reading model calls, with the tool calls and delegations that they led to, out of a journal."""

from itertools import count, takewhile
from typing import cast

from crewrt.messages import ToolCall, UsageMetrics
from crewrt.report.model import Delegation, ModelCall, Purpose, ToolStatus, ToolUse
from crewrt.runtime import history, prompts
from crewrt.runtime.journal import Data, Entries


def conversation_calls(entries: Entries, place: str) -> list[ModelCall]:
    """The calls of the attempt or delegation at `place`."""
    places = takewhile(entries.__contains__, (f"{place}/{turn}" for turn in count()))
    return [_model_call(entries, turn, "work") for turn in places]


def consultations(entries: Entries) -> dict[tuple[str | None, str], list[ModelCall]]:
    """The calls that the runtime made for itself, by task id and, for a judge's, the attempt's number."""
    found: dict[tuple[str | None, str], list[ModelCall]] = {}
    replies = [place for place, entry in entries.items() if entry["kind"] == "reply"]
    for place in sorted(replies, key=lambda place: entries[place]["start"]):
        *within, asked, _ = place.split("/")
        if not asked.isdigit():
            purpose = cast(Purpose, asked.partition("-")[0])
            owner = entries[place]["task"], within[-1] if purpose == "judge" else ""
            found.setdefault(owner, []).append(_model_call(entries, place, purpose))
    return found


def _model_call(entries: Entries, place: str, purpose: Purpose) -> ModelCall:
    entry = entries[place]
    reply = history.reply_of(entry)
    return ModelCall(
        purpose=purpose,
        agent=entry["agent"],
        provider=reply.provider,
        model=reply.model,
        start=entry["start"],
        end=entry["end"],
        text=_text(entry),
        finish_reason=reply.finish_reason,
        usage=UsageMetrics(**entry["usage"]) if "usage" in entry else None,
        cost=history.cost_of(entry),
        tools=[_tool_use(entries, f"{place}/{index}", call) for index, call in enumerate(reply.tool_calls)],
    )


def _text(entry: Data) -> str | None:
    """A hook may be there to remove secrets, so what it has not passed is not shown."""
    return None if "unhooked" in entry else entry.get("text")


def _tool_use(entries: Entries, place: str, call: ToolCall) -> ToolUse:
    entry = entries.get(place, {})
    start, delegation = entry.get("start"), None
    if handed := entries.get(f"{place}/start"):
        start = handed["at"]  # the call's own start moves each time that it is resumed
        delegation = _delegation(entries, place, call)
    end = None if entry.get("failed") == "unknown" else entry.get("end")
    return ToolUse(call.name, call.raw, _status(entry), _text(entry), start, end, delegation)


def _status(entry: Data) -> ToolStatus:
    if "text" not in entry:
        return "unknown" if entry.get("ran") else "not run"
    if "failed" in entry:
        return "unknown" if entry["failed"] == "unknown" else "failed"
    return "completed" if entry.get("ran") else "cached"


def _delegation(entries: Entries, place: str, call: ToolCall) -> Delegation:
    asked = call.arguments if isinstance(call.arguments, dict) else {}
    brief = {**history.brief(entries, place), "description": str(asked.get("task") or asked.get("question") or "")}
    prompt = prompts.opening(brief, [str(asked["context"])] if asked.get("context") else [])
    return Delegation(brief["role"], prompt, conversation_calls(entries, place))
