"""Delivering a run's events to its listeners, and to those of the runs above it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import anyio

from crewrt import log
from crewrt.concurrency import call
from crewrt.concurrency.deadline import MoveOnAfter
from crewrt.errors import describe
from crewrt.events import BaseEvent, EventBus, Listener, event_bus
from crewrt.run.run import CLEANUP_SECONDS, Origin, Run


def hearers(run: Run) -> Iterator[Run]:
    """The run, and each above it whose listeners and stream it can reach."""
    for each in run.lineage():
        yield each
        if each.isolated:
            return


def listeners_for(run: Run, kind: type[BaseEvent], *, by_name: bool = False) -> list[Listener]:
    """The listeners for `kind`; with `by_name`, only those that asked for exactly that."""
    if not _may_be_heard(run):
        return []
    sources = {id(source): source for each in hearers(run) for source in each.listeners}
    found: list[Listener] = []
    for source in (event_bus, *sources.values()):
        if isinstance(source, EventBus):
            for wanted, listener in source.handlers:
                if wanted is kind or (issubclass(kind, wanted) and not by_name):
                    found.append(listener)
        elif not by_name:
            found.append(source)
    return found


async def emit(run: Run, kind: type[BaseEvent], origin: Origin | None = None, **fields: Any) -> None:
    """Deliver an event, after those before it. One that nobody hears is never built."""
    if not _may_be_heard(run) or not (listeners := listeners_for(run, kind)):
        return
    if origin and origin.task_id is not None:
        fields.update(task=origin.task, task_id=origin.task_id, task_index=origin.task_index)
        fields.update(task_name=origin.task_name)
    if origin and origin.agent_role is not None:
        fields.update(agent=origin.agent, agent_role=origin.agent_role)
    if run.caller:
        fields.update(depth=sum(1 for _ in run.lineage()) - 1, child_id=run.child_id)
    event = kind(run_id=run.id, timestamp=datetime.now(UTC), **fields)
    *_, top = hearers(run)
    if top.gate:
        await top.gate(event)
    async with top.state_of(_delivery_lock):
        await run.flush_if_able()
        for listener in listeners:
            try:
                await call(listener, run.source.event_source, event)
            except Exception:
                log.logger().exception("A listener raised", event_type=kind.type, run_id=run.id, task=event.task_id)


async def emit_anyway(run: Run, kind: type[BaseEvent], origin: Origin | None = None, **fields: Any) -> None:
    """`emit`, even in a run that has been cancelled."""
    if _may_be_heard(run):
        with MoveOnAfter(CLEANUP_SECONDS, shield=True):
            await emit(run, kind, origin, **fields)


async def emit_failure(
    run: Run, kind: type[BaseEvent], error: BaseException, origin: Origin | None = None, **fields: Any
) -> None:
    """Say that something failed, even if that was by cancellation."""
    await emit_anyway(run, kind, origin, error=describe(error), exception=error, **fields)


def _may_be_heard(run: Run) -> bool:
    return bool(run.listeners or event_bus.handlers or run.caller)


def _delivery_lock(_: Run) -> anyio.Lock:
    return anyio.Lock(fast_acquire=True)
