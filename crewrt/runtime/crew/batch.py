"""One crew over many inputs, each its own run."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from crewrt.concurrency import call, in_thread, join
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.latest import View
from crewrt.definitions.placeholders import PLACEHOLDER
from crewrt.errors import BatchError, InputError
from crewrt.journal.entries import Charge
from crewrt.journal.places import digest
from crewrt.outputs import CrewOutput
from crewrt.run.children import Children
from crewrt.run.options import RunOptions
from crewrt.run.run import Phase, Run, Sink, calling, new_id
from crewrt.runtime.crew.arguments import Arguments
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.runtime.crew.kickoff import kickoff
from crewrt.runtime.state import CrewState
from crewrt.runtime.task.output_file import reserve, resolve
from crewrt.text import as_text

Row = Mapping[str, Any]
OnResult = Callable[[int, CrewOutput | Exception], Any]


def as_rows(given: Iterable[Row]) -> list[Row]:
    if isinstance(given, Mapping | str):
        raise InputError("A batch takes a list of inputs, one dict for each run. For one run, call kickoff.")
    return list(given)


def row_ids(batch_id: str, rows: Iterable[Row | None]) -> list[str]:
    """Each row's run id. It comes from the row's values, so rows can be added, removed or reordered between tries."""
    seen: Counter[str] = Counter()
    ids = []
    for index, row in enumerate(rows):
        plain = PlainInputs(row, f"Row {index}")
        name = digest(sorted((plain.data or {}).items()), plain.objects(), plain.contents())
        seen[name] += 1
        ids.append(f"{batch_id}-{name}" + (f"-{seen[name]}" if seen[name] > 1 else ""))
    return ids


def reserve_files(crew: CrewDefinition, ids: Sequence[str], rows: Sequence[Row]) -> dict[str, str]:
    """Refuse rows that would write one file. Paths that wait on a callback's inputs are checked as rows start."""
    taken: dict[str, str] = {}
    for task in crew.tasks:
        if not task.output_file:
            continue
        names = PLACEHOLDER.findall(task.output_file)
        for run_id, row in zip(ids, rows, strict=True):
            try:
                path = resolve(task, {name: as_text(row[name]) for name in names if name in (row or {})})
            except InputError:
                continue  # a callback may yet supply the value; if not, that row fails by itself
            reserve(taken, path, run_id)
    return taken


def all_or_error(batch_id: str, results: Sequence[CrewOutput | Exception], verb: str) -> list[CrewOutput]:
    """Every row's output. Raises BatchError, which says to `verb` the batch again, if any has none."""
    failed = [(index, result) for index, result in enumerate(results) if isinstance(result, Exception)]
    if not failed:
        return [result for result in results if isinstance(result, CrewOutput)]
    index, first = failed[0]
    raise BatchError(
        f"{len(failed)} of {len(results)} rows did not finish, first row {index}: {first}\n"
        f"The error's .results has every row's outcome. {verb} the batch again with batch_id={batch_id!r} "
        "to do only what is missing.",
        batch_id,
        results,
    ) from first


class Batch:
    """Building one makes it the caller's latest run, with the rows' usage added up and the last row's outputs.

    Inside a step of another run, the rows of a batch with no id of the user's are that step's children.
    """

    def __init__(
        self,
        crew: CrewDefinition,
        rows: Iterable[Row],
        options: RunOptions,
        max_concurrency: int,
        batch_id: str | None,
        on_result: OnResult | None,
    ) -> None:
        self.crew, self.rows, self.options = crew, as_rows(rows), options
        if not isinstance(max_concurrency, int) or max_concurrency < 1:
            raise InputError(f"max_concurrency must be 1 or more, not {max_concurrency!r}.")
        self.width, self.on_result = max_concurrency, on_result
        self.id = batch_id or new_id()
        self._step = calling.get()
        if self._step and self._step.phase is Phase.OPEN and (batch_id is None or batch_id in self._step.counts):
            self._step.counts[self.id] = 1  # so that this id, given back to finish the batch, means the same children
        else:
            self._step = None
        self._charges: list[Charge] = []
        self._view = View(crew.tracker, [task.tracker for task in crew.tasks])
        self._view.values[crew.tracker] = self._charges

    async def run(self, sink: Sink | None = None) -> list[CrewOutput]:
        ids = await in_thread(row_ids, self.id, self.rows)
        files = await in_thread(reserve_files, self.crew, ids, self.rows)
        results: dict[int, CrewOutput | Exception] = {}
        waiting = iter(enumerate(ids))

        async def take_rows() -> None:
            for index, run_id in waiting:
                results[index] = await self._run_row(index, run_id, files, sink)
                if self.on_result:
                    await call(self.on_result, index, results[index])

        if ids:
            await join([take_rows] * min(self.width, len(ids)))
        self._view.finished, self._view.followed = True, False  # its own rows did not replace it
        if self._step and self._step.phase is Phase.OPEN:
            self._step.run.state_of(Children).end_step(self._step.place, failed=False)
        return all_or_error(self.id, [results[index] for index in range(len(ids))], "Run")

    async def _run_row(
        self, index: int, run_id: str, files: dict[str, str], sink: Sink | None
    ) -> CrewOutput | Exception:
        options: RunOptions = self.options if self._step else {**self.options, "run_id": run_id}
        crew, arguments = CrewState(self.crew, Run(self.crew, options)), Arguments(self.rows[index])
        arguments.batch_row = (run_id, files)
        try:
            return await kickoff(crew, arguments, sink)
        except Exception as error:
            return error
        finally:
            self._charges += crew.run.charges
            self._view.scope = crew.run.scope
            if index == len(self.rows) - 1:
                self._view.values.update((task.tracker, crew.view.values[task.tracker]) for task in crew.listed)
