"""A model call that user code makes itself, such as `llm.call` in a tool, as a child of that step."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from crewrt.concurrency.joining import Owned
from crewrt.concurrency.loops import can_reach, on_loop
from crewrt.errors import BudgetExceededError
from crewrt.journal.entries import ModelReply
from crewrt.journal.places import TurnPlace, digest
from crewrt.llm import BaseLLM, Request, resolve_llm
from crewrt.llm.direct import direct_sender
from crewrt.llm.http import encode
from crewrt.messages import Reply, UsageMetrics
from crewrt.run import chunks, model_call
from crewrt.run.attending import attend, go_on
from crewrt.run.budget import check_prices
from crewrt.run.run import Phase, UserCall, calling
from crewrt.run.step import step


async def send_as_child(call: UserCall, llm: BaseLLM, request: Request) -> Reply:
    llm = resolve_llm(llm)  # the command line may have named another
    if call.phase is Phase.OPEN and await can_reach(call.run.loop):
        return await on_loop(call.run.loop, partial(_start, call, llm, request))
    return await _send_unrecorded(call, llm, request)


async def _start(call: UserCall, llm: BaseLLM, request: Request) -> Reply:
    if call.phase is not Phase.OPEN:
        return await _send_unrecorded(call, llm, request)
    go_on(call)
    place = _next_place(call, llm, request)
    if call.course:
        await call.course.errors.repeat(place)
    return await attend(call, Owned(partial(_send_or_stop, call, llm, request, place)), lambda: place)


async def _send_or_stop(call: UserCall, llm: BaseLLM, request: Request, place: TurnPlace) -> Reply:
    try:
        return await _send(call, llm, request, place)
    except BudgetExceededError as error:
        call.stops[None] = error
        raise


def _next_place(call: UserCall, llm: BaseLLM, request: Request) -> TurnPlace:
    schema = request.schema.model_json_schema() if request.schema else None
    key = digest(llm.model, llm._settings(request), encode(request.messages).decode(), request.tools, schema)
    return call.place.direct_call(key, call.count(key))


async def _send(call: UserCall, llm: BaseLLM, request: Request, place: TurnPlace) -> Reply:
    calling.set(None)  # what the model's own code or a listener starts is no child of the step
    direct_sender.set(None)
    run, origin, call_id = call.run, call.origin, call.run.call_id(place)
    run.direct_llm = llm
    show = partial(chunks.send, run, origin, 0, call_id, child_id=call_id)
    is_shown = call.streams and bool(chunks.sinks_of(run))

    async def work() -> ModelReply:
        await check_prices(run.meters, [llm])
        entry = await model_call.send(run, origin, place, llm, replace(request, on_delta=show) if is_shown else request)
        return _described(call, entry, request)

    entry, recorded = await step(run, place, work, is_current=_is_usable)
    reply = _reply(entry)
    if not recorded:
        await model_call.announce(run, origin, place, entry)
    elif is_shown:
        await show(chunks.deltas_of(reply))
    await run.flush()
    return reply


def _is_usable(entry: ModelReply) -> bool:
    """A refusal or an empty reply may be what the run failed on, so a resumed run asks again."""
    return entry.finish != "refusal" and bool(entry.calls or entry.text.strip())


def _described(call: UserCall, entry: ModelReply, request: Request) -> ModelReply:
    entry.purpose = "direct"
    entry.prompt = model_call.record_prompt(call.run, request.messages, ())
    entry.tools = model_call.record_tools(call.run, request.tools)
    return entry


async def _send_unrecorded(call: UserCall, llm: BaseLLM, request: Request) -> Reply:
    """For a call that outlives its step, or that blocks the run's event loop. It still counts."""
    if call.phase is Phase.STOPPED:
        raise asyncio.CancelledError
    await check_prices(call.run.meters, [llm])

    async def work() -> ModelReply:
        start = time.time()
        return model_call.as_entry(await llm.send(request), call.origin, start)

    token = direct_sender.set(None)
    try:
        entry = await model_call.within_budget(call.run, llm, request, work)
    finally:
        direct_sender.reset(token)
    if call.phase is Phase.OPEN:  # the loop stands still, so its journal can be added to, but not flushed
        call.run.charge(call.origin, entry)
        call.run.journal.put(call.place.direct_call(digest(entry.start), 0), _described(call, entry, request))
    return _reply(entry)


def _reply(entry: ModelReply) -> Reply:
    reply = entry.reply()
    reply.usage = None if entry.usage is None else UsageMetrics(**entry.usage)
    return reply
