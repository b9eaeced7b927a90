"""Names that do not say where the code is. An unnamed crew's runs may be filed under the full path of its file."""

import re
from typing import Any

_FOLDER = r"(?:[A-Za-z]:)?/(?:[^\n]*/)?"
_FILE = r"[^/\n]+\.(?:py:[\w.<>]+|ya?ml|jsonc?)"
_NAME = re.compile(rf"{_FOLDER}(?P<file>{_FILE})")
_NAME_KEYS = frozenset({"crew", "crew_name", "flow_name", "name", "task_id", "agent_role"})
"""Where a crew's name may stand. A question that no task asks has it as its task and role."""
_QUOTED = re.compile(r"""(?<!\w)(?P<quote>['"])(?P<name>(?:[A-Za-z]:)?/.{1,4096}?)(?P=quote)""")


def plain_name(name: str) -> str:
    """Such as `crew.py:Shop.crew`. Any other name is left as it is."""
    found = _NAME.fullmatch(name)
    return found["file"] if found else name


def could_be_shortened(name: str) -> bool:
    """Whether it starts as what `plain_name` leaves of a path does."""
    return re.match(_FILE, name) is not None


def with_plain_names(message: str) -> str:
    """For an error that quotes such a name."""
    return _QUOTED.sub(lambda found: found["quote"] + plain_name(found["name"]) + found["quote"], message)


def plainly_named(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of an event, a question or a part of a report."""
    plain = {key: plain_name(fields[key]) for key in _NAME_KEYS if isinstance(fields.get(key), str)}
    plain |= {key: with_plain_names(fields[key]) for key in ("error", "message") if isinstance(fields.get(key), str)}
    return fields | plain
