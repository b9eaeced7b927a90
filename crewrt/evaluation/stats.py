"""How sure a pass rate is, and whether a difference is more than chance.

The repeats of a case tend to pass or fail together, so the unit of both is the case and not the run.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

CONFIDENCE = 0.95

_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_PRIOR_CASES = 4
_MOST_EXACT_STEPS = 4_000_000


class Score(NamedTuple):
    """How many of one case's runs passed."""

    passed: int
    """How many runs passed."""
    total: int
    """How many runs there were."""

    @property
    def rate(self) -> Fraction:
        """The share that passed, from 0 to 1."""
        return Fraction(self.passed, self.total)


def interval(scores: Sequence[Score]) -> tuple[float, float]:
    """Wilson's, for as many independent runs as these are worth."""
    rate = sum(score.passed for score in scores) / sum(score.total for score in scores)
    size = _effective_size(scores, rate)
    centre = (rate + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    half = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return (0.0 if rate == 0 else centre - half), (1.0 if rate == 1 else centre + half)


def _effective_size(scores: Sequence[Score], rate: float) -> float:
    """From the number of cases, if the repeats of each agree, up to the number of runs, if they are unrelated."""
    runs, squares = sum(score.total for score in scores), sum(score.total**2 for score in scores)
    cases = runs**2 / squares
    if rate in (0, 1):
        return cases
    spread = sum((score.passed - rate * score.total) ** 2 for score in scores) / (rate * (1 - rate) * squares)
    # A few cases may look alike by luck, so the estimate leans towards repeats that add nothing.
    spread = (cases * min(spread, 1) + _PRIOR_CASES) / (cases + _PRIOR_CASES)
    return min(cases / spread, runs)


def paired_p_value(differences: Iterable[Fraction]) -> float:
    """The two-sided chance of so large a net change, if each case's change were as likely to go the other way.

    This is the paired permutation test. With one run of each case, it is McNemar's exact test.
    """
    changes = [change for change in differences if change]
    scale = math.lcm(*(change.denominator for change in changes))
    unit = math.gcd(*(int(change * scale) for change in changes))
    steps = [int(change * scale) // unit for change in changes]
    sizes = sorted(map(abs, steps))
    lesser = (sum(sizes) - abs(sum(steps))) // 2
    if sum(steps) == 0:
        return 1.0
    if sizes[-1] == 1:
        tail = _binomial_tail(len(sizes), lesser)
    elif len(sizes) * lesser <= _MOST_EXACT_STEPS:
        tail = _exact_tail(sizes, lesser)
    else:
        tail = NormalDist(sum(sizes) / 2, math.hypot(*sizes) / 2).cdf(lesser + 0.5)
    return min(2 * tail, 1.0)


def _binomial_tail(count: int, most: int) -> float:
    ways = total = 1
    for chosen in range(most):
        ways = ways * (count - chosen) // (chosen + 1)
        total += ways
    return total / (1 << count)


def _exact_tail(sizes: Sequence[int], most: int) -> float:
    """The chance that a random subset of `sizes` adds up to `most` or less."""
    chances = [1.0] + [0.0] * most
    for size in sizes:
        shifted = [0.0] * min(size, most + 1) + chances
        chances = [(without + within) / 2 for without, within in zip(chances, shifted, strict=False)]
    return sum(chances)
