"""Filling {placeholders}."""

import re
from collections.abc import Callable, Iterable, Mapping

from crewrt.errors import InputError
from crewrt.text import as_text

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*+)\}")


def fill(template: str, texts: Mapping[str, str] | None, owner: Callable[[], str] = str) -> str:
    """`template` with each placeholder replaced, in one pass. Without inputs it is left as it is.

    `owner` names its definition for an error.
    """
    if texts is None or "{" not in template:
        return template
    try:
        return PLACEHOLDER.sub(lambda found: texts[found[1]], template)
    except KeyError as missing:
        name = missing.args[0]
        raise InputError(
            f"{owner()} uses {{{name}}}, which is not in inputs (got: {', '.join(texts) or 'none'}). "
            f'Pass inputs={{"{name}": ...}}.'
        ) from None


def fill_all(templates: Iterable[str], texts: Mapping[str, str] | None, owner: Callable[[], str]) -> list[str]:
    """A definition's texts as a prompt has them."""
    return [fill(as_text(template).strip(), texts, owner) for template in templates]
