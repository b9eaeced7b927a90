import json
import random
from fractions import Fraction
from pathlib import Path

import numpy
import pytest
from scipy import stats

from crewrt.errors import InputError
from crewrt.evaluation import evaluate
from crewrt.evaluation.stats import Score, interval, paired_p_value
from crewrt.testing import ScriptedLLM
from tests.evaluation.kit import cases, echo, model_of, parrot


def wilson(passed, total):
    return pytest.approx(tuple(stats.binomtest(passed, total).proportion_ci(method="wilson")))


def knowing(*words, name="scripted"):
    return ScriptedLLM(lambda request: echo(request) if echo(request) in words else "?", model=name)


@pytest.mark.parametrize(("passed", "total"), [(0, 1), (1, 1), (0, 10), (7, 10), (10, 10), (950, 1000)])
@pytest.mark.parametrize("repeat", [1, 5])
def test_repeats_that_agree_leave_wilsons_interval_for_the_cases(passed, total, repeat):
    assert interval([Score(repeat * (case < passed), repeat) for case in range(total)]) == wilson(passed, total)


@pytest.mark.parametrize("shape", [(0.2, 0.1), (1, 1), (8, 1), (50, 50)])
@pytest.mark.parametrize(("count", "repeat"), [(5, 10), (30, 5)])
def test_the_interval_covers_the_true_rate_however_alike_the_repeats_are(shape, count, repeat):
    generator, truth = numpy.random.default_rng(0), stats.beta(*shape).mean()
    draws = generator.binomial(repeat, generator.beta(*shape, (2000, count))).tolist()
    bounds = [interval([Score(passed, repeat) for passed in draw]) for draw in draws]
    assert sum(low <= truth <= high for low, high in bounds) / len(bounds) > 0.93


def test_repeats_that_are_unrelated_narrow_the_interval():
    (low, high), (once_low, once_high) = interval([Score(2, 4)] * 20), interval([Score(1, 1), Score(0, 1)] * 10)
    assert once_low < low < high < once_high and (low, high) == wilson(40, 80)


@pytest.mark.parametrize(("better", "worse"), [(1, 0), (6, 0), (3, 3), (2, 9), (2400, 2600)])
def test_single_runs_get_mcnemars_exact_test(better, worse):
    changes = [Fraction(1)] * better + [Fraction(-1)] * worse + [Fraction(0)] * 5
    assert paired_p_value(changes) == pytest.approx(stats.binomtest(better, better + worse).pvalue)


@pytest.mark.parametrize("seed", range(10))
def test_repeated_runs_get_the_permutation_test(seed):
    chance = random.Random(seed)
    changes = [Fraction(chance.randint(1, 3), 3) - Fraction(chance.randint(0, 4), 4) for _ in range(11)]
    whole = [int(change * 12) for change in changes]
    exact = stats.permutation_test([whole], numpy.sum, permutation_type="samples", n_resamples=numpy.inf)
    assert paired_p_value(changes) == pytest.approx(exact.pvalue)


def test_thousands_of_changes_get_a_close_approximation():
    whole = random.Random(3).choices([-3, -2, -1, 1, 2, 3], k=2500)
    sampled = stats.permutation_test([whole], numpy.sum, permutation_type="samples", n_resamples=4000, random_state=0)
    assert paired_p_value(Fraction(step, 3) for step in whole) == pytest.approx(sampled.pvalue, abs=0.04)


def test_repeats_and_duplicate_rows_are_no_new_evidence():
    models = [knowing("a", name="small"), knowing("a", "b", "c", name="large")]
    result = evaluate(parrot(), cases("a", "b", "c", "d") * 2, model=models, repeat=5)
    assert (result.others[0].passed, result.passed, result.total) == (10, 30, 40)
    assert len({run.run_id for run in result.runs}) == len(models[1].requests) == 40
    assert result.interval == wilson(3, 4)
    assert result.comparison.p_value == 0.5 and not result.comparison.significant
    assert "2 better, 0 worse. The difference could be chance (p = 0.500)" in str(result)


def test_flaky_cases_are_named():
    result = evaluate(parrot({"aa": ["aa", "no", "aa"], "bb": "bb", "cc": "no"}), cases("aa", "bb", "cc"), repeat=3)
    assert [(case.name, case.passed) for case in result.flaky] == [("aa", 2)]
    assert "Flaky:\n    line 1, aa: 2/3" in str(result)


def test_a_baseline_is_paired_by_inputs_in_any_form_that_it_is_given():
    old = evaluate(parrot(llm=knowing("a", "b", "gone")), cases("a", "b", "c", "gone"))
    Path("old.json").write_text(json.dumps(old.to_dict()), "utf-16")  # as PowerShell redirects
    crew = parrot(llm=knowing("a", "c", "new"))
    rows = [*cases("new", "c", "b"), {"say": "a", "expected": "A"}]
    for baseline in ("last", "last", old, old.id, old.to_dict(), "old.json"):
        found = evaluate(crew, rows, baseline=baseline).comparison
        assert ([c.name for c in found.better], [c.name for c in found.worse]) == (["c"], ["b"])
        assert (found.shared, found.added, found.removed, found.rechecked) == (3, 1, 1, 1)


def test_a_baseline_that_cannot_be_used_is_refused_before_any_work():
    unrelated, crew = evaluate(parrot(name="other"), cases("z")), parrot()
    Path("empty.json").touch()
    faults = [(unrelated, "none of these"), ("empty.json", "not an eval"), ("e-1", "neither"), ("last", "no earlier")]
    for baseline, fault in faults:
        with pytest.raises(InputError, match=fault):
            evaluate(crew, cases("a"), baseline=baseline)
    assert model_of(crew).requests == []
