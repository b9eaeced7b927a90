"""What a model call cost, from the price list that ships in genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from crewrt.llm.providers import PROVIDERS
from crewrt.messages import UsageMetrics

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


@lru_cache(maxsize=256)
def _listing(provider: str, model: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    seller = (PROVIDERS[provider].prices if provider in PROVIDERS else "") or provider
    try:
        return get_snapshot().find_provider_model(model.removeprefix("models/"), None, seller or None, None)
    except LookupError:
        return None


def price(provider: str, model: str, usage: UsageMetrics, at: float | None = None) -> float | None:
    """The cost in US dollars of one call made at Unix time `at`, or None if the price is not known.

    The first call loads the price list, which blocks for a few tenths of a second.
    """
    if provider == "local":
        return 0.0
    if (listing := _listing(provider, model)) is None:
        return None
    from genai_prices import Usage

    seller, listed = listing
    when = datetime.now(UTC) if at is None else datetime.fromtimestamp(at, UTC)
    # The list has entries with no prices, for free models and for ones whose price it lacks.
    if not any(vars(listed.get_prices(when)).values()) and not model.endswith(":free"):
        return None
    counts = {
        "input_tokens": max(usage.prompt_tokens, usage.cached_prompt_tokens + usage.cache_creation_tokens),
        "cache_read_tokens": usage.cached_prompt_tokens,
        "cache_write_tokens": usage.cache_creation_tokens,
        "output_tokens": usage.completion_tokens,
    }
    if usage.hour_cache_creation_tokens:
        counts["cache_write_1h_tokens"] = min(usage.hour_cache_creation_tokens, usage.cache_creation_tokens)
    if usage.web_searches:
        counts["web_searches"] = usage.web_searches
    tier = None
    if usage.priority_requests:
        tier = {"service_tier": "priority", "speed": "fast"}  # OpenAI's word for it, and Anthropic's
    elif usage.ultrafast_requests:
        tier = {"service_tier": "ultrafast"}
    elif usage.flex_requests:
        tier = {"service_tier": "flex"}
    if tier is None and not (usage.hour_cache_creation_tokens or usage.web_searches):
        from crewrt.llm.rates import rates_of

        if (usual := rates_of(listed.get_prices(when)).cost(usage)) is not None:
            return usual
    cost = listed.calc_price(Usage(**counts), seller, genai_request_timestamp=when, price_context=tier)
    return float(cost.total_price)
