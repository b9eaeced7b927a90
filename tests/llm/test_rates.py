from datetime import UTC, datetime

import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot

from crewrt.llm.rates import rates_of
from crewrt.messages import UsageMetrics


@pytest.mark.parametrize(("fresh", "read", "written"), [(0, 0, 0), (1234, 0, 0), (7, 20_011, 905), (200_000, 1, 0)])
def test_rates_give_the_librarys_own_price_for_every_model_or_else_none(fresh, read, written):
    prompt, now, compared = fresh + read + written, datetime.now(UTC), 0
    ours = UsageMetrics(
        prompt_tokens=prompt, cached_prompt_tokens=read, cache_creation_tokens=written, completion_tokens=333
    )
    theirs = Usage(input_tokens=prompt, cache_read_tokens=read, cache_write_tokens=written, output_tokens=333)
    for provider in get_snapshot().providers:
        for model in provider.models:
            if (cost := rates_of(model.get_prices(now)).cost(ours)) is not None:
                assert cost == float(model.calc_price(theirs, provider, genai_request_timestamp=now).total_price)
                compared += 1
    assert compared > 100
