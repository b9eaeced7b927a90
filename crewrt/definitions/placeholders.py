"""Filling {placeholders}."""

import re
from collections.abc import Callable, Iterable, Mapping

from crewrt.errors import InputError
from crewrt.text import as_text

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*+)\}")


def fill(template: str, texts: Mapping[str, str] | None, owner: str = "") -> str:
    """`template` with each placeholder replaced, in one pass. Without inputs it is left as it is."""
    if texts is None or "{" not in template:
        return template
    try:
        return PLACEHOLDER.sub(lambda found: texts[found[1]], template)
    except KeyError as missing:
        name = missing.args[0]
        raise InputError(
            f"{owner} uses {{{name}}}, which is not in inputs (got: {', '.join(texts) or 'none'}). "
            f'Pass inputs={{"{name}": ...}}.'
        ) from None


def fill_all(templates: Iterable[str], texts: Mapping[str, str] | None, owner: Callable[[], str]) -> list[str]:
    """A definition's texts as a prompt has them. `owner` names it for an error."""
    filled = []
    for template in templates:
        text = as_text(template).strip()
        filled.append(fill(text, texts, owner()) if "{" in text else text)
    return filled
