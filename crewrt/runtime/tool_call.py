"""One tool call of a run: checked, approved, recorded as started, run, and recorded as finished."""

import json
import time
from contextvars import ContextVar
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.errors import Halt, ToolError
from crewrt.events import ToolUsageErrorEvent, ToolUsageFinishedEvent, ToolUsageStartedEvent
from crewrt.hooks import InterceptionPoint
from crewrt.messages import ToolCall
from crewrt.runtime import prompts
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.journal import Data, digest
from crewrt.runtime.run import describe
from crewrt.runtime.talk import Talk
from crewrt.text import as_text
from crewrt.tools import BaseTool
from crewrt.tools.context import current_key

MAX_RESULT = 100_000

current_call: ContextVar[tuple[Talk, str]] = ContextVar("current_call")


class Result(NamedTuple):
    """`fresh` is false for a result that was read from the journal. `value` is what the tool returned."""

    entry: Data
    fresh: bool = True
    value: Any = None


async def use_tool(talk: Talk, call: ToolCall, place: str) -> Result:
    run, tool = talk.run, talk.tools.get(call.name)
    entry = run.journal.get(place) or {}
    if "text" in entry:
        result = Result(entry, fresh=False)
    elif entry.get("ran") and not (tool and tool.idempotent):
        result = Result(_record(talk, place, {**entry, "failed": "unknown"}, prompts.UNKNOWN_OUTCOME))
    else:
        result = await _try_call(talk, tool, call, place, again=bool(entry.get("ran")))
    if "unhooked" in result.entry:
        entry = {name: value for name, value in result.entry.items() if name != "unhooked"}
        fields = {"tool": tool, "tool_name": call.name, "tool_input": call.arguments}
        text = await intercept(run, InterceptionPoint.POST_TOOL_CALL, entry["text"], talk.job, talk.worker, **fields)
        result = Result(_record(talk, place, entry, text), True, result.value if text == entry["text"] else None)
    await run.journal.flush()  # the calls beside this one may take a long time yet
    return result


async def _try_call(talk: Talk, tool: BaseTool | None, call: ToolCall, place: str, again: bool) -> Result:
    """Make the call. What the model can mend becomes its result; the runtime's own errors are raised."""
    run, job, worker = talk.run, talk.job, talk.worker
    entry: Data = {"kind": "tool", "tool": tool.name if tool else call.name, "start": time.time()}
    about = {"call_id": place, "tool_name": call.name, "tool_args": call.arguments}
    try:
        await run.emit(ToolUsageStartedEvent, job, worker, **about)
        if tool is None:
            raise ToolError(f"There is no tool {call.name!r}. The tools are: {', '.join(talk.tools) or 'none'}.")
        value = await _call(talk, tool, call, place, entry, again)
    except BaseException as error:
        if isinstance(error, ToolError):
            text = f"Error: {describe(error)}"
            entry = _record(talk, place, {**entry, "failed": True}, text, hook=entry.get("ran", False))
        await run.emit_failure(ToolUsageErrorEvent, error, job, worker, **about)
        if isinstance(error, ToolError):
            return Result(entry)
        raise
    if tool.result_as_answer:
        entry["answer"] = True
    cached = not entry.get("ran")
    key = entry.pop("cache_key", None)
    entry = _record(talk, place, entry, _as_result(value), hook=not cached)
    if key and (tool.cache_function is None or await run.call(tool.cache_function, about["tool_args"], value)):
        entry = _record(talk, place, {**entry, "cache_key": key}, entry["text"], hook=True, cut=False)
    await run.emit(ToolUsageFinishedEvent, job, worker, output=entry["text"], from_cache=cached, **about)
    return Result(entry, True, value)


async def _call(talk: Talk, tool: BaseTool, call: ToolCall, place: str, entry: Data, again: bool) -> Any:
    run, agent, arguments = talk.run, talk.worker.agent, call.arguments
    keywords = _parse(tool, arguments)
    if hooked(run, InterceptionPoint.PRE_TOOL_CALL):
        point, fields = InterceptionPoint.PRE_TOOL_CALL, {"tool": tool, "tool_name": call.name}
        arguments = await intercept(run, point, arguments or {}, talk.job, talk.worker, **fields)
        keywords = _parse(tool, arguments)
    internal = getattr(tool, "part_of_runtime", False)
    if (run.crew.cache if agent.cache is None else agent.cache) and not (internal or tool.requires_approval):
        # Namesakes may be bound to different things, so a tool goes by where the run first called it.
        label = run.tool_labels.setdefault(id(tool), (tool, f"{talk.task.place}/{talk.worker.role}/{call.name}"))[1]
        key = digest(label, json.dumps(arguments, sort_keys=True, default=id))
        if key in run.tool_cache:
            return run.tool_cache[key]
        entry["cache_key"] = key
    if not again:
        _check_uses(talk, tool)
    if tool.requires_approval:
        from crewrt.runtime.people import ask_about_call

        if refusal := await ask_about_call(talk, place, call.name, arguments):
            raise ToolError(prompts.DENIED.format(refusal))
    if not again:
        _check_uses(talk, tool)  # others may have used it up while a person was thinking
        run.tool_uses[tool.name] = run.tool_uses.get(tool.name, 0) + 1
    entry.update(ran=True, start=time.time())
    run.journal.put(place, {name: value for name, value in entry.items() if name != "cache_key"})
    try:
        await run.journal.flush()
    except BaseException:
        run.journal.put(place, {"kind": "tool", "tool": tool.name, "start": entry["start"], "ran": again})
        raise
    tokens = current_key.set(digest(run.id, run.started, place, size=16)), current_call.set((talk, place))
    try:
        return await tool.invoke(keywords)
    except (Halt, ToolError):
        raise
    except Exception as error:
        if internal:
            raise
        if isinstance(error, ExceptionGroup) and (halts := error.subgroup(Halt)):
            while isinstance(halts, ExceptionGroup):
                halts = halts.exceptions[0]  # type: ignore[assignment]
            raise halts from error
        raise ToolError(f"{type(error).__name__}: {error}") from error
    finally:
        current_key.reset(tokens[0])
        current_call.reset(tokens[1])


def _parse(tool: BaseTool, arguments: Any) -> dict[str, Any]:
    try:
        return tool.parse(arguments)
    except (Halt, ToolError):
        raise
    except Exception as error:  # from a validator of the user's
        raise ToolError(f"The arguments were not accepted: {type(error).__name__}: {error}") from error


def _check_uses(talk: Talk, tool: BaseTool) -> None:
    if tool.max_usage_count is not None and talk.run.tool_uses.get(tool.name, 0) >= tool.max_usage_count:
        raise ToolError(f"This tool has reached its usage limit of {tool.max_usage_count}. Go on without it.")


def _as_result(value: Any) -> str:
    if isinstance(value, BaseModel | dict | list):
        try:
            return to_json(value, by_alias=True, fallback=str).decode()
        except ValueError:  # such as bytes that are not text. The tool did its work, so this must not fail
            pass
    return as_text(value)


def _record(talk: Talk, place: str, entry: Data, text: str, *, hook: bool = False, cut: bool = True) -> Data:
    """Record a result. With `hook`, it is marked as still to pass any POST_TOOL_CALL hook, and kept whole for it."""
    run, text = talk.run, as_text(text)
    entry = {"end": time.time(), **entry, "text": text}
    if "failed" in entry:
        entry.pop("cache_key", None)
    if hook and hooked(run, InterceptionPoint.POST_TOOL_CALL):
        entry["unhooked"] = True
        return run.journal.put(place, entry)
    if cut and len(text) > MAX_RESULT and "answer" not in entry:
        entry["text"] = text[:MAX_RESULT] + prompts.CUT.format(len(text) - MAX_RESULT)
    if "cache_key" in entry:
        run.tool_cache[entry["cache_key"]] = entry["text"]
    return run.journal.put(place, entry)
