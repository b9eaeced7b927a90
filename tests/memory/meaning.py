"""A stand-in for an embedding model, which knows that a few words mean the same."""

import asyncio
import zlib

TOPICS = [{"car", "automobile", "vehicle"}, {"dog", "puppy", "hound"}, {"money", "cash", "funds"}]


def vector(text, turn=0, size=64):
    """Words of one topic share a direction. `turn` moves every direction, as another model would."""
    result = [0.0] * size
    for word in text.lower().replace(".", " ").replace("?", " ").split():
        topic = next((number for number, words in enumerate(TOPICS) if word in words), None)
        place, weight = (topic, 10) if topic is not None else (3 + zlib.crc32(word.encode()) % (size - 3), 1)
        result[(place + turn) % size] += weight
    return result


class Meaning:
    """Records what it is asked. Texts containing `stall_on` wait for `release`; those with `fail_on` fail."""

    def __init__(self, turn=0, size=64, stall_on=None, fail_on=None):
        self.turn, self.size, self.stall_on, self.fail_on = turn, size, stall_on, fail_on
        self.texts = []
        self.stalled, self.release = asyncio.Event(), asyncio.Event()

    async def __call__(self, texts):
        self.texts += texts
        if self.fail_on is not None and any(self.fail_on in text for text in texts):
            raise ConnectionError("the model is down")
        if self.stall_on and any(self.stall_on in text for text in texts):
            self.stalled.set()
            await self.release.wait()
        return [vector(text, self.turn, self.size) for text in texts]

    def count(self, part):
        return sum(part in text for text in self.texts)
