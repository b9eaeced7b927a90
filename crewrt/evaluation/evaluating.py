"""An evaluation from end to end."""

from contextlib import nullcontext
from functools import partial
from itertools import count
from typing import Any, Unpack

import anyio
from pydantic_core import to_jsonable_python

from crewrt.concurrency import call, in_thread, owned, run_sync
from crewrt.evaluation import baselines
from crewrt.evaluation.cases import Source
from crewrt.evaluation.judge import Judge
from crewrt.evaluation.options import EvaluationOptions, Progress
from crewrt.evaluation.plan import Plan, make_plan
from crewrt.evaluation.results import CaseResult, CaseRun, Evaluation
from crewrt.evaluation.running import CaseRuns
from crewrt.evaluation.versions import Version, surroundings
from crewrt.figures import counted
from crewrt.isolation import isolated, strays_isolated
from crewrt.journal.places import digest
from crewrt.journal.spending import total_cost
from crewrt.run.budget import Meter, start_meter
from crewrt.run.options import check_options
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.tools.spec import wire_name


async def aevaluate(target: Any, cases: Source, **options: Unpack[EvaluationOptions]) -> Evaluation:
    """Run a crew or a flow on each case, and check its answers. Runs that an earlier call made are used again.

    result = await aevaluate(crew, [{"country": "France", "expected": "Paris"}], repeat=3)

    Args:
        target: A `Crew`, a `@flow` function, or a `Flow`.
        cases: A CSV, Excel or JSON Lines file, a folder of documents, or a dict for each case.
        options: `model`, `repeat`, `baseline`, `checks`, `criteria`, `allow`, `stand_ins` and the others that
            `EvaluationOptions` describes.
    """
    check_options("evaluate", options, EvaluationOptions.__optional_keys__, "target", "cases")
    return await run_evaluation(target, () if cases is None else cases, options)


def evaluate(target: Any, cases: Source, **options: Unpack[EvaluationOptions]) -> Evaluation:
    """The blocking form of `aevaluate`. After Ctrl-C, calling it again goes on from there."""
    return run_sync(partial(aevaluate, target, cases, **options))


async def run_evaluation(
    target: object, cases: Source | None, options: EvaluationOptions, *, owns_process: bool = False
) -> Evaluation:
    """With no `cases`, a judge scores each task. If it `owns_process`, every thread is a part of some case."""

    async def work() -> Evaluation:
        with isolated(None):
            plan = await make_plan(target, cases, options)
            try:
                return await _evaluate(plan, owns_process)
            finally:
                with anyio.CancelScope(shield=True):
                    await in_thread(plan.settle)

    return await owned(work)


async def _evaluate(plan: Plan, owns_process: bool) -> Evaluation:
    options, attached = plan.options, await in_thread(lambda: list(plan.attached_files()))
    project, fresh = plan.fingerprint.reach.ownership.project, options.get("fresh", False)
    versions = [
        await Version.open(plan.store, plan.key_for(*model), project, attached, fresh=fresh) for model in plan.models
    ]
    baseline = None
    if (given := options.get("baseline")) is not None:
        current = [version.batch_id for version in versions]
        baseline = await baselines.find_baseline(given, plan.store, plan.target.identity, current)
        baseline.check_shares(case.key for case in plan.cases)
    budget = options.get("budget")
    meter = await start_meter(budget, []) if budget else None
    done, total = count(1), len(plan.cases) * options.get("repeat", 1) * len(plan.models)

    async def on_checked(run: CaseRun) -> None:
        if listener := options.get("on_progress"):
            await call(listener, Progress(next(done), total, run))

    evaluations: list[Evaluation] = []
    for (model, _), version in zip(plan.models, versions, strict=True):
        runs = CaseRuns(plan, model, version, _judge_for(plan, meter), meter, on_checked)
        evaluation = await _evaluate_model(runs, owns_process)
        await baselines.keep(evaluation)
        if baseline:
            evaluation.comparison = await in_thread(baselines.compare, baseline, evaluation)
        baseline = baseline or baselines.Baseline.of(evaluation)
        evaluations.append(evaluation)
    last = evaluations.pop()
    last.others = evaluations
    return last


def _judge_for(plan: Plan, meter: Meter | None) -> Judge | None:
    if plan.judge is None:
        return None
    llm, fingerprint = plan.judge
    key = digest(fingerprint.digest, surroundings(has_model=True))
    return Judge(llm, key, plan.store, plan.options.get("memory_scope"), meter)


async def _evaluate_model(runs: CaseRuns, owns_process: bool) -> Evaluation:
    try:
        with strays_isolated(runs.trial(runs.version.batch_id)) if owns_process else nullcontext():
            checked = await runs.run()
    finally:
        with anyio.CancelScope(shield=True):
            await runs.version.keep_current(now=True)
    return await in_thread(_assemble, runs, checked)


def _assemble(runs: CaseRuns, checked: list[list[CaseRun]]) -> Evaluation:
    plan, cases = runs.plan, []
    for case, its_runs in zip(plan.cases, checked, strict=True):
        checks = to_jsonable_python(case.checks.as_columns(), fallback=str)
        if plan.functions:
            checks["functions"] = [function.name for function in plan.functions]
        cases.append(CaseResult(case.name, case.line, case.key, PlainInputs(case.inputs).data or {}, checks, its_runs))
    verdicts = runs.judge.charges.values() if runs.judge else ()
    return Evaluation(
        id="",
        target=plan.target.identity,
        model=runs.model.model if runs.model else None,
        version=runs.version.batch_id,
        cases=cases,
        judge_cost=total_cost(charge for charges in verdicts for charge in charges),
        notes=[*plan.notes, *_notes(runs, cases)],
        store=plan.store,
    )


def _notes(runs: CaseRuns, cases: list[CaseResult]) -> list[str]:
    """On what the pass rate may hide."""
    plan, notes = runs.plan, []
    if not plan.scores_tasks and (unchecked := [case for case in cases if not case.checks]):
        notes.append(
            f"Note: there is no check for {counted(len(unchecked), 'case')}, first on line {unchecked[0].line}. "
            "Such a case passes if its run finishes."
        )
    if standing := sum(run.reused and run.answer is None for case in cases for run in case.runs):
        notes.append(
            f"Note: {counted(standing, 'run')} had failed or paused in an earlier evaluation, and that stands. "
            "To make every run again, add --fresh, or fresh=True."
        )
    if doubtful := plan.screen.doubtful:
        notes.append(
            f"Note: this code really runs in each case, and crewrt cannot tell whether it acts: {', '.join(doubtful)}. "
            "Give each a stand-in, or allow it."
        )
    known = set(map(wire_name, runs.offered)).union(plan.screen.seen)
    forbidden = dict.fromkeys(name for case in plan.cases for name in case.checks.must_not_call)
    if unknown := [name for name in forbidden if wire_name(name) not in known]:
        notes.append(f"Note: must_not_call names {', '.join(unknown)}, which no run had as a tool or a step.")
    return notes
