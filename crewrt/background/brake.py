"""Stopping a run between its calls, so that whoever takes it up next repeats none."""

import anyio

from crewrt import events
from crewrt.journal import places
from crewrt.journal.entries import ModelReply, State
from crewrt.journal.reader import Tree
from crewrt.run.run import running

Start = events.LLMCallStartedEvent | events.ToolUsageStartedEvent | events.MethodExecutionStartedEvent
Failure = events.LLMCallFailedEvent | events.ToolUsageErrorEvent | events.MethodExecutionFailedEvent

_POLL_SECONDS = 0.02


class Brake:
    """For one kickoff, which runs in `scope`, has `bus` among its listeners and `gate` as its gate."""

    def __init__(self) -> None:
        self.scope = anyio.CancelScope()
        self.bus = events.EventBus()
        self._is_on = False
        self._calls: dict[str, tuple[Tree, str]] = {}
        """Where each call that has started is recorded, by its run's id and its own."""
        for kind in Start.__args__:
            self.bus.on(kind)(self._started)
        for kind in Failure.__args__:
            self.bus.on(kind)(self._failed)

    def apply(self, grace: float) -> None:
        """Let no call start, and give those in flight `grace` seconds, since they are paid for."""
        self._is_on = True
        self.scope.deadline = min(self.scope.deadline, anyio.current_time() + grace)

    async def gate(self, event: events.BaseEvent) -> None:
        if not (self._is_on and isinstance(event, Start)) or self._is_part_of_a_call(event):
            return
        while any(_is_in_flight(*call) for call in self._calls.values()):
            await anyio.sleep(_POLL_SECONDS)
        self.scope.cancel()
        await anyio.sleep_forever()

    async def _started(self, _: object, event: Start) -> None:
        if run := running.get():
            self._calls[event.run_id + event.call_id] = run.journal.tree, event.call_id.removeprefix(run.journal.prefix)

    async def _failed(self, _: object, event: Failure) -> None:
        self._calls.pop(event.run_id + event.call_id, None)

    def _is_part_of_a_call(self, event: Start) -> bool:
        """Whether a tool, step, method or callback that is at work needs this in order to finish."""
        run = running.get()
        assert run is not None
        paths = [run.id + event.call_id]
        for child in run.lineage():
            if child.caller and child.caller.course is None:
                return True
            if child.caller:
                paths.append(child.caller.run.id + child.caller.run.call_id(child.caller.place) + "/")
        acting = [key for key, (tree, place) in self._calls.items() if _is_acting(tree, place)]
        return any(path != key and places.is_within(path, key) for path in paths for key in acting)


def _is_acting(tree: Tree, place: str) -> bool:
    return place in tree.entries and tree.entries[place].state is State.STARTED


def _is_in_flight(tree: Tree, place: str) -> bool:
    entry = tree.entries.get(place)
    return entry is None or (not isinstance(entry, ModelReply) and entry.state is State.STARTED)
