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
    """One run of a case. It passed if there are no `reasons` against it."""

    run_id: str
    answer: str | None
    """None if the run failed, or paused for a person."""
    reasons: list[str]
    cost: float | None
    tokens: int
    seconds: float
    tools: list[str]
    """Those that it called."""
    reused: bool
    """An earlier evaluation had made it."""
    scores: dict[str, int] = field(default_factory=dict)
    """From `crew.test`: each task's, out of 10."""

    @property
    def passed(self) -> bool:
        return not self.reasons


@dataclass(slots=True)
class CaseResult:
    name: str
    line: int
    key: str
    inputs: dict[str, Any]
    checks: dict[str, Any]
    runs: list[CaseRun]

    @property
    def passed(self) -> int:
        """How many of its runs did."""
        return sum(run.passed for run in self.runs)

    @property
    def total(self) -> int:
        return len(self.runs)

    @property
    def flaky(self) -> bool:
        return 0 < self.passed < self.total


@dataclass(slots=True)
class Change:
    """A case whose pass rate is not what it was."""

    name: str
    line: int
    key: str
    before: Score
    after: Score


@dataclass(slots=True)
class Comparison:
    """With a baseline, over the `shared` cases that both have. `added` and `removed` count the others."""

    baseline: str
    shared: int
    added: int
    removed: int
    rechecked: int
    """How many of the shared cases have had their checks changed."""
    before: float
    after: float
    better: list[Change]
    worse: list[Change]
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether the difference is more than chance, at the 5% level."""
        return self.p_value < 0.05


@dataclass(slots=True, repr=False)
class Evaluation:
    """`print` it for a summary. `passed` and `total` count runs, so each case counts once for each repeat."""

    id: str
    """It can be given as a later evaluation's `baseline`."""
    target: str
    model: str | None
    version: str
    """The batch that holds its runs."""
    cases: list[CaseResult]
    judge_cost: float | None
    notes: list[str]
    store: Store
    comparison: Comparison | None = None
    others: list["Evaluation"] = field(default_factory=list)
    """If several models were given, this is the last one's, and these are the others'."""

    @property
    def runs(self) -> list[CaseRun]:
        return [run for case in self.cases for run in case.runs]

    @property
    def passed(self) -> int:
        return sum(case.passed for case in self.cases)

    @property
    def total(self) -> int:
        return sum(case.total for case in self.cases)

    @property
    def pass_rate(self) -> float:
        return self.passed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the pass rate on cases like these."""
        return stats.interval(list(scores_by_key((c.key, c.passed, c.total) for c in self.cases).values()))

    @property
    def flaky(self) -> list[CaseResult]:
        return [case for case in self.cases if case.flaky]

    @property
    def cost(self) -> float | None:
        """Of all its runs, whenever they were made. The judge's is apart."""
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
        """`asave_html`, blocking."""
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
