"""What the codecs share.

A codec is a module with `encode(llm, route, request, schema, rejected) -> Encoded` and a `Reader` class.
"""

from typing import Any, NamedTuple

from crewrt.messages import UsageMetrics


class Encoded(NamedTuple):
    """A request. `options` names what crewrt put in unasked, and can leave out if the provider rejects it."""

    path: str
    body: dict[str, Any]
    options: list[str]


def given(**fields: Any) -> dict[str, Any]:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def merge(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """`body` with the user's own parameters laid over it. Their tools are added, and None removes a field."""
    for name, value in params.items():
        present = body.get(name)
        if value is None:
            body.pop(name, None)
        elif isinstance(present, dict) and isinstance(value, dict):
            body[name] = {**present, **value}
        else:
            body[name] = [*present, *value] if name == "tools" and present else value
    return body


def count_tier(usage: UsageMetrics, tier: object) -> None:
    """Note the service tier that a reply names, if it has a price of its own."""
    if tier in ("priority", "fast"):
        usage.priority_requests = 1
    elif tier == "ultrafast":
        usage.ultrafast_requests = 1
    elif tier == "flex":
        usage.flex_requests = 1


def add_turn(turns: list[dict[str, Any]], role: str, key: str, parts: list[dict[str, Any]]) -> None:
    """Append `parts` under `key`, to the last turn if it has the same role, since roles must alternate."""
    if turns and turns[-1]["role"] == role:
        turns[-1][key] += parts
    elif parts:
        turns.append({"role": role, key: parts})
