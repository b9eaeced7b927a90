"""`run --batch`: one run for each row of a file that is not finished yet."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from crewrt.cli.attending import ask_under, resumer_for, silence
from crewrt.cli.batch_plan import RESTART, Choices, Version, find_earlier, version_of
from crewrt.cli.exits import Exit, code_of, describe, report
from crewrt.cli.ledger import Result
from crewrt.cli.ledger_pruning import note_ledger
from crewrt.cli.results import Results
from crewrt.cli.shell import Shell
from crewrt.cli.streams import is_live, say, write_json
from crewrt.concurrency import owned, run_sync
from crewrt.definitions.options import Budget
from crewrt.errors import BatchError, BudgetExceededError, CrewChangedError, DefinitionError, RunPaused, StoreError
from crewrt.figures import brief, counted, dollars, duration
from crewrt.journal.entries import Charge
from crewrt.journal.spending import add_costs, total_cost, total_usage
from crewrt.kickoffs import run_options
from crewrt.outputs import CrewOutput
from crewrt.project import Loaded
from crewrt.rows.reading import Row, read_rows
from crewrt.rows.wanted import Wanted
from crewrt.run.budget import start_meter
from crewrt.run.options import SharedOptions
from crewrt.runs.describing import result_data
from crewrt.runtime.crew.batch import Batch, OnResult, reserve_files
from crewrt.runtime.crew.batch_record import EarlierRow, read_batch
from crewrt.runtime.crew.batch_rows import PlannedRow, plan_rows

if TYPE_CHECKING:
    from crewrt.targets import Target

_LISTED = 20  # unfinished rows that get a line of their own
_REPORT_SECONDS = 5


class Work(NamedTuple):
    """The rows that have no result, and what came before them."""

    batch_id: str
    rows: list[PlannedRow]
    files: dict[str, str]
    earlier: list[EarlierRow]
    unstored: list[Result]
    """The results whose runs the store no longer has."""
    on_result: OnResult


def rows_for(
    loaded: Loaded,
    shared: Mapping[str, Any],
    typed: Mapping[str, str],
    source: Path,
    out: Path | None,
    encoding: str | None = None,
) -> tuple[list[Row], set[str]]:
    """The rows, with the `shared` inputs under their own; and the inputs that neither they nor the command give."""
    wanted = Wanted.of(loaded.crew, shared)
    rows = read_rows(source, wanted, say, out, encoding)
    defaults = set(shared).difference(map(wanted.spell, typed), *(row.values for row in rows))
    return [Row(line, {**shared, **wanted.convert(values)}) for line, values in rows], defaults


def work_here(crew: Target, concurrency: int, budget: Budget | None, options: SharedOptions, work: Work) -> None:
    batch = Batch(crew, crew._begin, run_options(crew, options), concurrency, work.batch_id, work.on_result)

    async def run() -> None:
        meter = None
        if budget:
            meter = await start_meter(budget, [charge for row in work.earlier for charge in row.charges])
            for result in work.unstored:
                spending = _Spending.of_result(result)
                meter.spent["tokens"] += spending.tokens
                meter.spent["usd"] += spending.cost or 0
                meter.spent["requests"] += result.get("token_usage", {}).get("successful_requests", 0)
        await batch.run_planned(work.rows, work.files, meter)

    run_sync(partial(owned, run))


def run_batch(
    loaded: Loaded,
    rows: list[Row],
    out: Path,
    start: Callable[[Work], object],
    summary: TextIO | None,
    quiet: bool,
    shell: Shell,
    choices: Choices,
) -> Exit:
    """Give `start` the rows that are not finished. `summary`, if given, gets the counts as JSON."""
    crew = loaded.crew
    if quiet or is_live():
        silence(crew)
    results, version = Results(out, crew.identity, len(rows)), version_of(crew)
    earlier = run_sync(partial(find_earlier, crew, results, choices, version))
    inputs = [row.values for row in rows]
    plan = partial(plan_rows, crew, rows=inputs, earlier=earlier, defaults=choices.defaults, restart=RESTART)
    planned = plan(batch_id := results.batch_id)
    files = reserve_files(crew, planned)
    results.open()
    run_sync(partial(note_ledger, crew.run_store, out))
    if results.batch_id != batch_id:  # the same command began elsewhere at the same moment
        planned = plan(results.batch_id)
        files = reserve_files(crew, planned)
    lines = {row.run_id: source.line for row, source in zip(planned, rows, strict=True)}
    missing = [row for row in planned if row.run_id not in results.done]
    unstored = [results.done[row.run_id] for row in earlier if not row.is_stored]
    tally = _Tally(loaded, missing, lines, results, version, quiet, shell)
    try:
        with results.kept_current(lines), tally.shown(), suppress(BatchError):
            if missing:
                start(Work(results.batch_id, missing, files, earlier, unstored, tally.note))
        code = min(tally.unfinished, default=Exit.OK)
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        code = report(error)
    tally.count_unfinished_work()
    counts = {"paused": tally.unfinished[Exit.PAUSED]}
    counts["failed"] = tally.unfinished.total() - counts["paused"]
    if code or not quiet:
        others = "".join(f", {number:,} {state}" for state, number in counts.items() if number)
        before = f" ({tally.earlier:,} from before)" if tally.earlier else ""
        say(f"{tally.done:,} of {counted(len(rows), 'row')} done in {out}{before}{others}. This took {tally.spent()}.")
    if code:
        say(f"To do only the missing rows:\n  {shell.again(without='--fresh')}")
    if summary:
        totals = {"total_tokens": tally.spending.tokens, "cost": tally.spending.cost}
        write_json({"rows": len(rows), "completed": tally.done, **counts, **totals}, summary)
    return code


@dataclass(frozen=True, slots=True)
class _Spending:
    tokens: int = 0
    cost: float | None = 0.0

    @classmethod
    def of_result(cls, result: Result) -> _Spending:
        return cls(result.get("token_usage", {}).get("total_tokens", 0), result.get("cost"))

    @classmethod
    def of_charges(cls, charges: Sequence[Charge]) -> _Spending:
        return cls(total_usage(charges).total_tokens, total_cost(charges))

    def __add__(self, other: _Spending) -> _Spending:
        return _Spending(self.tokens + other.tokens, add_costs([self.cost, other.cost]))

    def __str__(self) -> str:
        return f"{counted(self.tokens, 'token')}, {dollars(self.cost)}"


class _Tally:
    def __init__(
        self,
        loaded: Loaded,
        rows: list[PlannedRow],
        lines: Mapping[str, int],
        results: Results,
        version: Version,
        quiet: bool,
        shell: Shell,
    ) -> None:
        self.loaded, self.results, self.version, self.quiet = loaded, results, version, quiet
        self.rows, self.lines, self.total = rows, lines, len(lines)
        self.resumer = resumer_for(shell, loaded)
        self.missing = {row.run_id for row in rows}
        self.done = self.earlier = self.total - len(rows)
        self.unfinished: Counter[Exit] = Counter()
        self.spending = _Spending()
        self._is_over_budget = False
        self._began = self._reported = time.monotonic()
        self._lock = threading.Lock()

    def note(self, index: int, outcome: CrewOutput | Exception) -> None:
        row = self.rows[index]
        none_yet = self.done == self.earlier
        if isinstance(outcome, DefinitionError) and not isinstance(outcome, CrewChangedError) and none_yet:
            raise outcome  # such as a missing key, over which every other row would fail too
        with self._lock:
            if isinstance(outcome, Exception):
                return self._note_unfinished(self.lines[row.run_id], row.run_id, outcome)
            result = {"inputs": row.inputs, **result_data(outcome, "tasks_output"), "version": self.version}
            result["at"] = row.earlier.created if row.earlier else round(time.time())
            if row.values.files:
                result["files"] = row.values.files
            self.results.add(self.lines[row.run_id], result)
            self.missing.discard(row.run_id)
            self.done += 1
            self.spending += _Spending.of_result(result)
            if not (self.quiet or is_live()) and time.monotonic() > self._reported + _REPORT_SECONDS:
                self._reported = time.monotonic()
                say(f"{self.done:,}/{self.total:,} rows, {self.spent()}")

    def count_unfinished_work(self) -> None:
        """Add what the rows with no result have spent. The store has that, whoever ran them and however they ended."""
        if not self.missing:
            return
        crew = self.loaded.crew
        try:
            stored = run_sync(partial(read_batch, crew.run_store, self.results.batch_id, crew, None))
        except StoreError:
            say("Note: the store cannot be read, so the totals leave out the unfinished rows.")
            return
        charges = [charge for row in stored if row.run_id in self.missing for charge in row.charges]
        self.spending += _Spending.of_charges(charges)

    def _note_unfinished(self, line: int, run_id: str, error: Exception) -> None:
        self.unfinished[Exit.PAUSED if code_of(error) is Exit.PAUSED else Exit.FAILED] += 1
        if isinstance(error, BudgetExceededError) and error.is_total:
            if not self._is_over_budget:  # it stops every row that is left
                say(describe(error))
            self._is_over_budget = True
        elif self.unfinished.total() > _LISTED:
            if self.unfinished.total() == _LISTED + 1:
                say("More rows did not finish. `crewrt runs` lists them all.")
        elif isinstance(error, RunPaused):
            resume = self.resumer(run_id) or "its store is 'memory', so it cannot be answered later"
            say(f"The row on line {line} is waiting for an answer: {resume}")
        else:
            say(f"The row on line {line} failed, as run {run_id}: {brief(describe(error), 400)}")

    def spent(self) -> str:
        return f"{duration(time.monotonic() - self._began)}, {self.spending}"

    @contextmanager
    def shown(self) -> Iterator[None]:
        """A progress bar, on a terminal."""
        if self.quiet or not is_live():
            yield
            return
        from rich.console import Group
        from rich.progress_bar import ProgressBar

        from crewrt.cli.footer import Footer, plain

        def draw(_: object) -> Group:
            over = self.done + self.unfinished.total()
            facts = f"{self.done:,}/{self.total:,} rows"
            facts += f", {self.unfinished.total():,} unfinished" if self.unfinished else ""
            if over > self.earlier:
                pace = (time.monotonic() - self._began) / (over - self.earlier)
                facts += f", about {duration(pace * (self.total - over))} to go"
            return Group(ProgressBar(self.total, over), plain(f"\n{facts} · {self.spent()}", "dim"))

        with Footer(draw) as footer:
            ask_under(footer, self.loaded.crew)
            yield
