"""Choosing the few passages that are worth scoring for a query, at a cost that does not grow with the index.

A database's own ranking reads every passage that holds any term, which for a task's description is
nearly all of them. Here rare terms choose, and common ones only add to the score.
"""

from collections.abc import Callable, Sequence

from crewrt.memory.ranking import rarity
from crewrt.memory.records import Span

POSTINGS = 20_000  # read for one query, shared among its terms
COMMON_SHARE, COMMON_COUNT = 0.1, 20  # a common term passes both
TOGETHER = 3

Postings = Callable[[Span, Sequence[Sequence[str]], int], list[list[int]]]


class Shortlister:
    """It remembers which terms are common, since a crew's tasks use the same wording run after run."""

    def __init__(self) -> None:
        self._common: dict[tuple[int, int], dict[str, float]] = {}

    def choose(
        self, postings: Postings, spans: list[Span], hidden: set[int], terms: list[str], most: int
    ) -> tuple[set[int], dict[str, float]]:
        """The likeliest `most` or more passages that are not `hidden`, and each term's weight."""
        total = sum(span.last - span.first + 1 for span in spans)
        if len(self._common) > 1000:
            self._common.clear()
        # What was learnt is dropped each time that the passages grow by about a half.
        key = (hash(tuple((span.first, span.stamp) for span in spans)), (total * total).bit_length())
        common = self._common.setdefault(key, {}) if total > COMMON_COUNT else {}
        weights = {term: common[term] for term in terms if term in common}
        cap = max(POSTINGS // max(1, len(terms) - len(weights)), most) + len(hidden)
        lists: dict[str, list[int]] = {}

        def read(wanted: list[str]) -> None:
            by_span = [postings(span, [[term] for term in wanted], cap) for span in spans] if wanted else []
            for term, *parts in zip(wanted, *by_span, strict=True):
                found = sum(_estimate(span, ids, cap) for span, ids in zip(spans, parts, strict=True))
                lists[term] = [id for ids in parts for id in ids] if len(parts) > 1 else parts[0]
                weights[term] = rarity(found, total)
                if found > max(COMMON_COUNT, COMMON_SHARE * total):
                    common[term] = weights[term]

        read([term for term in terms if term not in common])
        sums = _sum([term for term in terms if term not in common], lists, weights, hidden)
        if len(sums) < most:
            cap = max(POSTINGS // max(1, len(terms)), most) + len(hidden)
            read([term for term in terms if term not in lists])
            sums = _sum(terms, lists, weights, hidden)
        wider = 1 + min(5, total // 5000)  # the more passages there are, the more look alike at first sight
        best = set(sorted(sums, key=sums.__getitem__, reverse=True)[: most * wider])
        # The best passage may be one in which terms that were not read in full come together.
        unread = sorted((term for term in terms if term in common or len(lists[term]) >= cap), key=weights.__getitem__)
        groups = [unread[-size:] for size in sorted({min(size, len(unread)) for size in (2, 4)})]
        for span in spans if unread else ():
            for ids in postings(span, groups, TOGETHER + len(hidden)):
                best.update([id for id in ids if id not in hidden][:TOGETHER])
        return best, weights


def _estimate(span: Span, ids: list[int], cap: int) -> float:
    """How many passages hold a term, judged by how far back its newest `cap` reach."""
    return len(ids) if len(ids) < cap else cap * (span.last - span.first + 1) / (span.last - ids[-1] + 1)


def _sum(
    terms: list[str], lists: dict[str, list[int]], weights: dict[str, float], hidden: set[int]
) -> dict[int, float]:
    sums: dict[int, float] = {}
    for term in terms:
        weight = weights[term]
        for id in lists[term]:
            sums[id] = sums.get(id, 0) + weight
    for id in hidden:
        sums.pop(id, None)
    return sums
