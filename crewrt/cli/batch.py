"""`run --batch`: one run for each row of a file that its results file lacks."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from crewrt.cli.attending import ask_under, result_data, resumer_for, silence
from crewrt.cli.exits import Exit, code_of, describe, report
from crewrt.cli.figures import brief, counted, dollars, duration
from crewrt.cli.results import Results
from crewrt.cli.rows import Row, read_rows
from crewrt.cli.shell import Shell
from crewrt.cli.streams import is_live, say, write_json
from crewrt.cli.target import Wanted
from crewrt.errors import BatchError, CrewChangedError, DefinitionError, InputError, RunPaused
from crewrt.journal.spending import add_costs
from crewrt.outputs import CrewOutput
from crewrt.project import Loaded
from crewrt.runtime.crew.batch import row_ids

_LISTED = 20  # unfinished rows that get a line of their own
_REPORT_SECONDS = 5


def rows_for(loaded: Loaded, shared: Mapping[str, Any], source: Path) -> list[Row]:
    """`shared` are inputs for every row, under its own."""
    return [Row(line, {**shared, **values}) for line, values in read_rows(source, Wanted.of(loaded.crew, shared))]


def run_batch(
    loaded: Loaded,
    rows: list[Row],
    out: Path,
    start: Callable[..., Any],
    summary: TextIO | None,
    quiet: bool,
    shell: Shell,
    batch_id: str | None = None,
) -> Exit:
    """Give the rows that `out` lacks to `start`, which is like `kickoff_for_each`.

    `summary`, if given, gets the counts as JSON.
    """
    if quiet or is_live():
        silence(loaded.crew)
    with Results(out, loaded.crew.identity) as results:
        if results.done and batch_id not in (None, results.batch_id):
            raise InputError(f"{out} holds the results of the batch {results.batch_id!r}. Name another --out.")
        results.batch_id = batch_id or results.batch_id
        tally = _Tally(loaded, rows, results, quiet, shell)
        try:
            with tally.shown(), suppress(BatchError):
                start([row.values for _, row in tally.work], batch_id=results.batch_id, on_result=tally.note)
            code = min(tally.unfinished, default=Exit.OK)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            code = report(error)
    counts = {"paused": tally.unfinished[Exit.PAUSED]}
    counts["failed"] = tally.unfinished.total() - counts["paused"]
    if code or not quiet:
        others = "".join(f", {number:,} {state}" for state, number in counts.items() if number)
        earlier = f" ({tally.earlier:,} from before)" if tally.earlier else ""
        say(f"{tally.done:,} of {counted(len(rows), 'row')} done in {out}{earlier}{others}. This took {tally.spent()}.")
    if code:
        say(f"To do only the missing rows:\n  {shell.again()}")
    if summary:
        totals = {"total_tokens": tally.tokens, "cost": tally.cost}
        write_json({"rows": len(rows), "completed": tally.done, **counts, **totals}, summary)
    return code


class _Tally:
    def __init__(self, loaded: Loaded, rows: list[Row], results: Results, quiet: bool, shell: Shell) -> None:
        self.loaded, self.results, self.quiet, self.total = loaded, results, quiet, len(rows)
        self.resumer = resumer_for(shell, loaded)
        ids = row_ids(results.batch_id, [row.values for row in rows])
        self.missing = set(ids) - results.done
        # Identical rows are numbered as they come, so they go in together. The store answers for the finished ones.
        twins = {self._values_id(run_id) for run_id in self.missing}
        self.work = [(run_id, row) for run_id, row in zip(ids, rows, strict=True) if self._values_id(run_id) in twins]
        self.done = self.earlier = len(rows) - len(self.missing)
        self.unfinished: Counter[Exit] = Counter()
        self.tokens = 0
        self.cost: float | None = 0.0
        self._began = self._reported = time.monotonic()
        self._lock = threading.Lock()

    def note(self, index: int, outcome: CrewOutput | Exception) -> None:
        run_id, row = self.work[index]
        if run_id not in self.missing:
            return
        none_yet = self.done == self.earlier
        if isinstance(outcome, DefinitionError) and not isinstance(outcome, CrewChangedError) and none_yet:
            raise outcome  # such as a missing key, over which every other row would fail too
        with self._lock:
            if isinstance(outcome, Exception):
                return self._note_unfinished(row, run_id, outcome)
            result = result_data(outcome, "tasks_output")
            self.results.add(row.line, run_id, {"inputs": row.values, **result})
            self.done += 1
            self.tokens += outcome.token_usage.total_tokens
            self.cost = add_costs([self.cost, result["cost"]])
            if not (self.quiet or is_live()) and time.monotonic() > self._reported + _REPORT_SECONDS:
                self._reported = time.monotonic()
                say(f"{self.done:,}/{self.total:,} rows, {self.spent()}")

    def _note_unfinished(self, row: Row, run_id: str, error: Exception) -> None:
        self.unfinished[Exit.PAUSED if code_of(error) is Exit.PAUSED else Exit.FAILED] += 1
        if self.unfinished.total() > _LISTED:
            if self.unfinished.total() == _LISTED + 1:
                say("More rows did not finish. `crewrt runs` lists them all.")
        elif isinstance(error, RunPaused):
            resume = self.resumer(run_id) or "its store is 'memory', so it cannot be answered later"
            say(f"The row on line {row.line} is waiting for an answer: {resume}")
        else:
            say(f"The row on line {row.line} failed, as run {run_id}: {brief(describe(error), 400)}")

    def _values_id(self, run_id: str) -> str:
        """`row` for `batch-row-2`."""
        return run_id.removeprefix(f"{self.results.batch_id}-").partition("-")[0]

    def spent(self) -> str:
        return f"{duration(time.monotonic() - self._began)}, {counted(self.tokens, 'token')}, {dollars(self.cost)}"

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
