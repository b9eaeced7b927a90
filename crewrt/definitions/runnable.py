"""What crews and flows have in common: the settings of their runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, Field, InstanceOf, PositiveInt

from crewrt.definitions.fields import Model, Verbose
from crewrt.definitions.latest import Tracked
from crewrt.definitions.options import Budget, CheckpointConfig
from crewrt.events import EventBus
from crewrt.hooks import Hook, InterceptionPoint
from crewrt.journal.entries import Signature
from crewrt.journal.spending import total_usage
from crewrt.messages import UsageMetrics
from crewrt.outputs import Question
from crewrt.store import Store, open_store
from crewrt.validation import Listed, Timeout, as_list

F = TypeVar("F", bound=Callable[..., Any])


def _hooks(value: Any) -> Any:
    """Hooks may also be given as a dict of points and their functions."""
    if not isinstance(value, Mapping):
        return value
    return [Hook(point, function) for point, functions in value.items() for function in as_list(functions)]


class Runnable(Tracked):
    """Something that can be kicked off."""

    name: str | None = Field(
        default=None, description="The name under which its runs, and a crew's memories, are stored."
    )
    stream: bool = Field(default=False, description="Whether every kickoff returns a stream, as `astream` does.")
    store: str | Path | Store | None = Field(
        default=None,
        repr=False,
        exclude=True,
        description="Where runs are recorded: a path, 'memory' or a Postgres URL. The default is CREWRT_STORE.",
    )
    checkpoint: bool | CheckpointConfig | None = Field(
        default=None, description="CrewAI's way to name a store or a run to resume. False means store='memory'."
    )
    metadata: dict[str, Any] = Field(default={}, description="Data of your own, stored with each run.")
    budget: Budget | None = Field(default=None, description="The most that one run may spend.")
    human_handler: Callable[[Question], Any] | None = Field(
        default=None, description="Answers each `Question`. If it returns None, the run pauses."
    )
    answer_timeout: Timeout = Field(
        default=None, description="Seconds after which a question counts as refused, unless it has a limit of its own."
    )
    history_budget: PositiveInt | None = Field(
        default=None,
        description="Older turns of a conversation are summarised once its history has more tokens than this.",
    )
    summary_llm: Model = Field(
        default=None, description="The model that summarises that history. The default is the first agent's."
    )
    hooks: Annotated[list[InstanceOf[Hook]], BeforeValidator(_hooks)] = Field(
        default=[], description="Functions that can edit or stop what its runs are about to do."
    )
    listeners: Annotated[list[EventBus | Callable[..., Any]], Listed] = Field(
        default=[], description="Event buses, or functions of (source, event), that hear all of its runs."
    )
    verbose: Verbose = Field(default=False, description="Whether progress and accepted outputs are printed to stderr.")

    kind: ClassVar[str]
    """What messages call it: "crew" or "flow"."""

    @property
    def identity(self) -> str:
        """The name under which its runs are stored."""
        raise NotImplementedError

    @property
    def signature(self) -> Signature | None:
        """What is recorded with each run to say whose it is, where the `identity` does not."""
        return None

    @property
    def task_list(self) -> Sequence[Any]:
        """The tasks that it has of its own."""
        return ()

    @property
    def sees_inputs(self) -> bool:
        """Whether the user's own code gets the inputs, and so may use more of them than the prompts do."""
        return True

    @property
    def hooks_for_children(self) -> Sequence[Hook]:
        """Those of its hooks that apply to what it starts."""
        return ()

    @property
    def event_source(self) -> object:
        """What listeners are given as the `source`."""
        return self

    def fetch_inputs(self) -> set[str]:
        """The names of the inputs that it needs."""
        raise NotImplementedError

    @property
    def usage_metrics(self) -> UsageMetrics | None:
        """The tokens used so far by the current run if there is one, otherwise by the caller's latest run."""
        charges = self.tracker.value("crew.usage_metrics")
        return None if charges is None else total_usage(charges)

    def calculate_usage_metrics(self) -> UsageMetrics:
        """`usage_metrics`, or zeros before any run."""
        return self.usage_metrics or UsageMetrics()

    @property
    def run_store(self) -> Store:
        """The store that its runs are recorded in."""
        return open_store(self.store_setting())

    def on(self, point: InterceptionPoint, **only: Iterable[str]) -> Callable[[F], F]:
        """A decorator that adds a hook to this crew or flow. `crewrt.hooks.on` adds one to every run.

        Args:
            point: Where in a run the decorated function is called.
            only: `agents=` and `tools=`, the roles and tool names that it is limited to.
        """

        def register(function: F) -> F:
            self.hooks.append(Hook(point, function, **only))
            return function

        return register

    def store_setting(self, checkpoint: object = None) -> str | Path | Store | None:
        """The store that a kickoff's `checkpoint` or its own settings name. None leaves it to the surroundings."""
        for config in (checkpoint, self.checkpoint):
            if isinstance(config, CheckpointConfig) and config.store:
                return config.store
        return self.store or ("memory" if self.checkpoint is False else None)
