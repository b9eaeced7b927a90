"""Holding a run, with all that it starts, to its budget."""

from collections.abc import Iterable, Sequence

from crewrt.concurrency import in_thread
from crewrt.definitions.options import Budget
from crewrt.errors import BudgetExceededError, DefinitionError
from crewrt.journal.entries import Charge
from crewrt.journal.spending import cost_of
from crewrt.llm import BaseLLM
from crewrt.messages import CHARS_PER_TOKEN, Message, Reply, text_size


class Meter:
    """What has been spent of one budget, in this kickoff and any before it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.spent: dict[str, float] = {"tokens": 0, "requests": 0, "usd": 0}

    def exhausted(self, units: Iterable[str] = ("tokens", "requests", "usd")) -> str | None:
        """The first of `units` whose limit has been reached."""
        for unit in units:
            limit = getattr(self.budget, unit)
            if limit is not None and self.spent[unit] >= limit:
                return unit
        return None

    def check(self, units: Iterable[str] = ("tokens", "requests", "usd")) -> None:
        if unit := self.exhausted(units):
            raise BudgetExceededError(
                f"The run has reached its budget of {unit}={getattr(self.budget, unit):g}, "
                f"having spent {self.spent[unit]:g}. Raise the budget and resume the run."
            )

    def add(self, charge: Charge) -> None:
        counts = charge.usage or charge.estimate or {}
        parts = counts.get("prompt_tokens", 0) + counts.get("completion_tokens", 0)
        self.spent["tokens"] += max(counts.get("total_tokens", 0), parts)
        if self.budget.usd is not None and counts:
            cost = cost_of(charge, counts)
            # Only a model that answers under another name than the one that was checked can have no price here.
            self.spent["usd"] += float("inf") if cost is None else cost


class Admission:
    """One request's claim on each budget. It counts from now, so that concurrent ones cannot slip past together."""

    def __init__(self, meters: Sequence[Meter]) -> None:
        self.meters = meters
        for meter in meters:
            meter.check()
        for meter in meters:
            meter.spent["requests"] += 1

    def check(self) -> None:
        """A budget can be used up while an admitted request waits for a rate limit."""
        for meter in self.meters:
            meter.check(("tokens", "usd"))

    def refund(self) -> None:
        for meter in self.meters:
            meter.spent["requests"] -= 1

    def settle(self, charge: Charge, messages: Sequence[Message], reply: Reply) -> None:
        if charge.usage is None:  # a provider that reports nothing must not make the budget endless
            asked = text_size(messages) // CHARS_PER_TOKEN + 1
            said = text_size([reply.message()]) // CHARS_PER_TOKEN + 1
            charge.estimate = {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
        for meter in self.meters:
            meter.add(charge)


async def start_meter(budget: Budget, earlier: Sequence[Charge]) -> Meter:
    meter = Meter(budget)
    meter.spent["requests"] = len(earlier)

    def count_earlier() -> None:
        for charge in earlier:
            meter.add(charge)

    if earlier:
        await in_thread(count_earlier)  # the first look at a price loads the price list
    return meter


async def check_prices(meters: Sequence[Meter], models: Iterable[BaseLLM]) -> None:
    """Refuse a model whose calls could not be counted against a budget in dollars."""
    if all(meter.budget.usd is None for meter in meters):
        return
    for llm in models:
        if not await in_thread(llm.priced):
            raise DefinitionError(
                f"The price of {llm.model}, or of a fallback, is not known, so a budget in usd cannot be kept. "
                "Set the budget in tokens or requests."
            )
