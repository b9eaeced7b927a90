"""One tool call of a run: checked, approved, recorded as started, run, and recorded as finished."""

import json
import time
from contextvars import ContextVar
from itertools import chain
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from crewrt.errors import Halt, ToolError, UnknownToolError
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
_MARKER_ROOM = 60  # so that a cached result, which is cut already, is not cut again

current_call: ContextVar[tuple[Talk, str]] = ContextVar("current_call")


class ToolUse:
    """After `complete`, `entry` holds the result, and `value` is what the tool returned if it ran just now."""

    value: Any = None
    cache_key: str | None = None

    def __init__(self, talk: Talk, call: ToolCall, place: str) -> None:
        self.talk, self.run, self.call, self.place = talk, talk.run, call, place
        self.tool, self.arguments = talk.tools.get(call.name), call.arguments
        self.entry: Data = talk.run.journal.get(place) or {}
        self.fresh = "text" not in self.entry or "unhooked" in self.entry

    async def complete(self) -> None:
        if "text" in self.entry:
            await self._pass_hooks()
        elif self.entry.get("ran") and not (self.tool and self.tool.idempotent):
            self._record(text=prompts.UNKNOWN_OUTCOME, failed="unknown", end=time.time())
        else:
            await self._make()
        await self.run.journal.flush()  # the calls beside this one may take a long time yet

    async def _make(self) -> None:
        """What the model can mend becomes the call's result. The runtime's own errors are raised."""
        run, job, worker, tool = self.run, self.talk.job, self.talk.worker, self.tool
        about: Data = {"call_id": self.place, "tool_name": self.call.name, "tool_args": self.call.arguments}
        name = tool.name if tool else self.call.name
        self.entry = {"kind": "tool", "tool": name, "start": time.time(), "ran": self.entry.get("ran", False)}
        failure = None
        try:
            await run.emit(ToolUsageStartedEvent, job, worker, **about)
            try:
                if tool is None:
                    known = ", ".join(self.talk.tools) or "none"
                    raise UnknownToolError(f"There is no tool {self.call.name!r}. The tools are: {known}.")
                self._finish(await self._result(tool), **({"answer": True} if tool.result_as_answer else {}))
                if self.cache_key:
                    await self._cache(tool, self.cache_key)
            except ToolError as error:
                failure = error
                self._finish(f"Error: {describe(error)}", failed=True)
            await self._pass_hooks()
        except BaseException as error:
            await run.emit_failure(ToolUsageErrorEvent, error, job, worker, **about)
            raise
        if failure:
            await run.emit(ToolUsageErrorEvent, job, worker, error=self.entry["text"], exception=failure, **about)
        else:
            cached = not self.entry["ran"]
            await run.emit(ToolUsageFinishedEvent, job, worker, output=self.entry["text"], from_cache=cached, **about)

    async def _result(self, tool: BaseTool) -> str:
        talk, run, arguments = self.talk, self.run, self.arguments
        keywords = _parse(tool, arguments)
        if hooked(run, InterceptionPoint.PRE_TOOL_CALL):
            arguments = self.arguments = await self._intercept(InterceptionPoint.PRE_TOOL_CALL, arguments or {})
            keywords = _parse(tool, arguments)
        caching = run.crew.cache if talk.worker.agent.cache is None else talk.worker.agent.cache
        if caching and not (_is_internal(tool) or tool.requires_approval):
            key = digest(self._label(tool), json.dumps(arguments, sort_keys=True, default=id))
            if key in run.tool_cache:
                return run.tool_cache[key]
            self.cache_key = key
        if tool.requires_approval:
            from crewrt.runtime.people import ask_about_call

            self._check_uses(tool)  # so that nobody is asked in vain
            if refusal := await ask_about_call(talk, self.place, self.call.name, arguments):
                raise ToolError(prompts.DENIED.format(refusal))
        await self._start(tool)
        self.value = await self._invoke(tool, keywords)
        return _as_result(self.value)

    def _check_uses(self, tool: BaseTool) -> None:
        limit = tool.max_usage_count
        if limit is not None and not self.entry["ran"] and self.run.tool_uses.get(tool.name, 0) >= limit:
            raise ToolError(f"This tool has reached its usage limit of {limit}. Go on without it.")

    async def _start(self, tool: BaseTool) -> None:
        self._check_uses(tool)
        again = self.entry["ran"]
        self.run.tool_uses[tool.name] = self.run.tool_uses.get(tool.name, 0) + (not again)
        self._record(ran=True, start=time.time())
        try:
            await self.run.journal.flush()
        except BaseException:
            self._record(ran=again)  # it is known not to have started
            raise

    async def _invoke(self, tool: BaseTool, keywords: dict[str, Any]) -> Any:
        key = current_key.set(digest(self.run.id, self.run.started, self.place, size=16))
        call = current_call.set((self.talk, self.place))
        try:
            return await tool.invoke(keywords)
        except (Halt, ToolError):
            raise
        except Exception as error:
            if _is_internal(tool):
                raise
            if isinstance(error, ExceptionGroup) and (halt := error.subgroup(Halt)):
                while isinstance(halt, ExceptionGroup):
                    halt = halt.exceptions[0]  # type: ignore[assignment]
                raise halt from error
            raise ToolError(f"{type(error).__name__}: {error}") from error
        finally:
            current_key.reset(key)
            current_call.reset(call)

    def _finish(self, text: str, **marks: bool) -> None:
        """A result is recorded before its hooks, and whole, so that a hook's failure loses and skips nothing."""
        self.entry = {**self.entry, **marks, "end": time.time()}
        from_tool = self.entry["ran"] or "failed" not in marks
        if from_tool and hooked(self.run, InterceptionPoint.POST_TOOL_CALL):
            self._record(text=as_text(text), unhooked=True)
        else:
            self._record(text=self._cut(text))

    async def _pass_hooks(self) -> None:
        if "unhooked" in self.entry:
            said = self.entry["text"]
            text = await self._intercept(InterceptionPoint.POST_TOOL_CALL, said, tool_input=self.arguments)
            self.value = self.value if text == said else None
            del self.entry["unhooked"]
            self._record(text=self._cut(text))

    async def _cache(self, tool: BaseTool, key: str) -> None:
        if tool.cache_function is None or await self.run.call(tool.cache_function, self.arguments, self.value):
            # Hooks may treat agents differently, so each use passes them, and what they leave is of no use to others.
            self.run.tool_cache[key] = self.entry["text"]
            if "unhooked" not in self.entry:
                self._record(cache_key=key)

    def _label(self, tool: BaseTool) -> str:
        """Namesakes may be bound to different things, so a tool goes by where the crew first lists it."""
        run = self.run
        if run.tool_labels is None:
            run.tool_labels = {}
            for job in run.jobs:
                for index, listed in enumerate(chain(job.tools, *(worker.agent.tools for worker in job.coworkers))):
                    run.tool_labels.setdefault(id(listed), f"{job.place}/{index}")
        return f"{run.tool_labels.get(id(tool)) or (self.talk.task.place, self.talk.worker.role)}/{self.call.name}"

    async def _intercept(self, point: InterceptionPoint, payload: Any, **fields: Any) -> Any:
        fields.update(tool=self.tool, tool_name=self.call.name)
        return await intercept(self.run, point, payload, self.talk.job, self.talk.worker, **fields)

    def _cut(self, text: str) -> str:
        if len(text) > MAX_RESULT + _MARKER_ROOM and "answer" not in self.entry:
            text = text[:MAX_RESULT] + prompts.CUT.format(len(text) - MAX_RESULT)
        return as_text(text)

    def _record(self, **changes: Any) -> None:
        self.entry = self.run.journal.put(self.place, {**self.entry, **changes})


def _is_internal(tool: BaseTool) -> bool:
    """Whether the tool is a part of the runtime, whose failures are the run's."""
    return getattr(tool, "part_of_runtime", False)


def _parse(tool: BaseTool, arguments: Any) -> dict[str, Any]:
    try:
        return tool.parse(arguments)
    except (Halt, ToolError):
        raise
    except Exception as error:  # from a validator of the user's
        raise ToolError(f"The arguments were not accepted: {type(error).__name__}: {error}") from error


def _as_result(value: Any) -> str:
    if isinstance(value, BaseModel | dict | list):
        try:
            return to_json(value, by_alias=True, fallback=str).decode()
        except ValueError:  # such as bytes that are not text. The tool did its work, so this must not fail
            pass
    return str(value)
