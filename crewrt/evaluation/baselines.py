"""Earlier evaluations: keeping their counts, finding one again, and comparing with it case by case."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic_core import from_json

from crewrt.concurrency import in_thread
from crewrt.documents.decoding import decode
from crewrt.errors import InputError
from crewrt.evaluation import records
from crewrt.evaluation.results import Change, Comparison, Evaluation, scores_by_key
from crewrt.evaluation.stats import Score, paired_p_value
from crewrt.journal.places import digest
from crewrt.store import Store

BaselineSetting = Evaluation | Mapping[str, Any] | str | os.PathLike[str]

LAST = "last"
_REMEMBERED = 20


class Baseline(NamedTuple):
    label: str
    cases: Sequence[Sequence[Any]]
    """Each one's key, how many of its runs passed, how many it had, and a digest of its checks."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        cases = [(case.key, case.passed, case.total, digest(case.checks, size=4)) for case in evaluation.cases]
        return cls(_label(evaluation.id, evaluation.model), cases)

    @classmethod
    def from_data(cls, data: Any, source: str) -> Self:
        try:
            cases = [(c["key"], c["passed"], c["total"], digest(c["checks"], size=4)) for c in data["cases"]]
            if all(isinstance(key, str) and 0 <= int(passed) <= int(total) > 0 for key, passed, total, _ in cases):
                return cls(_label(data["id"], data["model"]), cases)
        except (LookupError, TypeError, ValueError):
            pass
        raise InputError(f"The baseline {source} is not an evaluation. Save one with `crewrt eval ... --json > FILE`.")

    def check_shares(self, keys: Iterable[str]) -> None:
        if {key for key, *_ in self.cases}.isdisjoint(keys):
            raise InputError(
                f"The baseline {self.label} has none of these cases, so there is nothing to compare. "
                "Cases are paired by their inputs."
            )


def _label(evaluation_id: str, model: str | None) -> str:
    return f"{model} ({evaluation_id})" if model else evaluation_id


async def find_baseline(given: BaselineSetting, store: Store, target: str, versions: Sequence[str]) -> Baseline:
    """`versions` are those about to be evaluated, which "last" passes over if it can."""
    if isinstance(given, Evaluation):
        return Baseline.of(given)
    if isinstance(given, Mapping):
        return Baseline.from_data(given, "that was given")
    name = os.fspath(given)
    if await in_thread(os.path.exists, name):
        return await in_thread(_read_file, name)
    if name == LAST:
        latest = await _latest(store, target)
        if not latest:
            raise InputError(f"There is no earlier evaluation of {target!r} in {store.location}. Make one first.")
        name = next((each for each, version in latest if version not in versions), latest[0][0])
    if saved := await records.load(store, "result", name):
        return Baseline(**saved)
    raise InputError(
        f"The baseline {name!r} is neither a file nor an evaluation in {store.location}. "
        f"Give a file that --json wrote, an evaluation's id, or {LAST!r}."
    )


def _read_file(path: str) -> Baseline:
    try:
        data = from_json(decode(Path(path).read_bytes(), path, None))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        data = None
    return Baseline.from_data(data, path)


async def _latest(store: Store, target: str) -> list[list[str]]:
    """The id and the version of each of a crew's or a flow's evaluations, newest first."""
    saved = await records.load(store, "latest", target)
    return saved["evaluations"] if saved else []


async def keep(evaluation: Evaluation) -> None:
    """Name an evaluation, and record it as a baseline for later ones. An equal one has the same name."""
    evaluation.id = f"e-{digest(evaluation.version, Baseline.of(evaluation).cases, size=4)}"
    await records.save(evaluation.store, "result", evaluation.id, Baseline.of(evaluation)._asdict())
    earlier = [each for each in await _latest(evaluation.store, evaluation.target) if each[1] != evaluation.version]
    latest = [[evaluation.id, evaluation.version], *earlier[:_REMEMBERED]]
    await records.save(evaluation.store, "latest", evaluation.target, {"evaluations": latest})


def compare(baseline: Baseline, evaluation: Evaluation) -> Comparison:
    current = Baseline.of(evaluation)
    before, after = (scores_by_key((key, *counts) for key, *counts, _ in each.cases) for each in (baseline, current))
    shared = {case.key: case for case in reversed(evaluation.cases) if case.key in before}
    changes = [Change(case.name, case.line, key, before[key], after[key]) for key, case in shared.items()]
    changes.sort(key=lambda change: change.line)
    old_checks, new_checks = ({(key, checks) for key, _, _, checks in each.cases} for each in (baseline, current))
    return Comparison(
        baseline=baseline.label,
        shared=len(shared),
        added=len(after) - len(shared),
        removed=len(before) - len(shared),
        rechecked=len({key for key, _ in old_checks ^ new_checks if key in shared}),
        before=_mean_rate([change.before for change in changes]),
        after=_mean_rate([change.after for change in changes]),
        better=[change for change in changes if change.after.rate > change.before.rate],
        worse=[change for change in changes if change.after.rate < change.before.rate],
        p_value=paired_p_value(change.after.rate - change.before.rate for change in changes),
    )


def _mean_rate(scores: Sequence[Score]) -> float:
    return float(sum(score.rate for score in scores) / len(scores))
