"""The difference between two pieces of JSON data, so that a value which grows is not recorded whole each time.

A change is {"set": value}, {"append": more}, {"add": number}, {"drop": true}, or {"in": {key or index: change}}.
A list's may have both "in" and "append".
"""

from typing import Any

from pydantic_core import to_json

from crewrt.journal.entries import Json

ABSENT: Any = object()

_SHORT = 100  # characters


def difference(old: Any, new: Any, *, counting: bool = False) -> Json | None:
    """What turns `old` into `new`, or None if they are the same. With `counting`, a whole number is added to."""
    if is_same(old, new):
        return None
    if new is ABSENT:
        return {"drop": True}
    kind = type(new)
    if kind is not type(old):
        return {"set": new}
    if kind is int and counting:
        return {"add": new - old}
    if kind is str and (counting or len(old) > _SHORT) and old and new.startswith(old):
        return {"append": new[len(old) :]}
    if kind is list and len(new) > len(old):
        return {**(difference(old, new[: len(old)], counting=counting) or {}), "append": new[len(old) :]}
    if kind is list and len(new) == len(old):
        pairs = {str(index): pair for index, pair in enumerate(zip(old, new, strict=True))}
    elif kind is dict and [key for key in old if key in new] + [key for key in new if key not in old] == list(new):
        pairs = {key: (old.get(key, ABSENT), new.get(key, ABSENT)) for key in old | new}
    else:
        return {"set": new}
    changes = {key: difference(*pair, counting=counting) for key, pair in pairs.items()}
    return {"in": {key: change for key, change in changes.items() if change}}


def applied(old: Any, change: Json) -> Any:
    """`old` with the change, which may have been made to another value. `old` itself is left as it is."""
    if "set" in change:
        return change["set"]
    if "drop" in change:
        return ABSENT
    if "in" in change:
        old = _applied_inside(old, change["in"])
    more = change.get("append", change.get("add"))
    if more is None:
        return old
    return old + more if type(old) is type(more) else more


def _applied_inside(old: Any, changes: Json) -> Any:
    if isinstance(old, list):
        return [applied(item, changes[str(at)]) if str(at) in changes else item for at, item in enumerate(old)]
    new = dict(old) if isinstance(old, dict) else {}
    for key, change in changes.items():
        new[key] = applied(new.get(key, ABSENT), change)
        if new[key] is ABSENT:
            del new[key]
    return new


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, this tells 1 from True and 1.0, and minds the order of keys."""
    if one is other:
        return True
    if type(one) is not type(other) or one != other:
        return False
    return type(one) not in (list, dict) or to_json(one) == to_json(other)
