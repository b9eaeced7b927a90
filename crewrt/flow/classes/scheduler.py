"""Running a flow's methods: past those that the record has, and then each as its condition is met."""

import heapq
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup

from crewrt.concurrency import Exit
from crewrt.errors import LoopLimitError, RunPaused
from crewrt.flow.classes.authorship import Authorship
from crewrt.flow.classes.firing import Firing, Invocation
from crewrt.flow.classes.instance import classes_of, core_of
from crewrt.flow.classes.method_call import MethodCall
from crewrt.run.late import GRACE_SECONDS
from crewrt.run.run import Run


class Scheduler:
    def __init__(self, run: Run, flow: Any) -> None:
        self.run, self.flow, self.core, self.classes = run, flow, core_of(flow), classes_of(flow)
        self.firing = Firing(run.name, self.core.blueprint.methods)
        self.done: list[MethodCall] = []
        self.ready = [self._call_of(invocation, None) for invocation in self.firing.begin()]
        self.unfinished: dict[MethodCall, anyio.CancelScope] = {}
        """Those that have started in this kickoff."""
        self._sources: dict[Invocation, MethodCall] = {}
        self._failures: list[BaseException] = []
        self._pauses: list[RunPaused] = []

    def replay(self) -> None:
        """Go past the recorded calls, in the order in which they finished."""
        waiting: list[tuple[int, MethodCall]] = []
        started, self.ready = self.ready, []
        while True:
            for method in started:
                if entry := method.finished:
                    heapq.heappush(waiting, (entry.sequence, method))
                else:
                    self.ready.append(method)
            if not waiting:
                return
            started = self._finish(heapq.heappop(waiting)[1])

    async def work(
        self, authorship: Authorship, payload: object, after: Callable[[MethodCall], Awaitable[None]]
    ) -> Any:
        """The result of the method that finishes last. `after` is awaited as each does."""
        self._authorship, self._payload, self._after = authorship, payload, after
        for method in self.done:
            await method.announce(restored=True)
        async with anyio.create_task_group() as group:
            self._start(group, self.ready)
        if self._failures:
            for other in self._failures[1:]:
                self._failures[0].add_note(f"At the same time: {type(other).__name__}: {other}")
            raise self._failures[0]
        if self._pauses:
            raise RunPaused([question for pause in self._pauses for question in pause.questions])
        result = self.done[-1].result()
        self.firing.check_end(self.done[-1].invocation, result)
        return result

    def _call_of(self, invocation: Invocation, source: MethodCall | None) -> MethodCall:
        return MethodCall(self.run, self.flow, self.classes, invocation, source)

    def _finish(self, method: MethodCall) -> list[MethodCall]:
        """The calls that follow it."""
        entry = method.finished
        assert entry is not None
        self.done.append(method)
        self._sources[method.invocation] = method
        self.core.outputs.append(method.result)
        if method.wiring.feedback:
            self.core.feedback.append(method.result())
        following = self.firing.finish(method.invocation, entry.label)
        return [self._call_of(each, self._sources[each.source] if each.source else None) for each in following]

    def _start(self, group: TaskGroup, methods: list[MethodCall]) -> None:
        if self._failures:
            return
        self.unfinished.update({method: anyio.CancelScope() for method in methods})
        for method in methods:
            group.start_soon(self._attend, group, method, len(self.unfinished) > 1)

    async def _attend(self, group: TaskGroup, method: MethodCall, has_company: bool) -> None:
        """A pause or a failure lets the other methods finish, since they may have acted."""
        try:
            with self.unfinished[method]:
                self._check_limit(method)
                await method.make(self._authorship, self._payload, has_company=has_company)
                following = self._finish(method)
                try:
                    await self._after(method)
                    await method.announce(restored=False)
                    await self.run.flush()
                finally:
                    del self.unfinished[method]
                self._start(group, following)
        except RunPaused as pause:
            self._pauses.append(pause)
        except BaseException as error:
            if not isinstance(error, Exception | Exit) and anyio.current_effective_deadline() < 0:
                raise
            self._failures.append(error)
            for other, scope in self.unfinished.items():
                if not other.runs_in_thread:  # a thread would outlive the run
                    scope.deadline = min(scope.deadline, anyio.current_time() + GRACE_SECONDS)

    def _check_limit(self, method: MethodCall) -> None:
        limit = self.flow.max_method_calls
        if method.invocation.number >= limit:
            raise LoopLimitError(
                f"{self.run.name}.{method.name} has been called {limit} times, so the flow may be in a loop with no "
                "end. If it is not, raise max_method_calls and resume the run."
            )
