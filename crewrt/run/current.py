"""What a tool, guardrail or callback can learn about its run."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from crewrt.errors import DefinitionError
from crewrt.run.run import Run, running


class CurrentRun(NamedTuple):
    run_id: str
    """The id by which the run is resumed."""
    memory_scope: str | None
    deps: Any
    """What the kickoff was given as `deps=`, else what the run around it was."""
    metadata: Mapping[str, Any]


def current_run() -> CurrentRun:
    """The run that called this tool, guardrail, callback or hook.

    def refund(order: int) -> str:
        return current_run().deps.billing.refund(order)
    """
    run = running.get()
    if run is None:
        raise DefinitionError(
            "current_run() has a value only in code that a run calls, such as a tool. "
            "If that starts a thread of its own, read the value first and pass it on."
        )
    deps, metadata = None, dict[str, Any]()
    for each in _outermost_first(run):
        if each.options.get("deps") is not None:
            deps = each.options["deps"]
        metadata.update(each.options.get("metadata") or {})
    return CurrentRun(run.id, run.scope, deps, metadata)


def _outermost_first(run: Run) -> list[Run]:
    return [*_outermost_first(run.outer), run] if run.outer else [run]
