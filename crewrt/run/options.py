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
    memory_scope: str | None
    """Whose run this is. It recalls only that scope's memories, and `forget` erases it with them."""
    listeners: Sequence[Listener | EventBus]
    """Buses, and functions of (source, event), that hear this run as well as the crew's own."""
    store: str | Path | Store | None
    """Where this run is recorded, in place of the crew's store."""
    deps: Any
    """Anything that your tools, guardrails and callbacks need, as `current_run().deps`. It is never stored."""
    budget: Budget | None
    """The most that this run may spend, in place of the crew's budget."""
    metadata: Mapping[str, Any] | None
    """Data of your own that is stored with the run, laid over the crew's."""
    keep_outputs: bool
    """Go on with the recorded outputs of finished tasks, although those tasks have been edited since."""
    repeat_calls: bool
    """Make calls that are not idempotent, although a replayed run made them, or a flow did with other arguments."""


class RunOptions(SharedOptions, total=False):
    run_id: str | None
    """A name for the run. Kicking it off again continues it, or gives its result."""
    conversation_id: str | None
    """The conversation that this run is the next turn of. It is shown the earlier turns of its `memory_scope`."""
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
