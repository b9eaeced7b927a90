"""One model's runs of the cases, as a batch. Each run is checked as it ends."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from crewrt.concurrency import call, in_thread
from crewrt.errors import BatchError, BudgetExceededError, DefinitionError, InputError, StoreError, describe
from crewrt.evaluation.cases import Case
from crewrt.evaluation.checks import check_answer, check_conduct, check_criteria, score_tasks
from crewrt.evaluation.facts import facts_of, failure_in, has_failed_for_good, trees_of
from crewrt.evaluation.judge import Judge
from crewrt.evaluation.plan import Plan
from crewrt.evaluation.results import CaseRun
from crewrt.evaluation.trial import Trial
from crewrt.evaluation.versions import Version
from crewrt.isolation import isolated
from crewrt.journal.reader import Tree, read
from crewrt.kickoffs import Kickoffs, run_options
from crewrt.llm import BaseLLM
from crewrt.outputs import CrewOutput, Question
from crewrt.run.budget import Meter
from crewrt.run.options import SharedOptions
from crewrt.run.run import Run, Sink
from crewrt.runtime.crew.arguments import Arguments, Begun
from crewrt.runtime.crew.batch import Batch
from crewrt.runtime.crew.batch_record import EarlierRow
from crewrt.runtime.crew.batch_rows import PlannedRow, plan_rows

_LONG_ANSWER = 2000  # characters; searching more would hold up the event loop


class CaseRuns:
    def __init__(
        self,
        plan: Plan,
        model: BaseLLM | None,
        version: Version,
        judge: Judge | None,
        meter: Meter | None,
        on_checked: Callable[[CaseRun], Awaitable[None]],
    ) -> None:
        self.plan, self.model, self.version = plan, model, version
        self.judge, self.meter, self.on_checked = judge, meter, on_checked
        self.offered: set[str] = set()
        """The tools that any run's models were offered."""
        self._cases: dict[str, Case] = {}
        self._checked: dict[str, CaseRun] = {}
        self._started: dict[str, Run] = {}
        self._has_answer = False
        self._priced: set[tuple[str, str]] = set()
        """The models that have been looked up. The first look may load the price list."""

    def trial(self, run_id: str) -> Trial:
        return Trial(run_id, self.model, self.plan.screen, self.plan.store, self.version.files)

    async def run(self) -> list[list[CaseRun]]:
        """Each case's runs. A repeat is one more equal row, so a higher `repeat` keeps the runs that there are."""
        plan, count = self.plan, len(self.plan.cases)
        cases = plan.cases * plan.options.get("repeat", 1)
        rows = await in_thread(plan_rows, plan.target, self.version.batch_id, [case.inputs for case in cases])
        self._cases = {row.run_id: case for row, case in zip(rows, cases, strict=True)}
        await self._run_batch(await self._take_earlier(rows))
        if len(self._checked) < len(rows):
            raise BudgetExceededError(
                f"The evaluation reached its budget with {len(rows) - len(self._checked):,} of {len(rows):,} runs "
                "unfinished, so it has no pass rate. Run it again to go on from there."
            )
        return [[self._checked[row.run_id] for row in rows[index::count]] for index in range(count)]

    async def _take_earlier(self, rows: list[PlannedRow]) -> list[PlannedRow]:
        """Count the failures that stand, and give the other rows. Those that are complete will only be read."""
        stored = {record.id: (record, data) for record, data in await self.plan.store.batch_runs(self.version.batch_id)}
        waiting = []
        for row in rows:
            record, entries = stored.get(row.run_id, (None, []))
            if record and record.status == "completed":
                row.earlier = EarlierRow(row.run_id, row.values, record.created, completed=True)
            elif record and has_failed_for_good(tree := read(entries)):
                await self._check(row.run_id, tree, failure_in(tree) or "", reused=True)
                continue
            waiting.append(row)
        return waiting

    async def _run_batch(self, rows: list[PlannedRow]) -> None:
        plan, given = self.plan, self.plan.options
        # The version has settled that the crew is unchanged.
        shared: SharedOptions = {"store": plan.store, "keep_outputs": True, "deps": given.get("deps")}
        shared["memory_scope"] = given.get("memory_scope")
        width, on_result = given.get("max_concurrency", 8), partial(self._ended, rows)
        batch = Batch(
            plan.target, self._begin, run_options(plan.target, shared), width, self.version.batch_id, on_result
        )
        with suppress(BatchError):
            await batch.run_planned(rows, {}, self.meter)

    def _begin(self, run: Run, arguments: Arguments) -> Begun:
        target = self.plan.target
        assert isinstance(target, Kickoffs)
        self._started[run.id] = run
        run.human_handler, arguments.batch_row = self._answer, None
        view, start = target._begin(run, arguments)

        async def start_isolated(sink: Sink | None) -> Any:
            with isolated(self.trial(run.id)):
                return await start(sink)

        return Begun(view, start_isolated)

    async def _answer(self, question: Question) -> Any:
        """Nobody is asked at the terminal. A call that a crash cut off is one that may be made for every case."""
        if question.kind == "repeat":
            return True
        handler = self.plan.target.human_handler
        return handler and await call(handler, question)

    async def _ended(self, rows: list[PlannedRow], index: int, outcome: CrewOutput | Exception) -> None:
        row = rows[index]
        run = self._started.pop(row.run_id, None)
        if self.plan.screen.refusal:
            raise self.plan.screen.refusal
        if isinstance(outcome, StoreError) or (isinstance(outcome, DefinitionError) and not self._has_answer):
            raise outcome  # such as a missing key, over which every other run would fail too
        if isinstance(outcome, InputError) and self.plan.scores_tasks:
            raise outcome  # `crew.test` gives every run the same inputs
        if isinstance(outcome, BudgetExceededError) and outcome.is_total:
            return
        await self.version.keep_current()
        tree = run.journal.tree if run and hasattr(run, "journal") else Tree()
        if isinstance(outcome, Exception):
            reason = failure_in(tree) or f"It failed with {type(outcome).__name__}: {describe(outcome)}"
            await self._check(row.run_id, tree, reason, reused=False)
            return
        self._has_answer = self._has_answer or not row.completed
        with suppress(BudgetExceededError):  # the judge's, which leaves this run unchecked
            await self._check(row.run_id, tree, outcome, reused=row.completed)

    async def _check(self, run_id: str, tree: Tree, outcome: CrewOutput | str, *, reused: bool) -> None:
        """`outcome` is the run's result, or why it has none."""
        case, trees = self._cases[run_id], await trees_of(tree, self.plan.store)
        models = {(charge.provider, charge.model) for _, charge in tree.charges() if charge.usage}
        if models <= self._priced and (isinstance(outcome, str) or len(outcome.raw) < _LONG_ANSWER):
            run = self._check_record(run_id, trees, outcome, reused)  # a thread would cost more than the work
        else:
            run = await in_thread(self._check_record, run_id, trees, outcome, reused)
            self._priced |= models
        if isinstance(outcome, CrewOutput):
            for function in self.plan.functions:
                run.reasons += await function.reasons(outcome, case)
            if self.judge and self.plan.scores_tasks:
                run.scores, run.reasons = await score_tasks(self.judge, outcome)
            elif self.judge:
                run.reasons += await check_criteria(self.judge, case, outcome)
        self._checked[run_id] = run
        await self.on_checked(run)

    def _check_record(self, run_id: str, trees: list[Tree], outcome: CrewOutput | str, reused: bool) -> CaseRun:
        checks, facts = self._cases[run_id].checks, facts_of(trees)
        self.offered.update(facts.offered, facts.tried)
        if isinstance(outcome, str):
            answer, reasons = None, [outcome]
        else:
            answer, reasons = outcome.raw, [*check_answer(checks, outcome), *check_conduct(checks, facts)]
        return CaseRun(run_id, answer, reasons, facts.cost, facts.tokens, facts.seconds, facts.called, reused)
