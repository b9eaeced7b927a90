"""Every error that crewrt raises.

CrewError
  DefinitionError (ValueError)     a crew, agent, task, tool or model that cannot work
    CrewChangedError               finished work no longer matches the crew
    UnsafeToolsError               an evaluation would call tools that are not idempotent
  InputError (ValueError)          arguments that a run cannot use
    RunNotFoundError (LookupError)
  RecordingError (ValueError)      a flow's value cannot be recorded, or told from another
  AmbiguousRunError                `task.output` cannot tell which run is meant
  StreamUnfinishedError            a stream has no result yet
  ModelError                       a model call failed
    ModelTimeoutError (TimeoutError)
    ContextOverflowError
    RefusalError
    IncompleteReplyError           empty, or cut off time after time
  ToolError                        a tool's own account of why it failed
    UnknownToolError
  GuardrailError                   no attempt was accepted
    OutputFormatError              the last one did not fit the output model
  JudgeError                       a judging model failed or could not be understood
  NoOutputError                    no task produced anything
  OutputFileError (OSError)
  TaskTimeoutError (TimeoutError)
    StepTimeoutError
  StepRefusedError                 a person would not have an interrupted step repeated
  LoopLimitError (RecursionError)  a flow's method was called too often
  BatchError                       some rows of a batch failed
  RemoteError                      a submitted run failed with an error that is not one of these
  RunCancelledError                a submitted run was cancelled
  QueueFullError                   a Runner has as many runs waiting as it may
  Halt                             stops the run even when raised inside a tool
    BudgetExceededError
    HookError
      HookAborted
    RunPaused
    TapeError                      a recorded test asked for what is not on its tape, or the tape is unusable
    StoreError
      RunBusyError                 another live process holds the run
"""

from __future__ import annotations

import asyncio
import copyreg
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from crewrt.secrets import hide_secrets

if TYPE_CHECKING:
    from crewrt.messages import UsageMetrics
    from crewrt.outputs import CrewOutput, Question, TaskOutput


class CrewError(Exception):
    """The base class of every error that crewrt raises."""

    run_id: str | None = None
    """The id by which to resume the run, or None if no run had begun."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses have required arguments that are not in `args`, which default pickling needs.
        return copyreg.__newobj__, (type(self),), {**vars(self), "args": self.args}  # type: ignore[attr-defined]


class DefinitionError(CrewError, ValueError):
    """A crew, agent, task, tool, model or flow cannot work as it is defined."""


class CrewChangedError(DefinitionError):
    """A run cannot be resumed, because the crew was edited in a way that affects work that had finished."""


class UnsafeToolsError(DefinitionError):
    """An evaluation stopped rather than call tools, steps or other code that would act on the world."""

    names: Sequence[str] = ()
    """Their names."""


class InputError(CrewError, ValueError):
    """A kickoff, or another call, was given an argument that it cannot use."""


class RunNotFoundError(InputError, LookupError):
    """The store holds no such run."""


class RecordingError(CrewError, ValueError):
    """A flow's argument, result or state cannot be written to the run's record, or read back from it."""


class AmbiguousRunError(CrewError, RuntimeError):
    """`task.output` or the like cannot tell which of several overlapping runs is meant. Use the kickoff's result."""


class StreamUnfinishedError(CrewError, RuntimeError):
    """A stream's result was asked for before its run had finished."""


class ModelError(CrewError):
    """A model call failed."""

    def __init__(
        self, message: str, *, status: int | None = None, retryable: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if there was one."""
        self.retryable = retryable
        """Whether sending the same request again may succeed."""
        self.retry_after = retry_after
        """The fewest seconds to wait before sending it again."""


class ModelTimeoutError(ModelError, TimeoutError):
    """The model did not answer in time."""


class ContextOverflowError(ModelError):
    """The prompt is longer than the model can take."""


class RefusalError(ModelError):
    """The model, or its provider's content filter, declined to answer."""


class IncompleteReplyError(ModelError):
    """The model kept giving empty or cut-off replies."""


class ToolError(CrewError):
    """A tool failed. The model is shown the message as that call's result."""


class UnknownToolError(ToolError):
    """The model called a tool that it does not have."""


class GuardrailError(CrewError):
    """Guardrails rejected every attempt at a task."""

    def __init__(self, message: str, task: str, reasons: Sequence[str], output: TaskOutput) -> None:
        super().__init__(message)
        self.task = task
        """The id of the task that failed."""
        self.reasons = list(reasons)
        """Why the attempts were rejected."""
        self.output = output
        """The last rejected draft."""


class OutputFormatError(GuardrailError):
    """The last attempt did not fit the task's output model."""


class JudgeError(CrewError):
    """A judging model gave no usable verdict. The output was neither passed nor rejected."""


class NoOutputError(CrewError):
    """Every task was skipped or empty."""


class OutputFileError(CrewError, OSError):
    """An accepted output or the run's log could not be written to its file."""


class TaskTimeoutError(CrewError, TimeoutError):
    """An agent took longer than its `max_execution_time`."""


class StepTimeoutError(TaskTimeoutError):
    """A step took longer than its `timeout`."""


class StepRefusedError(CrewError):
    """A step was interrupted, and a person refused to have it repeated. So it has no result."""


class LoopLimitError(CrewError, RecursionError):
    """A flow's method was called more than `max_method_calls` times."""


class BatchError(CrewError):
    """Some rows of a batch failed."""

    token_usage: UsageMetrics
    """What all the rows have used, those that failed or paused included."""
    cost: float | None
    """What all the rows have cost in US dollars, or None if a price or a token count is unknown."""

    def __init__(self, message: str, batch_id: str, results: Sequence[CrewOutput | Exception]) -> None:
        super().__init__(message)
        self.batch_id = batch_id
        """The batch's id. Run the batch again with it to retry the unfinished rows."""
        self.results = list(results)
        """Each row's output or error, in input order."""

    @property
    def errors(self) -> dict[int, Exception]:
        """The failed rows' errors, by row index."""
        return {index: result for index, result in enumerate(self.results) if isinstance(result, Exception)}


class RemoteError(CrewError):
    """A submitted run failed with an error that is not one of crewrt's. `type` is the name of its class."""

    def __init__(self, message: str, type: str) -> None:
        super().__init__(f"{type}: {message}")
        self.type = type


class RunCancelledError(CrewError):
    """A submitted run was cancelled. Submitting its id again continues it."""


class QueueFullError(CrewError):
    """A `Runner` refused a run or a batch because too many runs are waiting. Nothing of it was recorded."""


class Halt(CrewError):
    """The base class of errors that stop a run even when raised inside a tool. The model never sees them."""


class BudgetExceededError(Halt):
    """The run reached its budget. It can be resumed with a higher one."""

    is_total = False
    """Whether the limit was the `total_budget` of the run's batch, not the run's own budget."""


class HookError(Halt):
    """A hook raised an error, so the action that it guards did not go ahead."""


class HookAborted(HookError):
    """Raised by a hook to stop the run."""

    def __init__(self, reason: str, source: object = None) -> None:
        super().__init__(reason)
        self.reason = reason
        """Why the hook stopped the run."""
        self.source = source


class RunPaused(Halt):
    """The run has paused until people answer its questions. Resume it with `answers=`."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = list(questions)
        """The questions that are waiting for an answer."""
        asked = "; ".join(f"{question.id}: {question.summary}" for question in self.questions)
        super().__init__(
            f"The run is waiting for answers ({asked}). "
            "Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True})."
        )


class TapeError(Halt):
    """A tape has no reply for a request, or cannot be read or written."""


class StoreError(Halt):
    """The store cannot be opened, read or written."""


class RunBusyError(StoreError):
    """Another process, or another kickoff in this one, is working on this run."""


def describe(error: BaseException) -> str:
    """What events, records and models are told of an error."""
    if isinstance(error, asyncio.CancelledError):
        return "Cancelled"
    return hide_secrets(str(error)) or type(error).__name__


__all__ = [name for name, value in list(globals().items()) if isinstance(value, type) and issubclass(value, CrewError)]
