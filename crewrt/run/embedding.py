"""An embedder whose requests are recorded and counted as a run's model calls are."""

import time
from typing import Any

from crewrt.journal import places
from crewrt.journal.entries import Charge
from crewrt.memory.embedders import Embedder, Vectors
from crewrt.messages import CHARS_PER_TOKEN
from crewrt.run.budget import Admission, Forecast, check_price
from crewrt.run.run import Origin, Run, new_id


async def metered(run: Run, embedder: Embedder | None) -> Embedder | None:
    if embedder is None or embedder.seller is None:
        return embedder
    (provider, model), send = embedder.seller, embedder.function
    await check_price(run.meters, provider, model)

    async def embed(texts: list[str]) -> Any:
        guess, start = sum(map(len, texts)) // CHARS_PER_TOKEN + 1, time.time()
        async with Admission(run.meters, Forecast(provider, model, guess, 0)) as admission:
            vectors = await send(texts)
            tokens = (vectors.tokens if isinstance(vectors, Vectors) else None) or guess
            usage = {"prompt_tokens": tokens, "total_tokens": tokens}
            charge = Charge(provider=provider, model=model, start=start, usage=usage)
            admission.settle(charge, 0)
        run.charge(Origin(), run.journal.put(places.embedding(new_id()), charge))
        return vectors

    return embedder._replace(function=embed)
