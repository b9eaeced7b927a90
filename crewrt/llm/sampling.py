"""Settings that a model rejects: telling which from its error, and going on without them."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from typing import Any

from crewrt.log import logger
from crewrt.messages import Delta, Reply

# Settings that tune a reply, but that no program's correctness rests on.
_DISPENSABLE = {
    "temperature",
    "top_p",
    "top_k",
    "top_a",
    "min_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
    "logit_bias",
    "logprobs",
    "top_logprobs",
    "reasoning_effort",
    "verbosity",
    "parallel_tool_calls",
}
_LIMITS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SECTIONS = ("generationConfig", "options", "reasoning", "output_config", "text")
_SYNONYMS = {
    "stop_sequences": "stop",
    "random_seed": "seed",
    "effort": "reasoning_effort",
    "think": "reasoning_effort",
    "thinking_config": "reasoning_effort",
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "num_predict": "max_tokens",
}
_ALSO_CALLED = {
    "stop": r"stop.?sequences?",
    "reasoning_effort": r"effort|thinking.?(level|config)|support thinking",
    "presence_penalty": "penalty",
    "frequency_penalty": "penalty",
}
# A value that is out of range is the user's slip, and stays an error.
_NOT_TAKEN = (
    r"unsupported|(not|n't|no longer) (\w+ )?(support|allow|permit|enable|accept|available|compatible)|deprecated"
    r"|unrecogni[sz]ed|unknown (name|field|param|arg)|unexpected|extra_forbidden|extraneous|incompatible"
    r"|cannot (both|be (used|set|specified))|(may|can) only be|only \S+ is (allowed|supported)"
)

_said: set[tuple[str, str]] = set()


def _setting(field: str) -> str:
    """The setting that a field of any wire format carries."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field).lower()
    return _SYNONYMS.get(name, name)


def _fields(body: dict[str, Any]) -> Iterator[str]:
    yield from body
    for section in _SECTIONS:
        if isinstance(body.get(section), dict):
            yield from body[section]


def leave_out(body: dict[str, Any], names: Collection[str]) -> None:
    """Take the named settings out of `body`, whatever its format calls them."""
    unwanted = set(map(_setting, names))
    for field, value in list(body.items()):
        if _setting(field) in unwanted:
            del body[field]
        elif field in _SECTIONS and isinstance(value, dict):  # copied, since it may be the user's own
            body[field] = {name: part for name, part in value.items() if _setting(name) not in unwanted}
            if not body[field]:
                del body[field]


def adapt(body: dict[str, Any], refused: frozenset[str]) -> None:
    """Make `body` one that the model takes. The token limit is never left out, but moves to its other field."""
    for field in refused & _LIMITS.keys() & body.keys():
        body[_LIMITS[field]] = body.pop(field)
    leave_out(body, refused & _DISPENSABLE)


def blame(said: str, body: dict[str, Any], refused: frozenset[str], is_chat: bool) -> str | None:
    """The one setting in `body` that an error, in lower case, says the model does not take."""
    if not re.search(_NOT_TAKEN, said) or "v1/responses" in said:
        return None
    sent = set(map(_setting, _fields(body))) & _DISPENSABLE
    if is_chat and not refused & _LIMITS.keys():
        sent |= body.keys() & _LIMITS.keys()
    mentions = {}
    for name in sorted(sent):
        spellings = filter(None, [name.replace("_", ".?"), _ALSO_CALLED.get(name)])
        if found := re.search(rf"(?<![a-z])({'|'.join(spellings)})\b", said):
            mentions[name] = found.start()
    if "top_p" in mentions and re.search(r"\b(both|together)\b", said):
        return "top_p"
    return min(mentions, key=mentions.__getitem__, default=None)


def without_effect(refused: frozenset[str]) -> frozenset[str]:
    """Of the settings that a model refused, those that are not applied in another way."""
    return refused.difference(_LIMITS, ["stop"])


def report(model: str, name: str) -> None:
    """Say once that a setting has no effect."""
    if without_effect(frozenset([name])) and (model, name) not in _said:
        _said.add((model, name))
        logger().warning(f"{model} does not take {name} as it is set, so requests go without it.")


class Stopper:
    """Ends a reply at the first stop sequence, for a model that cannot. Call it in place of `on_delta`."""

    def __init__(self, stops: Sequence[str], on_delta: Callable[[list[Delta]], Awaitable[None]] | None) -> None:
        self._pattern = re.compile("|".join(map(re.escape, filter(None, stops))) or "(?!)")
        self._longest = max(map(len, stops))
        self._on_delta = on_delta
        self._held = ""
        self._stopped = False

    async def __call__(self, deltas: list[Delta]) -> None:
        passed: list[Delta] = []
        for delta in deltas:
            if delta is None:
                self._held, self._stopped = "", False
                passed.append(None)
            elif self._stopped:
                continue
            elif isinstance(delta, str):
                passed.append(self._release(self._held + delta))
            else:
                passed += [self._held, delta]
                self._held = ""
        await self._pass_on(passed)

    async def finish(self, reply: Reply) -> None:
        await self._pass_on([self._held])
        if found := self._pattern.search(reply.text):
            reply.text, reply.tool_calls, reply.state = reply.text[: found.start()], [], None
            if reply.finish_reason != "refusal":
                reply.finish_reason = "stop"

    def _release(self, text: str) -> str:
        """The part of `text` that no stop sequence can turn out to begin in."""
        if found := self._pattern.search(text):
            self._held, self._stopped = "", True
            return text[: found.start()]
        safe = max(len(text) - self._longest + 1, 0)
        self._held = text[safe:]
        return text[:safe]

    async def _pass_on(self, deltas: list[Delta]) -> None:
        if self._on_delta and (deltas := [delta for delta in deltas if delta != ""]):
            await self._on_delta(deltas)
