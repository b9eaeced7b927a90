"""Holding a run, with all that it starts, to its budget."""

import asyncio
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from crewrt.concurrency import in_thread
from crewrt.definitions.options import Budget
from crewrt.errors import BudgetExceededError, DefinitionError
from crewrt.journal.entries import Charge
from crewrt.journal.spending import cost_of
from crewrt.llm import BaseLLM
from crewrt.llm.pricing import price
from crewrt.messages import UsageMetrics

REPLY_TOKENS = 4000
"""The least that is reserved for a reply with no `max_tokens`. Short replies so far say nothing of the next ones."""
MARGIN_TOKENS = 250
"""By how much a prompt may seem too long for what is left. Its size is only estimated."""

_UNITS = ("tokens", "requests", "usd")
_admitted: ContextVar[bool] = ContextVar("admitted", default=False)


class Forecast(NamedTuple):
    """What is known of a request before it is sent."""

    provider: str
    model: str
    prompt_tokens: int
    max_tokens: int | None


class Meter:
    """What has been spent of one budget, in this kickoff and any before it, and what requests in flight may yet be."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.spent: dict[str, float] = dict.fromkeys(_UNITS, 0)
        self.has_refused = False
        self._reserved: dict[Admission, dict[str, float]] = {}
        self._in_flight: dict[str, float] = dict.fromkeys(_UNITS, 0)
        self._largest_reply = REPLY_TOKENS
        self._loop = asyncio.get_running_loop()
        self._queue, self._released = asyncio.Lock(), asyncio.Event()

    def check(self, units: Iterable[str] = _UNITS) -> None:
        for unit in units:
            limit = getattr(self.budget, unit)
            if limit is not None and self.spent[unit] >= limit:
                raise self._refusal(f"has reached its budget of {unit}={limit:g}, having spent {self.spent[unit]:g}")

    def add(self, charge: Charge) -> None:
        counts = charge.usage or charge.estimate or {}
        self.spent["tokens"] += _tokens_of(charge)
        if self.budget.usd is not None and counts:
            cost = cost_of(charge, counts)
            # Only a model that answers under another name than the one that was checked can have no price here.
            self.spent["usd"] += float("inf") if cost is None else cost

    async def reserve(self, admission: "Admission", forecast: Forecast) -> None:
        """Wait until the request fits beside those in flight, or is alone. Raises if its prompt cannot be paid for."""
        if self.budget.tokens is None and self.budget.usd is None:
            return
        # Inside a request, or while the meter's own loop stands still, nothing in flight could end first.
        if asyncio.get_running_loop() is self._loop and not _admitted.get():
            async with self._queue:
                while self._reserved and self._excess(self._most(forecast), self._in_flight):
                    self._released.clear()
                    await self._released.wait()
        self.check(("tokens", "usd"))
        least = self._amounts(forecast, max(forecast.prompt_tokens - MARGIN_TOKENS, 0), 0)
        if unit := self._excess(least, {}):
            raise self._refusal(
                f"has spent {self.spent[unit]:g} of its budget of {unit}={getattr(self.budget, unit):g}, "
                f"and its next prompt has about {forecast.prompt_tokens:,} tokens"
            )
        self._reserved[admission] = most = self._most(forecast)
        for unit, amount in most.items():
            self._in_flight[unit] += amount

    def learn(self, forecast: Forecast, charge: Charge) -> None:
        """Whatever a request used beyond its prompt's estimate is expected of the next ones."""
        if forecast.max_tokens != 0:
            self._largest_reply = max(self._largest_reply, _tokens_of(charge) - forecast.prompt_tokens)

    def release(self, admission: "Admission") -> None:
        for unit, amount in self._reserved.pop(admission, {}).items():
            self._in_flight[unit] -= amount
        if self._queue.locked():
            self._loop.call_soon_threadsafe(self._released.set)

    def _most(self, forecast: Forecast) -> dict[str, float]:
        reply = forecast.max_tokens
        if reply is None:
            reply = self._largest_reply
        return self._amounts(forecast, forecast.prompt_tokens, reply)

    def _amounts(self, forecast: Forecast, prompt: int, reply: int) -> dict[str, float]:
        amounts: dict[str, float] = {"tokens": prompt + reply}
        if self.budget.usd is not None:
            usage = UsageMetrics(prompt_tokens=prompt, completion_tokens=reply)
            amounts["usd"] = price(forecast.provider, forecast.model, usage) or 0
        return amounts

    def _excess(self, wanted: dict[str, float], beside: dict[str, float]) -> str | None:
        """The unit in which `wanted` does not fit."""
        for unit, amount in wanted.items():
            limit = getattr(self.budget, unit)
            if limit is not None and self.spent[unit] + amount + beside.get(unit, 0) > limit:
                return unit
        return None

    def _refusal(self, reason: str) -> BudgetExceededError:
        self.has_refused = True
        return BudgetExceededError(f"The run {reason}. Resume the run with a higher budget.")


class Admission:
    """One request's claim on each budget, for `async with`. Unless it is settled, the claim is given back."""

    def __init__(self, meters: Sequence[Meter], forecast: Forecast) -> None:
        self.meters, self.forecast = meters, forecast
        self._is_settled = False

    async def __aenter__(self) -> "Admission":
        try:
            for meter in self.meters:
                await meter.reserve(self, self.forecast)
            for meter in self.meters:
                meter.check()
        except BaseException:
            self._release()
            raise
        for meter in self.meters:
            meter.spent["requests"] += 1
        self._token = _admitted.set(True)
        return self

    async def __aexit__(self, *_: object) -> None:
        _admitted.reset(self._token)
        self._release()
        for meter in () if self._is_settled else self.meters:
            meter.spent["requests"] -= 1

    def check(self) -> None:
        """A budget can be used up while an admitted request waits for a rate limit."""
        for meter in self.meters:
            meter.check(("tokens", "usd"))

    def settle(self, charge: Charge, reply_tokens: int) -> None:
        """Count what the request used. `reply_tokens` is an estimate, for a provider that reports nothing."""
        if charge.usage is None:
            asked = self.forecast.prompt_tokens
            charge.estimate = {"prompt_tokens": asked, "completion_tokens": reply_tokens}
        for meter in self.meters:
            meter.add(charge)
            meter.learn(self.forecast, charge)
        self._is_settled = True

    def _release(self) -> None:
        for meter in self.meters:
            meter.release(self)


def _tokens_of(charge: Charge) -> int:
    counts = charge.usage or charge.estimate or {}
    return max(counts.get("total_tokens", 0), counts.get("prompt_tokens", 0) + counts.get("completion_tokens", 0))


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
            raise _unpriced(f"{llm.model}, or of a fallback,")


async def check_price(meters: Sequence[Meter], provider: str, model: str) -> None:
    """`check_prices`, for an embedder."""
    has_usd = any(meter.budget.usd is not None for meter in meters)
    if has_usd and await in_thread(price, provider, model, UsageMetrics()) is None:
        raise _unpriced(f"the embedder {provider}/{model}")


def _unpriced(what: str) -> DefinitionError:
    return DefinitionError(
        f"The price of {what} is not known, so a budget in usd cannot be kept. Set the budget in tokens or requests."
    )
