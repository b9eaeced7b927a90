"""One tool call: checked, approved, recorded as started, run, and recorded as finished."""

import time
from abc import abstractmethod
from copy import copy, deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
from pydantic_core import to_jsonable_python

from crewrt.concurrency import in_thread
from crewrt.errors import Halt, ToolError, UnknownToolError, describe
from crewrt.events import BaseEvent, ToolUsageErrorEvent, ToolUsageFinishedEvent, ToolUsageStartedEvent
from crewrt.hooks import InterceptionPoint
from crewrt.journal.entries import Json, State, ToolRun
from crewrt.journal.places import ToolPlace, digest
from crewrt.messages import REPEATED, ToolCall
from crewrt.run.acting import act
from crewrt.run.hooks import hooked, intercept
from crewrt.run.listening import emit, emit_failure, listeners_for
from crewrt.run.redacting import erase_removed, removed
from crewrt.run.run import UserCall
from crewrt.run.step import begin, step
from crewrt.run.user_code import call_at
from crewrt.runtime.agent import earlier_calls, prompts
from crewrt.runtime.agent.approval import Approval, parse
from crewrt.runtime.agent.conversation import Conversation
from crewrt.runtime.agent.echoed_calls import echoed_result
from crewrt.runtime.agent.tool_ledger import ToolLedger
from crewrt.runtime.agent.tool_results import Result, as_failure, collect, cut, is_lazy, still_mentioned
from crewrt.text import as_text
from crewrt.tools import BaseTool
from crewrt.tools.context import current_key, current_meter

if TYPE_CHECKING:
    from crewrt.memory.embedders import Embedder


class RuntimeTool(BaseTool):
    """A tool that is a part of the runtime. It records its own work, and its failures are the run's."""

    idempotent: bool = True

    @abstractmethod
    async def serve(self, conversation: Conversation, place: ToolPlace, arguments: dict[str, Any]) -> str: ...


class ToolInvocation:
    """After `complete`, `entry` holds the result, and `value` is what the tool returned if it ran just now."""

    entry: ToolRun
    value: Any = None
    is_news = False
    """Whether it got its result in this kickoff."""
    _announced = _was_hooked = _is_repeat = False
    _failure: ToolError | None = None
    _cache_key: str | None = None

    def __init__(self, conversation: Conversation, call: ToolCall, place: ToolPlace) -> None:
        self.conversation, self.run, self.call, self.place = conversation, conversation.run, call, place
        self.tool, self.arguments = conversation.tools.get(call.name), call.arguments

    async def complete(self) -> None:
        run, origin = self.run, self.conversation.origin
        if_interrupted = None if self.tool and self.tool.idempotent else _outcome_unknown
        try:
            self.entry, recorded = await step(run, self.place, self._make, if_interrupted=if_interrupted)
            is_news = not recorded or self.entry.state is State.UNHOOKED
            if self._cache_key and self.tool and not (self._failure or self.entry.files):
                await self._cache(self.tool, self._cache_key)
            if self.entry.state is State.UNHOOKED:
                await self._pass_hooks()
        except BaseException as error:
            if self._announced:
                await emit_failure(run, ToolUsageErrorEvent, error, origin, **self._about())
            raise
        self.is_news, text = is_news, self.entry.text
        if self._failure:
            await self._emit(ToolUsageErrorEvent, error=text, exception=self._failure)
        elif self._announced:
            await self._emit(ToolUsageFinishedEvent, output=text, from_cache=not self.entry.ran)
        await run.flush()  # the calls beside this one may take a long time yet

    async def _emit(self, kind: type[BaseEvent], **fields: Any) -> None:
        if listeners_for(self.run, kind):
            await emit(self.run, kind, self.conversation.origin, **fields, **self._about())

    def _about(self) -> dict[str, Any]:
        return {"call_id": self.run.call_id(self.place), "tool_name": self.call.name, "tool_args": self.call.arguments}

    async def _make(self) -> ToolRun:
        """What the model can mend becomes the call's result. The runtime's own errors are raised."""
        tool, earlier = self.tool, self.run.journal.tree.get(self.place)
        entry = self.entry = ToolRun(tool=tool.name if tool else self.call.name, start=time.time())
        entry.state, entry.ran = State.WAITING, bool(earlier and earlier.ran)
        self._announced = True
        await self._emit(ToolUsageStartedEvent)
        try:
            if tool is None:
                known = ", ".join(self.conversation.tools) or "none"
                raise UnknownToolError(f"There is no tool {self.call.name!r}. The tools are: {known}.")
            return self._ended(entry, await self._result(tool), None)
        except ToolError as error:
            self._failure = error
            return self._ended(entry, "", error)

    def _ended(self, entry: ToolRun, text: str, failure: ToolError | None) -> ToolRun:
        if failure:
            entry.outcome, text = "failed", f"Error: {describe(failure)}"
        elif self.tool and self.tool.result_as_answer and entry.outcome == "ok":
            entry.is_answer = True
        entry.end = time.time()
        # A result is recorded before its hooks, and whole, so that a hook's failure loses and skips nothing.
        is_the_tools = (entry.ran or entry.outcome == "ok") and not self._was_hooked
        if is_the_tools and hooked(self.run, InterceptionPoint.POST_TOOL_CALL):
            entry.state, entry.text = State.UNHOOKED, as_text(text)
        else:
            entry.state, entry.text = State.DONE, cut(text, entry)
        return entry

    def _ended_late(self, value: Any, error: Exception | None) -> ToolRun:
        entry = copy(self.entry)
        if is_lazy(value):
            return entry  # the generator was not read to its end, so the call has only started
        result = Result(value)
        result.read_files()
        if result.files:
            entry.files = result.files
        return self._ended(entry, result.text, None if error is None else as_failure(error))

    async def _result(self, tool: BaseTool) -> str:
        conversation, crew, ledger = self.conversation, self.conversation.crew, self.run.state_of(ToolLedger)
        keywords = parse(tool, self.arguments)
        if (echo := self._as_echo(tool)) is not None:
            return echo
        if hooked(self.run, InterceptionPoint.PRE_TOOL_CALL):
            self.arguments = await self._intercept(InterceptionPoint.PRE_TOOL_CALL, self.arguments or {})
            keywords = parse(tool, self.arguments)
            if self.arguments != (self.call.arguments or {}):
                self.entry.arguments = to_jsonable_python(self.arguments, fallback=str)
                if conversation.task:
                    conversation.task.note_removed(removed(str(self.call.arguments), str(self.arguments)))
        caching = conversation.agent.definition.cache
        if caching is None:
            caching = crew.definition.cache
        if caching and not (isinstance(tool, RuntimeTool) or tool.requires_approval):
            key = ledger.cache_key(conversation, tool, self.call.name, self.arguments)
            if key in ledger.cache:
                return ledger.cache[key]
            self._cache_key = key
        self.entry.namesake = ledger.namesake(crew, tool)
        if not (tool.idempotent or self.entry.ran):
            if earlier := earlier_calls.take_earlier(self.run, tool, self.arguments):
                self.entry.reused, self.entry.outcome = True, earlier.outcome
                self._was_hooked, self._cache_key = earlier.state is State.DONE, None
                if earlier.files:
                    self.entry.files = earlier.files
                return earlier.text
            self._is_repeat = earlier_calls.may_have_been_made(conversation, tool, self.arguments)
        self._check_uses(tool, ledger)  # so that nobody is asked in vain
        refused = earlier_calls.refusal_before_replay(self.run, tool, self.arguments)
        if tool.requires_approval or self.run.resumed or refused:
            self.entry.key = earlier_calls.call_key(tool, self.arguments)  # by which a replay knows a refused call
            approval = Approval(conversation, self.place, tool, self.call.name, self.arguments)
            if changes := await approval.settle(keywords, refused, is_repeat=self._is_repeat):
                keywords = await self._take_changes(tool, changes)
        await self._begin(tool, ledger)
        if isinstance(tool, RuntimeTool):
            return await tool.serve(conversation, self.place, keywords)
        self.value = await self._invoke(tool, keywords)
        result = Result(self.value)
        if result.unread:
            with anyio.CancelScope(shield=True):  # the call has happened, so its result must be recorded
                await in_thread(result.read_files)
        if result.files:
            self.entry.files = result.files
        return result.text

    def _as_echo(self, tool: BaseTool) -> str | None:
        """What to say in place of making an unsafe call that only repeats the last one."""
        is_safe = tool.idempotent and not isinstance(tool, RuntimeTool)  # a coworker would use its own tools again
        earlier = None if is_safe else echoed_result(self.conversation.messages, self.place.number, tool)
        if earlier is None:
            return None
        self.entry.reused = self._was_hooked = True
        text: str = earlier["content"].removeprefix(REPEATED)
        if earlier.get("is_error"):
            self.entry.outcome = "failed"
        elif tool.result_as_answer:
            return text
        return REPEATED + text

    async def _take_changes(self, tool: BaseTool, changes: Json) -> dict[str, Any]:
        """Hooks may still block the call, but not edit it: it is made as the person approved it."""
        if not tool.idempotent:
            self.entry.proposed_key = earlier_calls.call_key(tool, self.arguments)
        self.arguments = {**(self.arguments or {}), **changes}
        self.entry.arguments, self.entry.changes = to_jsonable_python(self.arguments, fallback=str), changes
        if hooked(self.run, InterceptionPoint.PRE_TOOL_CALL):
            await self._intercept(InterceptionPoint.PRE_TOOL_CALL, deepcopy(self.entry.arguments))
        return parse(tool, self.arguments)

    def _check_uses(self, tool: BaseTool, ledger: ToolLedger) -> None:
        limit = tool.max_usage_count
        if limit is not None and not self.entry.ran and ledger.uses[tool.name, self.entry.namesake] >= limit:
            raise ToolError(f"This tool has reached its usage limit of {limit}. Go on without it.")

    async def _begin(self, tool: BaseTool, ledger: ToolLedger) -> None:
        self._check_uses(tool, ledger)
        entry, again = self.entry, self.entry.ran
        if not again:
            ledger.uses[tool.name, entry.namesake] += 1
        entry.ran, entry.start = True, time.time()
        if not tool.idempotent:
            entry.key = earlier_calls.call_key(tool, self.arguments)
        if self._is_repeat:
            earlier_calls.note_made(self.conversation, tool, self.arguments)
        try:
            await begin(self.run, self.place, entry, safe_to_repeat=tool.idempotent)
        except BaseException:
            entry.ran = again
            self.run.journal.put(self.place, entry)
            raise

    async def _invoke(self, tool: BaseTool, keywords: dict[str, Any]) -> Any:
        crew, run = self.conversation.crew, self.run
        user_call = UserCall(run, self.place, self.conversation.origin)
        if hooked(self.run, InterceptionPoint.POST_TOOL_CALL) or hooked(self.run, InterceptionPoint.POST_MODEL_CALL):
            user_call.streams = False  # what its children say would get past those hooks
        key = current_key.set(digest(run.own_id, crew.started, self.place, size=16))
        meter = current_meter.set(self._metered)
        try:
            return await act(
                user_call, partial(_run_to_end, tool, keywords), self._ended_late, safe_to_repeat=tool.idempotent
            )
        except Exception as error:
            if user_call.stops:
                self._suspend(user_call)
            if user_call.stops or isinstance(error, Halt | ToolError):
                raise
            if isinstance(error, ExceptionGroup) and (halt := error.subgroup(Halt)):
                while isinstance(halt, ExceptionGroup):
                    halt = halt.exceptions[0]  # type: ignore[assignment]
                raise halt from error
            raise as_failure(error) from error
        finally:
            current_key.reset(key)
            current_meter.reset(meter)

    async def _metered(self, embedder: "Embedder | None") -> "Embedder | None":
        from crewrt.run.embedding import metered

        return await metered(self.run, embedder)

    def _suspend(self, user_call: UserCall) -> None:
        """A crew that the tool started has stopped in good order. Only calling the tool again can continue it."""
        if any(child_id is not None for child_id in user_call.stops):
            self.entry.state = State.WAITING
            self.run.journal.put(self.place, self.entry)

    async def _pass_hooks(self) -> None:
        entry = self.entry
        text = await self._intercept(InterceptionPoint.POST_TOOL_CALL, entry.text, tool_input=self.arguments)
        before = entry.text
        if text != before:
            self.value = None
            if entry.files:
                entry.files = still_mentioned(entry.files, text)
        entry.state, entry.text = State.DONE, cut(text, entry)
        self.run.journal.put(self.place, entry)
        erase_removed(self.run, self.place, before, text)

    async def _cache(self, tool: BaseTool, key: str) -> None:
        if tool.cache_function:
            place, origin = self.place.cache_function, self.conversation.origin
            if not await call_at(self.run, place, origin, tool.cache_function, self.arguments, self.value):
                return
        # Hooks may treat agents differently, so each use passes them, and what they leave is of no use to others.
        self.run.state_of(ToolLedger).cache[key] = self.entry.text
        if self.entry.state is State.DONE:
            self.entry.cache_key = key
            self.run.journal.put(self.place, self.entry)

    async def _intercept(self, point: InterceptionPoint, payload: Any, **fields: Any) -> Any:
        fields.update(tool=self.tool, tool_name=self.call.name)
        return await intercept(self.run, point, payload, self.conversation.origin, **fields)


async def _run_to_end(tool: BaseTool, keywords: dict[str, Any]) -> Any:
    value = await tool.invoke(keywords)
    return await collect(value) if is_lazy(value) else value


def _outcome_unknown(entry: ToolRun) -> ToolRun:
    entry.state, entry.outcome, entry.text, entry.end = State.DONE, "unknown", prompts.UNKNOWN_OUTCOME, time.time()
    return entry
