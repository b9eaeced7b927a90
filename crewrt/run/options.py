"""The options that every kickoff takes."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from crewrt.definitions.options import Budget
from crewrt.errors import InputError
from crewrt.events import EventBus, Listener
from crewrt.store import Store
from crewrt.validation import nearest

MAX_NAME = 200


class SharedOptions(TypedDict, total=False):
    """The keyword options that every kind of kickoff takes, including replays and batches."""

    memory_scope: str | None
    """Whose run this is, such as a user's id. It recalls only that scope's memories, and `forget` erases both."""
    listeners: Sequence[Listener | EventBus]
    """Event buses, or functions of (source, event), that hear this run in addition to the crew's listeners."""
    store: str | Path | Store | None
    """Where this run is recorded, in place of the crew's store."""
    deps: Any
    """Anything that your tools, guardrails and callbacks need, as `current_run().deps`. It is never stored."""
    budget: Budget | None
    """The most that this run may spend, in place of the crew's budget."""
    metadata: Mapping[str, Any] | None
    """Data of your own to store with the run. It is merged with the crew's, and wins where both have a key."""
    keep_outputs: bool
    """On resume, keep the recorded outputs of finished tasks even if those tasks have been edited since."""
    repeat_calls: bool
    """Allow calls that are not idempotent to be made again: in a replay, or by a flow with other arguments."""


class RunOptions(SharedOptions, total=False):
    """The keyword options of `kickoff`, `akickoff` and `astream`, on a crew, an agent or a flow."""

    run_id: str | None
    """An id for the run. A second kickoff with the same id resumes the run, or returns its result if it finished."""
    conversation_id: str | None
    """Makes this run the next turn of a conversation. It sees the earlier turns with the same `memory_scope`."""
    answers: Mapping[str, Any] | None
    """People's answers to the run's questions, by question id: each True, False, text or an `Answer`."""


def check_options(method: str, given: Mapping[str, object], known: Collection[str], *positional: str) -> None:
    """Refuse an argument that `method` does not take. `positional` are its others, which a slip may be meant for."""
    if not given:
        return
    for name in given:
        if name not in known:
            choices = [*positional, *sorted(known)]
            meant = nearest(name, choices, 0.7)
            hint = f"Did you mean {meant!r}?" if meant else f"It takes {', '.join(choices)}."
            if not meant and "inputs" in choices:
                hint += f" To fill a placeholder, pass inputs={{{name!r}: ...}}."
            raise InputError(f"{method}() has no argument {name!r}. {hint}")
    if not isinstance(given.get("budget"), Budget | None):
        raise InputError(f"{method}() takes a Budget as its budget, such as Budget(tokens=50_000).")
    for name in ("metadata", "answers"):
        if not isinstance(given.get(name), Mapping | None):
            raise InputError(f"{method}() takes a dict as its {name}, not {type(given[name]).__name__}.")


def check_name(what: str, name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"{what} must be text of 1 to {MAX_NAME} printable characters, not {name!r:.80}.")
