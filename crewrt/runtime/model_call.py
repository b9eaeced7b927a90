"""One model call of a run: read from the journal if it is there, else made and recorded."""

import time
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
    if entry is None:
        entry = await _call_within_window(talk, place)
    talk.last_call = False
    unseen = recorded or "unhooked" in entry
    if "unhooked" in entry:  # recorded before the hook, so that a hook's failure loses nothing and skips nothing
        point, llm = InterceptionPoint.POST_MODEL_CALL, talk.worker.llm
        text = await intercept(run, point, entry["text"], talk.job, talk.worker, llm=llm, messages=list(talk.messages))
        del entry["unhooked"]
        entry["text"] = as_text(text)
        run.journal.put(place, entry)
    reply = reply_of(entry)
    if is_shown(talk):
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
    unhooked = hooked(run, InterceptionPoint.POST_MODEL_CALL)
    shown = is_shown(talk) and not unhooked
    heard = bool(run.hearing(LLMStreamChunkEvent, by_name=run.sink is None))

    async def on_delta(deltas: list[Delta]) -> None:
        if shown:
            await show(talk, place, deltas)
        for delta in deltas if heard else ():
            text, call = (delta, None) if isinstance(delta, str) else ("", delta)
            fields = {"call_id": place, "chunk": text, "tool_call": call, "reset": delta is None}
            await run.emit(LLMStreamChunkEvent, job, worker, **fields)

    max_tokens = worker.agent.max_tokens if talk.brief else None
    retries, listener = worker.agent.max_retry_limit, on_delta if shown or heard else None
    request = Request(list(messages), talk.specs, talk.tools_off, schema, max_tokens, retries, worker.limits, listener)
    await run.journal.flush()
    if run.meter:
        run.meter.admit()
    try:
        await run.emit(LLMCallStartedEvent, job, worker, call_id=place, model=llm.model, messages=request.messages)
        start = time.time()
        reply = await llm.send(request)
    except BaseException as error:
        if run.meter:
            run.meter.refund()
        await run.emit_failure(LLMCallFailedEvent, error, job, worker, call_id=place, model=llm.model)
        raise
    entry = reply_entry(reply)
    entry.update(task=job and job.id, agent=worker.role, start=start, end=time.time())
    if reply.tool_calls and (talk.tools_off or talk.brief is None):  # it was told that there were none to call
        del entry["calls"]
        entry.pop("state", None)
    if unhooked:
        entry["unhooked"] = True
    if talk.last_call:
        entry["last_call"] = True
    if run.meter:
        run.meter.count(entry, messages)
    run.journal.put(place, entry)
    run.replies.append(entry)
    if job:
        job.replies.append(entry)
    await run.emit(
        LLMCallCompletedEvent,
        job,
        worker,
        call_id=place,
        provider=reply.provider,
        model=reply.model,
        response=reply.text,
        tool_calls=reply.tool_calls,
        usage=reply.usage,
        finish_reason=reply.finish_reason,
    )
    return entry
