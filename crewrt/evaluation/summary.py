"""An evaluation as text. Whatever came from a case or a model is on one line, with no control characters."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from crewrt.evaluation.results import CaseResult, Change, Comparison, Evaluation
from crewrt.figures import brief, counted, dollars, duration

_LISTED = 10


def summary(evaluation: Evaluation) -> str:
    evaluations = [*evaluation.others, evaluation]
    blocks = ["\n".join(_lines(each, with_failures=not evaluation.others)) for each in evaluations]
    notes = dict.fromkeys(brief(note, 300) for each in evaluations for note in each.notes)
    return "\n\n".join([*blocks, *notes])


def percent(rate: float) -> str:
    """Only all is 100%, and only none is 0%."""
    digits = 0
    while 0 < rate < 1 and round(rate * 100, digits) in (0, 100):
        digits += 1
    return f"{rate:.{digits}%}"


def verdict(comparison: Comparison) -> str:
    p_value = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    if not (comparison.better or comparison.worse):
        return "No case changed."
    if not comparison.significant:
        return f"The difference could be chance ({p_value})."
    return f"It is {'better' if comparison.after > comparison.before else 'worse'}, by more than chance ({p_value})."


def caveats(comparison: Comparison) -> Iterator[str]:
    if comparison.added or comparison.removed:
        yield f"Not compared: {counted(comparison.added, 'new case')}, and {comparison.removed:,} only in the baseline."
    if comparison.rechecked:
        yield f"The checks of {counted(comparison.rechecked, 'case')} have changed since."


def _lines(evaluation: Evaluation, *, with_failures: bool) -> Iterator[str]:
    (low, high), runs = evaluation.interval, evaluation.runs
    yield (
        f"{brief(evaluation.model or evaluation.target)}: {evaluation.passed:,} of {evaluation.total:,} passed, "
        f"{percent(evaluation.pass_rate)} (95% interval {percent(low)} to {percent(high)})"
    )
    facts = [counted(len(evaluation.cases), "case")]
    if len(runs) > len(evaluation.cases):
        facts[0] += f" x {evaluation.cases[0].total}"
    if errors := sum(run.answer is None for run in runs):
        facts.append(counted(errors, "error"))
    facts += [counted(sum(run.tokens for run in runs), "token"), dollars(evaluation.cost)]
    if evaluation.judge_cost:
        facts.append(f"{dollars(evaluation.judge_cost)} for the judge")
    facts.append(f"{duration(evaluation.seconds / len(runs))} a run")
    if reused := sum(run.reused for run in runs):
        facts.append(f"{counted(reused, 'run')} from before")
    yield f"  {', '.join(facts)}. The evaluation is {evaluation.id}."
    yield from _scores(evaluation)
    failed = [case for case in evaluation.cases if not case.passed]
    if with_failures:
        yield from _listing("Failed", [_failure(case) for case in failed])
        yield from _listing("Flaky", [_failure(case) for case in evaluation.flaky])
    else:  # the comparison says more, but must not hide that a model could not be reached
        stopped = next((run for run in runs if run.answer is None), None)
        yield from _listing("First error", [brief(stopped.reasons[0], 300)] if stopped else [])
        yield from _listing("Flaky", [f"{_named(case)}: {case.passed}/{case.total}" for case in evaluation.flaky])
    if comparison := evaluation.comparison:
        yield f"\nAgainst {brief(comparison.baseline)}: {percent(comparison.before)} to {percent(comparison.after)}."
        yield f"  {len(comparison.better):,} better, {len(comparison.worse):,} worse. {verdict(comparison)}"
        yield from (f"  {caveat}" for caveat in caveats(comparison))
        yield from _listing("Better", [_change(change) for change in comparison.better])
        yield from _listing("Worse", [_change(change) for change in comparison.worse])


def _scores(evaluation: Evaluation) -> Iterator[str]:
    runs = evaluation.runs
    tasks = list(dict.fromkeys(task for run in runs for task in run.scores))
    width = max((len(brief(task, 40)) for task in tasks), default=0)
    if tasks:
        yield "  Scores out of 10, by run, and their mean:"
    for task in tasks:
        marks = "".join(f"{run.scores.get(task, '-'):>4}" for run in runs)
        yield f"    {brief(task, 40):<{width}}{marks}{fmean(r.scores[task] for r in runs if task in r.scores):>7.1f}"


def _listing(heading: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield f"  {heading}:"
    for item in items[:_LISTED]:
        yield "    " + item.replace("\n", "\n      ")
    if len(items) > _LISTED:
        yield f"    and {len(items) - _LISTED:,} more"


def _named(case: CaseResult | Change) -> str:
    return f"line {case.line}, {brief(case.name)}"


def _failure(case: CaseResult) -> str:
    run = next(run for run in case.runs if not run.passed)
    lines = [_named(case) + (f": {case.passed}/{case.total}" if case.total > 1 else "")]
    lines += [brief(reason, 300) for reason in run.reasons]
    if run.answer is not None:
        lines.append(f"Answer: {brief(run.answer, 100)}")
    return "\n".join([*lines, f"Run: {run.run_id}"])


def _change(change: Change) -> str:
    before, after = change.before, change.after
    return f"{_named(change)}: {before.passed}/{before.total} to {after.passed}/{after.total}"
