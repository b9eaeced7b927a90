"""How well a passage answers a query."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crewrt.memory.records import Hit

K1, B = 0.9, 0.4  # BM25's usual constants for short passages
MEANING_SHARE = 0.6
UNRELATED = 0.15  # a cosine that unrelated texts reach
WEAKEST = 0.15  # of the best match's relevance


class Weights(NamedTuple):
    relevance: float = 1
    recency: float = 0
    importance: float = 0
    half_life_days: float = 30


def rarity(found: float, total: int) -> float:
    """BM25's weight for a term that `found` of `total` passages hold."""
    return math.log(1 + (total - found + 0.5) / (found + 0.5))


def bm25(passages: Sequence[str], weights: Mapping[str, float]) -> list[float]:
    """Score each passage, given as its terms, against the query's weighted terms."""
    usual = sum(map(len, passages)) / len(passages) or 1
    scores = []
    for terms in passages:
        damping = K1 * (1 - B + B * len(terms) / usual)
        counts: dict[str, int] = {}
        for term in filter(weights.__contains__, terms.split()):
            counts[term] = counts.get(term, 0) + 1
        scores.append(sum([weights[term] * count / (count + damping) for term, count in counts.items()]))
    return scores


def rank(hits: Sequence[Hit], weights: Weights) -> list[Hit]:
    """Score `hits` and order them, best first, without the irrelevant ones or any text twice."""
    cosines = [hit.similarity for hit in hits if hit.similarity is not None]
    # Models differ in how alike they find unrelated texts, so the least alike of these sets the zero.
    floor = max(UNRELATED, min(cosines)) if len(set(cosines)) > 2 else UNRELATED
    reach = max(cosines, default=0) - floor
    share = MEANING_SHARE if reach > 0 else 0
    strongest = max((hit.lexical for hit in hits), default=0) or 1
    relevance = [
        (1 - share) * hit.lexical / strongest + (share and share * max(0, (hit.similarity or 0) - floor) / reach)
        for hit in hits
    ]
    best = max(relevance, default=0)
    now, whole = time.time(), weights.relevance + weights.recency + weights.importance
    kept = []
    for hit, relevant in zip(hits, relevance, strict=True):
        if relevant > WEAKEST * best:
            recent = 0.5 ** (max(0, now - hit.created) / 86400 / weights.half_life_days)
            hit.score = (
                weights.relevance * relevant / best + weights.recency * recent + weights.importance * hit.importance
            ) / whole
            kept.append(hit)
    distinct: dict[tuple[str, str], Hit] = {}
    for hit in sorted(kept, key=lambda hit: -hit.score):
        distinct.setdefault((hit.about, hit.text), hit)
    return list(distinct.values())
