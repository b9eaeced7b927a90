"""Keeping keys off a tape, wherever a prompt, a reply or an error repeats one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from pydantic import SecretStr

from crewrt.llm import BaseLLM
from crewrt.secrets import environment_secrets
from crewrt.testing.requests import is_credential
from crewrt.testing.tape import ANYTHING

HIDDEN = "[hidden:secret]"
"""In a recorded prompt, it matches any one word, or none. It is spelt as no crew's own redaction would be."""

_SHORTEST = 8
_WORD = r"[A-Za-z]{1,15}"  # such as "postgres" or "password", which a reply may well use for itself


class Secrets:
    def __init__(self) -> None:
        self._known: set[str] = set()
        self._models: dict[int, BaseLLM] = {}

    def note(self, llm: BaseLLM) -> None:
        """Learn a model's keys and the environment's now, since a test may unset them before its block ends."""
        if id(llm) not in self._models:
            self._models[id(llm)] = llm
            self._known.update(environment_secrets())
            self._known.update(secret for member in llm._chain() for secret in _secrets_of(member))

    def hide(self, data: Any) -> Any:
        """A copy of JSON data without them."""
        # A tape has text as lines, so a key of several is hidden line by line.
        found = {line.strip() for secret in (*self._known, *environment_secrets()) for line in secret.split("\n")}
        secrets = [secret for secret in found if len(secret) >= _SHORTEST and not re.fullmatch(_WORD, secret)]
        spellings = {spell(secret, errors="replace") for secret in secrets for spell in (quote, quote_plus)}
        if not secrets:
            return data
        longest_first = sorted({*secrets, *spellings}, key=len, reverse=True)
        return _replaced(data, re.compile("|".join(map(re.escape, longest_first))))


def _replaced(data: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(data, str):
        return pattern.sub(lambda secret: ANYTHING if " " in secret[0] else HIDDEN, data)
    if isinstance(data, list):
        return [_replaced(item, pattern) for item in data]
    if isinstance(data, dict):
        return {key: _replaced(value, pattern) for key, value in data.items()}
    return data


def _secrets_of(llm: BaseLLM) -> Iterator[str]:
    yield from _named_as_secret(vars(llm) | (llm.__pydantic_private__ or {}))
    with suppress(ValueError):
        address = urlsplit(llm.base_url or "")
        yield unquote(address.password or address.username or "")
        yield from (value for name, value in parse_qsl(address.query) if "version" not in name)


def _named_as_secret(fields: dict[Any, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _named_as_secret(value)
        elif isinstance(value, SecretStr):
            yield value.get_secret_value()
        elif isinstance(value, str) and isinstance(name, str) and is_credential(name):
            key = value.strip().removeprefix("Bearer ")
            yield from (key, key.rpartition(" ")[2])  # a header may name some other scheme
