"""One crew over many inputs, each its own run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from crewrt.concurrency import call, in_thread, join, owned
from crewrt.definitions.latest import View
from crewrt.errors import BatchError, InputError
from crewrt.outputs import CrewOutput, StreamChunk
from crewrt.runtime.history import Record
from crewrt.runtime.inputs import Plain
from crewrt.runtime.journal import Data, digest
from crewrt.runtime.kickoff import kickoff
from crewrt.runtime.output_file import reserve, resolve
from crewrt.runtime.placeholders import PLACEHOLDER
from crewrt.runtime.run import Run, new_id
from crewrt.text import as_text

if TYPE_CHECKING:
    from crewrt.crew import Crew


def row_ids(batch_id: str, rows: Iterable[Mapping[str, Any] | None]) -> list[str]:
    """Each row's run id. It comes from the row's values, so rows can be added, removed or reordered between tries."""
    seen: Counter[str] = Counter()
    ids = []
    for index, row in enumerate(rows):
        plain = Plain(row, f"Row {index}")
        name = digest(sorted((plain.data or {}).items()), plain.objects(), plain.contents())
        seen[name] += 1
        ids.append(f"{batch_id}-{name}" + (f"-{seen[name]}" if seen[name] > 1 else ""))
    return ids


class Batch:
    """Building one makes it the caller's latest run, with the rows' usage added up and the last row's outputs."""

    sink: Callable[[list[StreamChunk]], Awaitable[None]] | None = None

    def __init__(
        self,
        crew: Crew,
        rows: Iterable[Mapping[str, Any]],
        max_concurrency: int,
        batch_id: str | None,
        on_result: Callable[[int, CrewOutput | Exception], Any] | None,
        options: Mapping[str, Any],
    ) -> None:
        if isinstance(rows, Mapping | str):
            raise InputError("A batch takes a list of inputs, one dict for each run. For one run, call kickoff.")
        if not isinstance(max_concurrency, int) or max_concurrency < 1:
            raise InputError(f"max_concurrency must be 1 or more, not {max_concurrency!r}.")
        self.crew, self.rows, self.width, self.on_result = crew, list(rows), max_concurrency, on_result
        self.id, self.options = batch_id or new_id(), options
        self._replies: list[Data] = []
        self._view = View(crew.tracker, [task.tracker for task in crew.tasks])
        self._view.values[crew.tracker] = Record(self._replies)

    async def run(self) -> list[CrewOutput]:
        ids = await in_thread(row_ids, self.id, self.rows)
        files = await in_thread(self.reserve_files, ids)
        results: list[Any] = [None] * len(ids)
        waiting = iter(enumerate(ids))

        async def take_rows() -> None:
            for index, run_id in waiting:
                results[index] = await self._run_row(index, run_id, files)
                if self.on_result:
                    await call(self.on_result, index, results[index])

        if ids:
            await join([take_rows] * min(self.width, len(ids)))
        self._view.finished, self._view.followed = True, False  # its own rows did not replace it
        if failed := [(index, result) for index, result in enumerate(results) if isinstance(result, Exception)]:
            index, first = failed[0]
            raise BatchError(
                f"{len(failed)} of {len(ids)} rows did not finish, first row {index}: {first}\n"
                f"The error's .results has every row's outcome. Run the batch again with batch_id={self.id!r} "
                "to do only what is missing.",
                self.id,
                results,
            ) from first
        return results

    async def _run_row(self, index: int, run_id: str, files: dict[str, str]) -> CrewOutput | Exception:
        run = Run(self.crew, self.rows[index], run_id=run_id, **self.options)
        run.sink, run.batch_files = self.sink, files
        try:
            return await owned(partial(kickoff, run))
        except Exception as error:
            return error
        finally:
            self._replies += run.replies
            if index == len(self.rows) - 1:
                self._view.values.update((task.tracker, run.view.values[task.tracker]) for task in run.tasks)

    def reserve_files(self, ids: Sequence[str]) -> dict[str, str]:
        """Refuse rows that would write one file. Paths that wait on a callback's inputs are checked as rows start."""
        taken: dict[str, str] = {}
        for task in self.crew.tasks:
            names = PLACEHOLDER.findall(task.output_file or "")
            if not task.output_file:
                continue
            for run_id, row in zip(ids, self.rows, strict=True):
                try:
                    path = resolve(task, {name: as_text(row[name]) for name in names if name in (row or {})})
                except InputError:
                    continue  # a callback may yet supply the value; if not, that row fails by itself
                reserve(taken, path, run_id)
        return taken
