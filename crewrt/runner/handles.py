"""A run that was submitted to a Runner."""

from typing import TypeVar

from crewrt.background.handles import POLL_SECONDS, RunHandle
from crewrt.background.holding import HeldRun
from crewrt.background.served import Served
from crewrt.errors import InputError, RemoteError, RunBusyError
from crewrt.journal.entries import Json
from crewrt.outputs import CrewOutput, Question
from crewrt.run.answers import Answer, from_json, verdict_of
from crewrt.runner.queue import OPEN, Queue, answers_in

T = TypeVar("T")


class BackgroundRun(RunHandle[T]):
    def __init__(self, run_id: str, served: Served, queue: Queue) -> None:
        super().__init__(run_id, served.store, served, queue.live(run_id))
        self._queue, self._check_owns = queue, served.check_owns

    async def aoutput(self) -> CrewOutput:
        stopped = self._live.stopped
        while True:
            rings = stopped.rings
            if await self.astatus() not in OPEN:
                record, tree = await self._read()
                if record.status == "completed":
                    return await self._recorded_output(record, tree, self._live.memory_errors)
                if record.status not in OPEN:  # else it has just been submitted again
                    error = self._recorded_error(record, tree) or RemoteError("No reason is recorded.", "Error")
                    error.run_id = self.run_id
                    raise error
            await stopped.wait(rings, POLL_SECONDS)

    async def aquestions(self) -> list[Question]:
        # In this order, since an answer is recorded before its signal is dropped.
        sent = answers_in(await self._store.signals.of(self.run_id))
        return [question for question in await super().aquestions() if question.id not in sent]

    async def acancel(self) -> None:
        if await self._own_status() not in OPEN:
            return
        signals = await self._store.signals.of(self.run_id)
        try:
            held = await HeldRun.take(self._store, self.run_id)
        except RunBusyError:
            await self._queue.cancel(self.run_id)
            return
        await (held.cancel() if held.record.status in OPEN else held.put_back())
        await self._store.signals.drop(signals)
        self._live.stopped.ring()

    async def _send(self, answers: Json) -> None:
        if (status := await self._own_status()) not in OPEN:
            raise InputError(f"Run {self.run_id!r} has ended ({status}), so it takes no answer. Submit it again first.")
        await self._queue.answer(self.run_id, answers)
        for question, standing in answers_in(await self._store.signals.of(self.run_id)).items():
            if question in answers and _meaning(standing) != _meaning(answers[question]):
                raise InputError(f"Question {question!r} has already been answered otherwise, and that answer stands.")

    async def _own_status(self) -> str:
        """Signals for another crew's run would reach nobody."""
        record, tree = await self._read()
        self._check_owns(record, tree)
        return record.status


def _meaning(data: object) -> tuple[object, object]:
    answer = from_json(data)
    assert answer is not None
    return verdict_of(answer), answer.arguments if isinstance(answer, Answer) else None
