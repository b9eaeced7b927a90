"""A price list's entry as a rate for each kind of token. genai-prices checks its whole entry for every call, which
is most of the time that reading a long run takes."""

import math
from decimal import Decimal
from typing import NamedTuple

from genai_prices import Usage
from genai_prices.types import ModelPrice, TieredPrices

from crewrt.messages import UsageMetrics


class Rates(NamedTuple):
    """US dollars. They hold for prompts of up to `limit` tokens, beyond which a dearer tier begins."""

    prices: ModelPrice
    limit: float
    request: Decimal
    fresh: Decimal
    read: Decimal
    written: Decimal
    output: Decimal

    def cost(self, usage: UsageMetrics) -> float | None:
        """None if the prompt is past the limit."""
        read, written = usage.cached_prompt_tokens, usage.cache_creation_tokens
        fresh = max(usage.prompt_tokens - read - written, 0)
        if fresh + read + written > self.limit:
            return None
        prompt = fresh * self.fresh + read * self.read + written * self.written
        return float(self.request + prompt + usage.completion_tokens * self.output)


_known: dict[int, Rates] = {}


def rates_of(prices: ModelPrice) -> Rates:
    """Found by asking the library for the price of one token of each kind."""
    if id(prices) in _known:  # which holds on to `prices`, so that id is still its own
        return _known[id(prices)]

    def cost(fresh: int = 0, read: int = 0, written: int = 0, output: int = 0) -> Decimal:
        counts = {"cache_read_tokens": read, "cache_write_tokens": written, "output_tokens": output}
        return prices.calc_price(Usage(input_tokens=fresh + read + written, **counts))["total_price"]

    tiered = [price for price in vars(prices).values() if isinstance(price, TieredPrices)]
    limit = min((tier.start for price in tiered for tier in price.tiers), default=math.inf)
    request = cost()
    each = (one - request for one in (cost(fresh=1), cost(read=1), cost(written=1), cost(output=1)))
    return _known.setdefault(id(prices), Rates(prices, limit, request, *each))
