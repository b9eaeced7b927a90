"""What a tool, guardrail, callback or step can learn about its run."""

from collections.abc import Mapping
from typing import Any

from crewrt.errors import DefinitionError
from crewrt.journal import places
from crewrt.messages import Message
from crewrt.run.run import Run, running


class CurrentRun:
    """What `current_run()` returns: facts about the run that is under way.

    It is not a tuple or a dataclass, so printing it, or returning it from a tool, cannot reveal `deps`.
    """

    __slots__ = ("_run",)

    def __init__(self, run: Run) -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"CurrentRun(run_id={self.run_id!r})"

    @property
    def run_id(self) -> str:
        """The id by which the run is resumed."""
        return self._run.id

    @property
    def memory_scope(self) -> str | None:
        """The run's `memory_scope`, if it has one."""
        return self._run.scope

    @property
    def deps(self) -> Any:
        """What the kickoff was given as `deps=`. A nested run that was given none has the outer run's."""
        given = (run.options.get("deps") for run in self._outwards())
        return next((deps for deps in given if deps is not None), None)

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The run's metadata, merged over that of any outer runs. A resumed run has what it was started with."""
        metadata: dict[str, Any] = {}
        for run in reversed(self._outwards()):
            given = run.options.get("metadata") or {}
            metadata.update(given)
            if run.resumed:
                metadata.update(run.journal.tree[places.RUN].metadata or {})
        return metadata

    @property
    def conversation_id(self) -> str | None:
        """The conversation that the run is a turn of, if any."""
        return self._run.conversation_id

    @property
    def history(self) -> list[Message]:
        """The conversation's earlier turns, as {"role", "content"}. The first may begin with a summary."""
        return [dict(message) for message in self._run.history]

    def _outwards(self) -> list[Run]:
        runs = [self._run]
        while outer := runs[-1].outer:
            runs.append(outer)
        return runs


def current_run() -> CurrentRun:
    """The run that called this tool, guardrail, callback, step or hook.

    def refund(order: int) -> str:
        return current_run().deps.billing.refund(order)
    """
    run = running.get()
    if run is None:
        raise DefinitionError(
            "current_run() has a value only in code that a run calls, such as a tool. "
            "If that starts a thread of its own, read the value first and pass it on."
        )
    return CurrentRun(run)
