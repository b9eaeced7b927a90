"""Sending one request for a run: within its budgets, with its events, and with a record of whatever goes wrong."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import from_json

from crewrt.errors import Halt, ModelError, describe
from crewrt.events import LLMCallCompletedEvent, LLMCallFailedEvent, LLMCallStartedEvent
from crewrt.journal import places
from crewrt.journal.entries import ModelReply, SentMessage, Setback, ToolSet
from crewrt.journal.places import TurnPlace, digest
from crewrt.llm import BaseLLM, Request
from crewrt.llm.http import encode
from crewrt.llm.request import Delay, guess_tokens
from crewrt.messages import CHARS_PER_TOKEN, Message, Reply, ToolSpec, UsageMetrics, text_size
from crewrt.run.budget import Admission, Forecast
from crewrt.run.listening import emit, emit_failure, listeners_for
from crewrt.run.prompt_digest import prompt_digest
from crewrt.run.run import Origin, Run
from crewrt.text import as_text

_MAX_ERROR = 1000


async def send(run: Run, origin: Origin, place: TurnPlace, llm: BaseLLM, request: Request) -> ModelReply:
    """The reply as an entry, which has been counted. The caller's step records it."""
    await run.flush()
    request.on_delay = partial(_record_setback, run, origin, place, request.messages)
    entry = await within_budget(run, llm, request, partial(_announced, run, origin, place, llm, request))
    run.charge(origin, entry)
    return entry


def within_budget(
    run: Run, llm: BaseLLM, request: Request, work: Callable[[], Awaitable[ModelReply]]
) -> Awaitable[ModelReply]:
    """Do `work`, which sends `request`, once the run's budgets have room for it."""
    request.shared_counts = run.store.shared_limits
    return _admitted(run, llm, request, work) if run.meters else work()


async def _admitted(run: Run, llm: BaseLLM, request: Request, work: Callable[[], Awaitable[ModelReply]]) -> ModelReply:
    forecast = Forecast(*llm._identity(), guess_tokens(request) + 1, request.max_tokens or llm.max_tokens)
    async with Admission(run.meters, forecast) as admission:
        request.check = admission.check
        entry = await work()
        admission.settle(entry, text_size([entry.reply().message()]) // CHARS_PER_TOKEN + 1)
    return entry


async def _announced(run: Run, origin: Origin, place: TurnPlace, llm: BaseLLM, request: Request) -> ModelReply:
    call_id, start = run.call_id(place), None
    try:
        await emit(run, LLMCallStartedEvent, origin, messages=request.messages, call_id=call_id, model=llm.model)
        start = time.time()
        entry = as_entry(await llm.send(request), origin, start)
        if not f"/{llm.model}".endswith(f"/{entry.model}"):
            entry.requested = llm.model
        return entry
    except BaseException as error:
        if start and not isinstance(error, ModelError | Halt):  # the model has told of its own failures
            _note_setback(run, origin, place, request.messages, llm.model, start, time.time(), error)
        await emit_failure(run, LLMCallFailedEvent, error, origin, call_id=call_id, model=llm.model)
        raise


async def announce(run: Run, origin: Origin, place: TurnPlace, entry: ModelReply) -> None:
    """Tell listeners of a reply, once it is recorded and hooks have passed it."""
    if listeners_for(run, LLMCallCompletedEvent):
        await emit(run, LLMCallCompletedEvent, origin, call_id=run.call_id(place), **completion_fields(entry))


def completion_fields(entry: ModelReply) -> dict[str, Any]:
    """What an LLMCallCompletedEvent says of a reply."""
    return {
        "provider": entry.provider,
        "model": entry.model,
        "response": entry.text,
        "tool_calls": entry.reply().tool_calls,
        "usage": None if entry.usage is None else UsageMetrics(**entry.usage),
        "finish_reason": entry.finish,
    }


def record_prompt(run: Run, sent: Sequence[Message], rebuildable: Sequence[Message]) -> list[int | str] | None:
    """A reply's `prompt`. Only the messages that a reader cannot build again are stored, and each only once."""
    if sent is rebuildable or sent == rebuildable:
        return None
    prompt: list[int | str] = []
    for message in sent:
        if message in rebuildable:
            prompt.append(rebuildable.index(message))
            continue
        storable = _storable(message)
        name = digest(storable)
        if places.message(name) not in run.journal.tree:
            run.journal.put(places.message(name), SentMessage(message=storable))
        prompt.append(name)
    return prompt


def record_tools(run: Run, specs: Sequence[ToolSpec]) -> str | None:
    """A reply's `tools`."""
    if not specs:
        return None
    name = digest(specs)
    if places.tool_set(name) not in run.journal.tree:
        run.journal.put(places.tool_set(name), ToolSet(tools=[spec._asdict() for spec in specs]))
    return name


def _storable(message: Message) -> Message:
    """Without the provider's own state, and with only the kind of each attached file."""
    kept = {key: value for key, value in message.items() if key not in ("state", "files")}
    if isinstance(kept.get("content"), list):
        kept["content"] = [_storable_part(part) for part in kept["content"]]
    stored: Message = from_json(encode(kept))
    return stored


def _storable_part(part: Any) -> Any:
    if isinstance(part, dict) and "text" not in part:
        return {"type": part.get("type")}
    return part


def as_entry(reply: Reply, origin: Origin, start: float) -> ModelReply:
    entry = ModelReply(text=reply.text, provider=reply.provider, model=reply.model, start=start, end=time.time())
    entry.task, entry.agent, entry.finish = origin.task_id, origin.agent_role or "", reply.finish_reason
    if reply.usage is not None:
        entry.usage = {name: number for name, number in vars(reply.usage).items() if number}
    if reply.tool_calls:
        entry.calls = [[call.id, call.name, call.raw] for call in reply.tool_calls]
    if reply.state:
        entry.provider_state = reply.state
    if reply.capped:
        entry.capped = True
    if reply.settings:
        entry.settings = reply.settings
    if reply.unsent:
        entry.unsent = list(reply.unsent)
    return entry


async def _record_setback(run: Run, origin: Origin, place: TurnPlace, sent: Sequence[Message], setback: Delay) -> None:
    _note_setback(run, origin, place, sent, *setback)
    await run.flush()


def _note_setback(
    run: Run,
    origin: Origin,
    place: TurnPlace,
    sent: Sequence[Message],
    model: str,
    start: float,
    end: float,
    error: BaseException | None,
    retry_in: float | None = None,
) -> None:
    entry = Setback(cause="rate limit", model=model, start=start, end=end, task=origin.task_id)
    entry.agent = origin.agent_role or ""
    if error:
        entry.cause, entry.error_type, entry.retry_in = "failure", type(error).__name__, retry_in
        entry.error = as_text(describe(error))[:_MAX_ERROR]
        entry.status = error.status if isinstance(error, ModelError) else None
        if retry_in is None:
            with suppress(TypeError, AttributeError, KeyError):  # it may have failed for being malformed
                entry.prompt = prompt_digest(sent)
    run.journal.put(place.setback(len(run.journal.tree.series(place.setback))), entry)
