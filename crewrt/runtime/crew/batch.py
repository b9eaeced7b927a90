"""One crew over many inputs, each its own run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from crewrt.concurrency import call, in_thread, join
from crewrt.definitions.latest import View
from crewrt.definitions.options import Budget
from crewrt.definitions.placeholders import PLACEHOLDER
from crewrt.definitions.runnable import Runnable
from crewrt.errors import BatchError, BudgetExceededError, InputError
from crewrt.journal.entries import Charge
from crewrt.journal.places import ChildPlace, digest
from crewrt.journal.spending import total_cost, total_usage
from crewrt.outputs import CrewOutput
from crewrt.run.budget import Meter, start_meter
from crewrt.run.children import Children
from crewrt.run.options import RunOptions, check_name
from crewrt.run.run import Phase, Run, Sink, UserCall, calling, new_id, running
from crewrt.runtime.crew.arguments import Arguments, Begun
from crewrt.runtime.crew.batch_record import EarlierRow, changed_error, find_change, read_batch
from crewrt.runtime.crew.batch_rows import PlannedRow, Row, plan_rows
from crewrt.runtime.task.output_file import reserve, resolve
from crewrt.store import Store, open_store
from crewrt.text import as_text

OnResult = Callable[[int, CrewOutput | Exception], Any]


def as_rows(given: Iterable[Row]) -> list[Row]:
    if isinstance(given, Mapping | str):
        raise InputError("A batch takes a list of inputs, one dict for each run. For one run, call kickoff.")
    return list(given)


def reserve_files(crew: Runnable, rows: Sequence[PlannedRow]) -> dict[str, str]:
    """Refuse rows that would write one file. Paths that wait on a callback's inputs are checked as rows start."""
    taken: dict[str, str] = {}
    for task in crew.task_list:
        if not task.output_file:
            continue
        names = PLACEHOLDER.findall(task.output_file)
        for row in rows:
            given = row.inputs or {}
            try:
                path = resolve(task, {name: as_text(given[name]) for name in names if name in given})
            except InputError:
                continue  # a callback may yet supply the value; if not, that row fails by itself
            reserve(taken, path, row.run_id)
    return taken


async def batch_error(
    batch_id: str, results: Sequence[CrewOutput | Exception], charges: Sequence[Charge], verb: str
) -> BatchError:
    """For a batch with unfinished rows. It says to `verb` the batch again."""
    failed = [(index, result) for index, result in enumerate(results) if isinstance(result, Exception)]
    index, first = failed[0]
    error = BatchError(
        f"{len(failed)} of {len(results)} rows did not finish, first row {index}: {first}\n"
        f"The error's .results has every row's outcome. {verb} the batch again with batch_id={batch_id!r} "
        "to do only what is missing.",
        batch_id,
        results,
    )
    error.token_usage, error.cost = total_usage(charges), await in_thread(total_cost, charges)
    error.__cause__ = first
    return error


class Batch:
    """Building one makes it the caller's latest run, with the rows' usage added up and the last row's outputs.

    Inside a step of another run, the rows of a batch with no id of the user's are that step's children.
    """

    def __init__(
        self,
        crew: Runnable,
        begin: Callable[[Run, Arguments], Begun],
        options: RunOptions,
        max_concurrency: int,
        batch_id: str | None,
        on_result: OnResult | None,
    ) -> None:
        self.crew, self.begin, self.options = crew, begin, options
        if not isinstance(max_concurrency, int) or max_concurrency < 1:
            raise InputError(f"max_concurrency must be 1 or more, not {max_concurrency!r}.")
        self.width, self.on_result = max_concurrency, on_result
        self.id, self._is_named = str(batch_id or new_id()), bool(batch_id)
        check_name("batch_id", self.id)
        self._step = calling.get()
        if self._step and self._step.phase is Phase.OPEN and (batch_id is None or batch_id in self._step.counts):
            self._step.counts[self.id] = 1  # so that this id, given back to finish the batch, means the same children
        else:
            self._step = None
        self._charges: list[Charge] = []
        self._files: dict[str, str] = {}
        self._view = View(crew.tracker, [task.tracker for task in crew.task_list])
        self._view.values[crew.tracker] = self._charges

    async def run(self, rows: list[Row], budget: Budget | None, sink: Sink | None = None) -> list[CrewOutput]:
        """Find what earlier tries did, and do the rest."""
        outer, scope = running.get(), self.options.get("memory_scope")
        if outer and scope is None:
            scope = outer.scope
        earlier: list[EarlierRow] = []
        if self._is_named and not self._step:
            earlier = await read_batch(self._store(), self.id, self.crew, scope)
            await self._check_crew(earlier)
        planned = await in_thread(partial(plan_rows, self.crew, self.id, rows, earlier, scope=scope))
        files = await in_thread(reserve_files, self.crew, planned)
        meter = None
        if budget:
            spent = _spent_in(self._step) if self._step else [charge for row in earlier for charge in row.charges]
            meter = await start_meter(budget, spent)
        return await self.run_planned(planned, files, meter, sink)

    async def run_planned(
        self, rows: Sequence[PlannedRow], files: dict[str, str], meter: Meter | None, sink: Sink | None = None
    ) -> list[CrewOutput]:
        """Every row's output. `files` is from `reserve_files`, and `meter` counts the whole batch."""
        self._files = files
        self._store().expect_batch(self.id)
        results: dict[int, CrewOutput | Exception] = {}
        waiting = iter(enumerate(rows))

        async def take_rows() -> None:
            for index, row in waiting:
                results[index] = await self._run_row(row, meter, sink, is_last=index == len(rows) - 1)
                if self.on_result:
                    await call(self.on_result, index, results[index])

        if rows:
            await join([take_rows] * min(self.width, len(rows)))
        self._view.finished, self._view.followed = True, False  # its own rows did not replace it
        if self._step and self._step.phase is Phase.OPEN:
            self._step.run.state_of(Children).end_step(self._step.place, failed=False)
        ordered = [results[index] for index in range(len(rows))]
        outputs = [result for result in ordered if not isinstance(result, Exception)]
        if len(outputs) < len(rows):
            raise await batch_error(self.id, ordered, self._charges, "Run")
        return outputs

    def _store(self) -> Store:
        outer, setting = running.get(), self.options.get("store")
        return outer.store if outer and not setting else open_store(setting)

    async def _check_crew(self, earlier: list[EarlierRow]) -> None:
        """Stop an edited crew before any row starts. One row is enough, as each is checked again in its turn."""
        if calling.get() or self.options.get("keep_outputs"):  # in a step, the check would count as a child
            return
        finished = [row.run_id for row in earlier if row.completed]
        if change := await find_change(self.crew, self.options, finished[-1:]):
            raise changed_error(self.id, change)

    async def _run_row(self, row: PlannedRow, meter: Meter | None, sink: Sink | None, *, is_last: bool) -> Any:
        """The row's result, or its error."""
        if meter and _is_spent(meter) and not (row.completed or self._step):
            self._charges += row.earlier.charges if row.earlier else ()
            return _over_budget(meter, row.run_id)
        options: RunOptions = self.options if self._step else {**self.options, "run_id": row.run_id}
        run = Run(self.crew, options)
        run.batch, run.batch_meter = self.id, meter
        if self._step:  # its id is new at each resumption of the run around it
            run.batch = digest(self._step.run.own_id, self._step.place)
        arguments = Arguments(row.inputs)
        arguments.batch_row = (row.run_id, self._files)
        arguments.is_paired = row.earlier is not None and row.earlier.begun
        view, start = self.begin(run, arguments)
        try:
            return await start(sink)
        except BudgetExceededError as error:
            return _over_budget(meter, run.id) if meter and meter.has_refused else error
        except Exception as error:
            return error
        finally:
            self._charges += run.charges
            self._view.scope = run.scope
            if is_last:
                self._view.values.update({**view.values, self.crew.tracker: self._charges})


def _spent_in(step: UserCall) -> list[Charge]:
    """What the runs that a step started have spent so far."""
    tree = step.run.journal.tree
    links = step.run.state_of(Children).links(step.place)
    trees = [tree.children.get(ChildPlace(link.home or place)) for place, link in links.items()]
    return [charge for child in trees if child for _, charge in child.charges()]


def _is_spent(meter: Meter) -> bool:
    try:
        meter.check()
    except BudgetExceededError:
        return True
    return False


def _over_budget(meter: Meter, run_id: str) -> BudgetExceededError:
    limits = meter.budget.model_dump(exclude_none=True)
    spent = ", ".join(f"{unit}={limit:g} (spent: {meter.spent[unit]:g})" for unit, limit in limits.items())
    error = BudgetExceededError(
        f"The batch cannot go on within its total budget of {spent}. Raise that and run the batch again."
    )
    error.run_id, error.is_total = run_id, True
    return error
