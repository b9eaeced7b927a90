"""One model call of a run: read from the journal if it is there, else made and recorded."""

import time
from collections.abc import Awaitable, Callable
from copy import deepcopy
from functools import partial

from crewrt.errors import ContextOverflowError
from crewrt.events import LLMCallCompletedEvent, LLMCallFailedEvent, LLMCallStartedEvent, LLMStreamChunkEvent
from crewrt.hooks import InterceptionPoint
from crewrt.llm import Request
from crewrt.llm.turn import CONTINUE
from crewrt.messages import Delta, Message, Reply, ToolCallChunk
from crewrt.runtime.chunks import is_shown, show
from crewrt.runtime.history import reply_entry, reply_of
from crewrt.runtime.intercept import hooked, intercept
from crewrt.runtime.journal import Data
from crewrt.runtime.talk import Talk
from crewrt.text import as_text


async def ask(talk: Talk) -> tuple[Reply, bool]:
    """The reply at the conversation's next place, and whether it had been recorded before."""
    run, place = talk.run, f"{talk.place}/{talk.turn}"
    talk.turn += 1
    entry = run.journal.get(place)
    recorded = entry is not None
    unseen = recorded or hooked(run, InterceptionPoint.POST_MODEL_CALL)
    if entry is None:
        entry = await _call_within_window(talk, place)
    elif "unhooked" in entry:
        await _pass_hooks(talk, place, entry)
    talk.last_call = False
    reply = reply_of(entry)
    if is_shown(talk) and reply.finish_reason != "refusal":
        talk.streamed.append(place)
        if unseen:
            calls = [ToolCallChunk(index, call.id, call.name, call.raw) for index, call in enumerate(reply.tool_calls)]
            await show(talk, place, [reply.text, *calls] if reply.text else list(calls))
    return reply, recorded


async def _call_within_window(talk: Talk, place: str) -> Data:
    agent = talk.worker.agent
    if talk.brief is None:
        return await _call(talk, place, talk.messages)
    overflow = None
    if not (agent.context_budget or talk.run.crew.context_budget or talk.run.journal.get("/windows")):
        try:
            return await _call(talk, place, talk.messages)
        except ContextOverflowError as error:
            overflow = error
    from crewrt.runtime.summarising import call_shortened

    return await call_shortened(talk, partial(_call, talk, place), overflow)


async def _call(talk: Talk, place: str, messages: list[Message]) -> Data:
    run, job, worker, llm = talk.run, talk.job, talk.worker, talk.worker.llm
    # A schema would make the model start its JSON again, rather than go on with it.
    schema = None if messages[-1]["content"] is CONTINUE else talk.schema
    if hooked(run, InterceptionPoint.PRE_MODEL_CALL):
        messages = await intercept(run, InterceptionPoint.PRE_MODEL_CALL, deepcopy(messages), job, worker, llm=llm)
    max_tokens, retries = worker.agent.max_tokens if talk.brief else None, worker.agent.max_retry_limit
    relay = _relay(talk, place)
    request = Request(list(messages), talk.specs, talk.tools_off, schema, max_tokens, retries, worker.limits, relay)
    await run.journal.flush()
    if run.meter:
        run.meter.admit()
        request.check = run.meter.check
    entry = None
    try:
        await run.emit(LLMCallStartedEvent, job, worker, call_id=place, model=llm.model, messages=request.messages)
        start = time.time()
        reply = await llm.send(request)
        entry = _record(talk, place, request, reply, start)
        if "unhooked" in entry:
            await _pass_hooks(talk, place, entry)
    except BaseException as error:
        if run.meter and entry is None:
            run.meter.refund()
        await run.emit_failure(LLMCallFailedEvent, error, job, worker, call_id=place, model=llm.model)
        raise
    await run.emit(
        LLMCallCompletedEvent,
        job,
        worker,
        call_id=place,
        provider=reply.provider,
        model=reply.model,
        response=entry["text"],
        tool_calls=reply.tool_calls,
        usage=reply.usage,
        finish_reason=reply.finish_reason,
    )
    return entry


def _relay(talk: Talk, place: str) -> Callable[[list[Delta]], Awaitable[None]] | None:
    """What passes a reply's pieces to the stream and to listeners, if any of them is to have them."""
    run = talk.run
    shown = is_shown(talk) and not hooked(run, InterceptionPoint.POST_MODEL_CALL)
    heard = bool(run.hearing(LLMStreamChunkEvent, by_name=run.sink is None))

    async def relay(deltas: list[Delta]) -> None:
        if shown:
            await show(talk, place, deltas)
        for delta in deltas if heard else ():
            text, call = (delta, None) if isinstance(delta, str) else ("", delta)
            fields = {"call_id": place, "chunk": text, "tool_call": call, "reset": delta is None}
            await run.emit(LLMStreamChunkEvent, talk.job, talk.worker, **fields)

    return relay if shown or heard else None


def _record(talk: Talk, place: str, request: Request, reply: Reply, start: float) -> Data:
    run, job, entry = talk.run, talk.job, reply_entry(reply)
    entry.update(task=job and job.id, agent=talk.worker.role, start=start, end=time.time())
    if reply.tool_calls and (talk.tools_off or talk.brief is None):  # it was told that there were none to call
        del entry["calls"]
        entry.pop("state", None)
    if hooked(run, InterceptionPoint.POST_MODEL_CALL):
        entry["unhooked"] = True  # recorded before its hooks, so that a hook's failure loses and skips nothing
    if talk.last_call:
        entry["last_call"] = True
    if run.meter:
        run.meter.count(entry, request.messages)
    run.replies.append(entry)
    if job:
        job.replies.append(entry)
    return run.journal.put(place, entry)


async def _pass_hooks(talk: Talk, place: str, entry: Data) -> None:
    point, fields = InterceptionPoint.POST_MODEL_CALL, {"llm": talk.worker.llm, "messages": list(talk.messages)}
    entry["text"] = as_text(await intercept(talk.run, point, entry["text"], talk.job, talk.worker, **fields))
    del entry["unhooked"]
    talk.run.journal.put(place, entry)
