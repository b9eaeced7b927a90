"""Keeping the environment's secrets out of the error texts that are recorded, logged and shown to models."""

import os
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "***"
SHORTEST = 6

_NAME = r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|DSN|WEBHOOK|COOKIE|SALT|_(PASS|PWD|PAT))(_|$)"
_URL_PASSWORD = r"://[^/:@\s]*:([^\s]+)@"
_SETTING = r"[\d.]{1,7}|true|false|enabled|disabled|default|(/[\w.-]+){2,}"


def is_secret_name(name: str) -> bool:
    """Whether a variable of that name is likely to hold a secret."""
    return re.search(_NAME, name.upper()) is not None


def hide_secrets(text: str) -> str:
    """`text` without the value of any variable that is named like a secret, nor a password from any one's URL."""
    for secret in sorted(set(environment_secrets()), key=len, reverse=True):
        for spelling in {secret, quote(secret, errors="replace"), quote_plus(secret, errors="replace")}:
            text = text.replace(spelling, HIDDEN)
    return text


def environment_secrets() -> Iterator[str]:
    for name, value in list(os.environ.items()):
        value = value.strip()
        if len(value) < SHORTEST:
            continue
        if is_secret_name(name) and not re.fullmatch(_SETTING, value, re.IGNORECASE):
            yield value
            yield repr(value)[1:-1]  # as a KeyError or a printed dict has it
        if "://" in value and (found := re.search(_URL_PASSWORD, value)):
            yield from (password for password in (found[1], unquote(found[1])) if len(password) >= SHORTEST)
            yield f":{found[1]}@"
