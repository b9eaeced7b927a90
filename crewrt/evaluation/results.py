"""What an evaluation found, as plain data. Costs are US dollars, or None if a price is unknown."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from crewrt.concurrency import in_thread, run_sync
from crewrt.evaluation import stats
from crewrt.evaluation.stats import Score
from crewrt.journal.spending import add_costs
from crewrt.store import Store


@dataclass(slots=True)
class CaseRun:
    """One run of a case, and how it did."""

    run_id: str
    """The run's id, by which it can be read back."""
    answer: str | None
    """The answer's text, or None if the run failed or paused for a person."""
    reasons: list[str]
    """Why it failed. This is empty if it passed."""
    cost: float | None
    """What it cost in US dollars, or None if a price is unknown."""
    tokens: int
    """How many tokens it used."""
    seconds: float
    """How long it took."""
    tools: list[str]
    """The names of the tools that it called."""
    reused: bool
    """Whether it was taken from an earlier evaluation, and not run again."""
    scores: dict[str, int] = field(default_factory=dict)
    """Each task's score out of 10, if it comes from `crew.test`."""

    @property
    def passed(self) -> bool:
        """Whether it met every check."""
        return not self.reasons


@dataclass(slots=True)
class CaseResult:
    """One case, with all of its runs."""

    name: str
    """The case's name."""
    line: int
    """The case's row number."""
    key: str
    """A digest of the case's inputs, by which evaluations match their cases."""
    inputs: dict[str, Any]
    """The inputs that its runs were given."""
    checks: dict[str, Any]
    """The checks that its runs had to meet."""
    runs: list[CaseRun]
    """Its runs, one for each repeat."""

    @property
    def passed(self) -> int:
        """How many of its runs passed."""
        return sum(run.passed for run in self.runs)

    @property
    def total(self) -> int:
        """How many runs it had."""
        return len(self.runs)

    @property
    def flaky(self) -> bool:
        """Whether some of its runs passed and some failed."""
        return 0 < self.passed < self.total


@dataclass(slots=True)
class Change:
    """A case whose pass rate differs from the baseline's."""

    name: str
    """The case's name."""
    line: int
    """The case's row number."""
    key: str
    """A digest of the case's inputs, by which evaluations match their cases."""
    before: Score
    """Its score in the baseline."""
    after: Score
    """Its score now."""


@dataclass(slots=True)
class Comparison:
    """How an evaluation differs from its baseline, over the cases that both have."""

    baseline: str
    """A label for the baseline."""
    shared: int
    """How many cases both have."""
    added: int
    """How many cases only this evaluation has."""
    removed: int
    """How many cases only the baseline has."""
    rechecked: int
    """How many of the shared cases have had their checks changed."""
    before: float
    """The mean pass rate of the shared cases in the baseline, from 0 to 1."""
    after: float
    """Their mean pass rate now."""
    better: list[Change]
    """The cases whose pass rate rose."""
    worse: list[Change]
    """The cases whose pass rate fell."""
    p_value: float
    """How likely a difference at least this large would be by chance alone."""

    @property
    def significant(self) -> bool:
        """Whether the difference is more than chance, at the 5% level."""
        return self.p_value < 0.05


@dataclass(slots=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Print it for a summary."""

    id: str
    """Its id, which a later evaluation can take as its `baseline`."""
    target: str
    """The name of the crew or flow that was evaluated."""
    model: str | None
    """The model that replaced the target's own, if any."""
    version: str
    """The id of the batch that holds its runs."""
    cases: list[CaseResult]
    """The result of each case."""
    judge_cost: float | None
    """What the judge cost in US dollars, or None if a price is unknown."""
    notes: list[str]
    """Warnings about the cases, and about what the pass rate may hide."""
    store: Store
    """The store that holds its runs."""
    comparison: Comparison | None = None
    """How it differs from the baseline, if there is one."""
    others: list["Evaluation"] = field(default_factory=list)
    """If several models were given, this evaluation is the last model's, and these are the other models'."""

    @property
    def runs(self) -> list[CaseRun]:
        """Every run of every case."""
        return [run for case in self.cases for run in case.runs]

    @property
    def passed(self) -> int:
        """How many runs passed. A case counts once for each repeat."""
        return sum(case.passed for case in self.cases)

    @property
    def total(self) -> int:
        """How many runs there were."""
        return sum(case.total for case in self.cases)

    @property
    def pass_rate(self) -> float:
        """The share of runs that passed, from 0 to 1."""
        return self.passed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the pass rate on cases like these."""
        return stats.interval(list(scores_by_key((c.key, c.passed, c.total) for c in self.cases).values()))

    @property
    def flaky(self) -> list[CaseResult]:
        """The cases that passed in some runs and failed in others."""
        return [case for case in self.cases if case.flaky]

    @property
    def cost(self) -> float | None:
        """What all its runs cost in US dollars, reused ones included, or None if unknown. This leaves out the judge."""
        return add_costs(run.cost for run in self.runs)

    @property
    def seconds(self) -> float:
        """The runs' own times, added up."""
        return sum(run.seconds for run in self.runs)

    def to_dict(self) -> dict[str, Any]:
        """JSON data, which can be given as a later evaluation's `baseline`."""
        data = {name: getattr(self, name) for name in ("passed", "total", "pass_rate", "id", "target", "model")}
        data |= {"interval": list(self.interval), "cost": self.cost, "judge_cost": self.judge_cost}
        data |= {"tokens": sum(run.tokens for run in self.runs), "seconds": self.seconds}
        data |= {"flaky": [case.name for case in self.flaky], "notes": self.notes}
        data["comparison"] = self.comparison and _comparison_data(self.comparison)
        data["cases"] = [_case_data(case) for case in self.cases]
        data["others"] = [other.to_dict() for other in self.others]
        return data

    async def asave_html(self, path: str | Path) -> None:
        """Write one page that needs no other file, in which each case leads to its runs."""
        from crewrt.evaluation.page import render_page
        from crewrt.tools.file_scopes import write_whole

        page = await render_page(self)
        await in_thread(lambda: write_whole(Path(path).resolve(), page.encode(errors="replace")))

    def save_html(self, path: str | Path) -> None:
        """The blocking form of `asave_html`."""
        run_sync(partial(self.asave_html, path))

    def __str__(self) -> str:
        from crewrt.evaluation.summary import summary

        return summary(self)

    def __repr__(self) -> str:
        return f"Evaluation({self.id!r}, passed={self.passed}, total={self.total})"


def scores_by_key(cases: Iterable[tuple[str, int, int]]) -> dict[str, Score]:
    """Rows with the same inputs are one case to the statistics, as their runs are repeats of each other."""
    scores: dict[str, Score] = {}
    for key, passed, total in cases:
        earlier = scores.get(key, Score(0, 0))
        scores[key] = Score(earlier.passed + passed, earlier.total + total)
    return scores


def _fields(value: Any, *more: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in (*more, *value.__slots__)}


def _case_data(case: CaseResult) -> dict[str, Any]:
    return _fields(case, "name", "passed", "total", "flaky") | {"runs": [_fields(run, "passed") for run in case.runs]}


def _comparison_data(comparison: Comparison) -> dict[str, Any]:
    data = _fields(comparison, "baseline", "significant")
    for name in ("better", "worse"):
        data[name] = [
            _fields(change) | {"before": change.before._asdict(), "after": change.after._asdict()}
            for change in data[name]
        ]
    return data
