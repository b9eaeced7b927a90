"""Holding a run to its budget."""

from collections.abc import Iterable, Sequence

from crewrt.concurrency import in_thread
from crewrt.definitions.options import Budget
from crewrt.errors import BudgetExceededError, DefinitionError
from crewrt.llm import BaseLLM
from crewrt.messages import CHARS_PER_TOKEN, Message, text_size
from crewrt.runtime.history import cost_of, reply_of
from crewrt.runtime.journal import Data


class Meter:
    """What a run has spent, in this kickoff and any before it."""

    def __init__(self, budget: Budget, replies: Sequence[Data]) -> None:
        self.budget = budget
        self.spent: dict[str, float] = {"tokens": 0, "requests": len(replies), "usd": 0}
        for entry in replies:
            self._add(entry)

    def admit(self) -> None:
        """Let one more request start. It counts from now, so that concurrent ones cannot slip past together."""
        self.check(self.spent)
        self.spent["requests"] += 1

    def check(self, units: Iterable[str] = ("tokens", "usd")) -> None:
        """Raise if one of these is spent. That can come about while an admitted request waits for a rate limit."""
        for unit in units:
            limit, spent = getattr(self.budget, unit), self.spent[unit]
            if limit is not None and spent >= limit:
                raise BudgetExceededError(
                    f"The run has reached its budget of {unit}={limit:g}, having spent {spent:g}. "
                    "Raise the crew's budget and resume the run."
                )

    def refund(self) -> None:
        self.spent["requests"] -= 1

    def count(self, entry: Data, messages: Sequence[Message]) -> None:
        if "usage" not in entry:  # a provider that reports nothing must not make the budget endless
            asked, said = (text_size(part) // CHARS_PER_TOKEN + 1 for part in (messages, [reply_of(entry).message()]))
            entry["estimate"] = {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
        self._add(entry)

    def _add(self, entry: Data) -> None:
        usage = "usage" if "usage" in entry else "estimate"
        counts = entry.get(usage, {})
        self.spent["tokens"] += max(
            counts.get("total_tokens", 0), counts.get("prompt_tokens", 0) + counts.get("completion_tokens", 0)
        )
        if self.budget.usd is not None and counts:
            cost = cost_of(entry, usage)
            # Only a model that answers under another name than the one that was checked can get here.
            self.spent["usd"] += float("inf") if cost is None else cost


async def start_meter(budget: Budget, models: Iterable[BaseLLM], replies: Sequence[Data]) -> Meter:
    for llm in models if budget.usd is not None else ():
        if not await in_thread(llm.priced):  # the first look loads the price list
            raise DefinitionError(
                f"The price of {llm.model}, or of a fallback, is not known, so a budget in usd cannot be kept. "
                "Set the budget in tokens or requests."
            )
    return Meter(budget, replies)
