"""Adding up what model calls used and cost."""

from collections.abc import Iterable, Sequence

from crewrt.journal.entries import Charge
from crewrt.messages import Message, UsageMetrics, add_counts
from crewrt.unchecked import unchecked


def total_usage(charges: Sequence[Charge]) -> UsageMetrics:
    counts = [charge.usage for charge in charges if charge.usage]
    return unchecked(UsageMetrics, add_counts(UsageMetrics.__pydantic_fields__, counts, len(charges)))


def cost_of(charge: Charge, counts: dict[str, int] | None = None) -> float | None:
    """US dollars for the charge's usage, or for `counts` in its place. None if that or the price is unknown."""
    from crewrt.llm.pricing import price

    counts = charge.usage if counts is None else counts
    if counts is None:
        return None
    return price(charge.provider, charge.model, UsageMetrics(**counts), charge.start)


def add_costs(costs: Iterable[float | None]) -> float | None:
    """The sum, which is unknown if any part is."""
    total = 0.0
    for cost in costs:
        if cost is None:
            return None
        total += cost
    return total


def total_cost(charges: Iterable[Charge]) -> float | None:
    return add_costs(map(cost_of, charges))


class Spending:
    """The model calls behind an output. Their price is worked out only if someone asks."""

    __slots__ = ("charges",)

    def __init__(self, charges: Sequence[Charge]) -> None:
        self.charges = charges

    def cost(self) -> float | None:
        return total_cost(self.charges)

    def messages(self) -> list[Message]:
        return []

    def __eq__(self, other: object) -> bool:
        """Outputs are compared by what they say, not by when they were made."""
        return isinstance(other, Spending)


class CrewSpending(Spending):
    """For a crew's result: with the id that each task had in that crew, by the token that stands for the task."""

    __slots__ = ("task_ids",)

    def __init__(self, charges: Sequence[Charge], task_ids: dict[object, str]) -> None:
        self.charges, self.task_ids = charges, task_ids

    def __reduce__(self) -> tuple[type[Spending], tuple[Sequence[Charge]]]:
        """A copy of a token stands for nothing."""
        return Spending, (self.charges,)
