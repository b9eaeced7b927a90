"""`Flow`, the class that users derive from."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, Unpack, cast, get_args, get_origin

import anyio
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typing_extensions import TypeVar

from crewrt.concurrency import call, run_sync
from crewrt.errors import InputError
from crewrt.flow.asking import asker, put_question
from crewrt.flow.calling import awaited_or_done
from crewrt.flow.classes import persistence as saved
from crewrt.flow.classes.feedback import HumanFeedbackResult, PendingFeedbackContext, as_answer, flow_config
from crewrt.flow.classes.instance import CORE, SETTINGS, Blueprint, Core, classes_of, core_of, snapshots_of, state_of
from crewrt.flow.classes.runnable import OPTIONS, ClassFlow
from crewrt.flow.classes.state import TellingAttributes, new_state, own_copy, parts_of, take_inputs
from crewrt.flow.classes.wiring import wiring_of
from crewrt.flow.steps import step
from crewrt.journal.spending import total_usage
from crewrt.journal.values import decode
from crewrt.kickoffs import BatchOptions, Checkpoint
from crewrt.messages import UsageMetrics
from crewrt.run.options import RunOptions
from crewrt.run.stream import CrewStreamingOutput
from crewrt.runtime.crew.arguments import Inputs
from crewrt.store import Store

S = TypeVar("S")
R = TypeVar("R", default=Any)


class Flow(TellingAttributes, Generic[S, R]):
    """A flow written as a class, whose methods share one state and run when other methods finish.

    Each call of a method is recorded, so a resumed run does not repeat those that finished.

    class Greeting(Flow):
        @start()
        def name(self): return "Ada"

        @listen(name)
        def greet(self, name): return f"Hello, {name}"
    """

    initial_state: Any = None
    """A dict, a pydantic model or a model's class. `Flow[Model]` is another way to give the class."""
    name: Any = None
    """The name under which its runs are stored. The default is the class's name."""
    persistence: Any = None
    """Where `persist` saves the state. Giving one saves it after every method."""
    stream: Any = False
    """Whether every kickoff returns a stream, as `astream` does."""
    input_provider: Any = None
    """The `InputProvider` that answers `ask`."""
    max_method_calls: int = 100
    """The most calls of one method in a run."""
    verbose: Any = False
    """Whether its progress is printed to stderr."""

    _crewrt_blueprint: ClassVar[Blueprint] = Blueprint({}, None)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        model = cls._crewrt_blueprint.model
        for base in vars(cls).get("__orig_bases__", ()):
            if isinstance(origin := get_origin(base), type) and issubclass(origin, Flow):
                kinds = get_args(base)[:1] if origin is Flow else get_args(base)  # Flow's second is its result
                models = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
                model = next(iter(models), model)
        cls._crewrt_blueprint = Blueprint(wiring_of(cls), model)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        """So that a subclass has a state even if its `__init__` does not call this class's."""
        flow, blueprint = super().__new__(cls), cls._crewrt_blueprint
        for base in cls.__mro__[: cls.__mro__.index(Flow)]:
            for name, value in vars(base).items():
                if isinstance(value, FieldInfo):
                    vars(flow).setdefault(name, value.get_default(call_default_factory=True))
                elif type(value) in (list, dict, set) and not name.startswith(("__", "_crewrt")):
                    vars(flow).setdefault(name, own_copy(value))
        vars(flow)[CORE] = Core(blueprint, new_state(blueprint.model, flow.initial_state))
        return flow

    def __init__(self, **given: Any) -> None:
        """Takes the settings above; `store`, `budget` and a crew's other options; attributes; and values of state."""
        core = core_of(self)
        for name in ("tracing", "suppress_flow_events"):  # CrewAI's, which change nothing here
            given.pop(name, None)
        declared = {name for base in type(self).__mro__ for name in vars(base).get("__annotations__", ())}
        if "initial_state" in given:
            core.state = new_state(core.blueprint.model, given["initial_state"])
        for name in list(given):
            if name in OPTIONS and name not in declared:
                core.options[name] = given.pop(name)
            elif name in SETTINGS or name in declared or name in vars(self):
                setattr(self, name, given.pop(name))
        take_inputs(core.state, given, f"the flow {type(self).__name__!r}", whole=False)

    @property
    def state(self) -> S:
        """A dict, or an instance of the model. It has an `id`, and lasts from one kickoff to the next."""
        return state_of(self)  # type: ignore[return-value]

    @property
    def flow_id(self) -> str:
        """The state's id."""
        return str(parts_of(core_of(self).state).get("id", ""))

    @property
    def state_restored(self) -> bool:
        """Whether the latest kickoff found a saved state under the `id` in its inputs."""
        return core_of(self).was_restored

    @property
    def method_outputs(self) -> list[Any]:
        """The result of each method of the latest run, in the order in which they finished."""
        return [result() for result in core_of(self).outputs]

    @property
    def human_feedback_history(self) -> list[HumanFeedbackResult]:
        """All the feedback that its methods have had."""
        return list(core_of(self).feedback)

    @property
    def last_human_feedback(self) -> HumanFeedbackResult | None:
        """The latest feedback that any of its methods had."""
        return next(reversed(core_of(self).feedback), None)

    @property
    def pending_feedback(self) -> PendingFeedbackContext | None:
        """The request for feedback that the flow is waiting on, if any. `resume` answers it."""
        pending = core_of(self).pending
        return pending and decode(pending["context"], classes_of(self), "The pending feedback")  # type: ignore[return-value]

    @property
    def usage_metrics(self) -> UsageMetrics:
        """What every crew and model call of the latest run used."""
        return total_usage(core_of(self).charges)

    async def akickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        restore_from_state_id: str | None = None,
        **options: Unpack[RunOptions],
    ) -> R:
        """Run the flow, and give the result of the method that finishes last.

        Args:
            inputs: Values to merge into the state. With `persist`, an `id` loads the state that was saved under it.
            input_files: Files to put in the state, by name.
            from_checkpoint: The id of a run to continue.
            restore_from_state_id: The id of a saved state to start from, under a new id.
            options: Those of `Crew.akickoff`.
        """
        runnable = ClassFlow.of(self, forked_from=restore_from_state_id)
        return cast(R, await runnable.akickoff(inputs, input_files, from_checkpoint, **options))

    def kickoff(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        restore_from_state_id: str | None = None,
        **options: Unpack[RunOptions],
    ) -> R:
        """The blocking form of `akickoff`."""
        runnable = ClassFlow.of(self, forked_from=restore_from_state_id)
        return cast(R, runnable.kickoff(inputs, input_files, from_checkpoint, **options))

    def astream(
        self,
        inputs: Inputs = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput[R]:
        """Like `akickoff`, but returns a stream of the chunks of its crews and model calls."""
        return ClassFlow.of(self).astream(inputs, input_files, from_checkpoint, **options)

    async def akickoff_for_each(self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]) -> list[R]:
        """As `Crew.akickoff_for_each`. Each row has a copy of this instance."""
        return await ClassFlow.of(self, as_template=True).akickoff_for_each(inputs, **options)

    def kickoff_for_each(self, inputs: Iterable[Mapping[str, Any]], **options: Unpack[BatchOptions]) -> list[R]:
        """The blocking form of `akickoff_for_each`."""
        return ClassFlow.of(self, as_template=True).kickoff_for_each(inputs, **options)

    async def kickoff_async(self, *args: Any, **kwargs: Any) -> R:
        """Another name for `akickoff`."""
        return await self.akickoff(*args, **kwargs)

    async def aforget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """Erase every run, saved state and memory of a `memory_scope`, in this flow's store and its persistence.

        Args:
            scope: The `memory_scope` that its runs were given.
            store: The `store` that those runs were given, if any.
        """
        runnable = ClassFlow.of(self)
        await runnable.aforget(scope, store)
        for place in saved.persistences_of(self):
            if (other := saved.store_of(place, runnable.run_store)) is not runnable.run_store:
                await other.delete(scope=scope)

    def forget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """The blocking form of `aforget`."""
        run_sync(partial(self.aforget, scope, store))

    def plot(self, filename: str | Path = "crewrt_flow.html", show: bool = True) -> str:
        """Draw the methods and what triggers each, on one page that needs no network. It runs nothing.

        Args:
            filename: Where to write it. ".html" is added if the name lacks it.
            show: Whether to open it in a browser, if this program has a terminal.

        Returns:
            The page's path.
        """
        from crewrt.flow.classes.plot import write_plot

        return write_plot(self, Path(filename), show=show)

    def ask(self, message: str, timeout: float | None = None, metadata: dict[str, Any] | None = None) -> Any:
        """Ask a person, and return their words. In async code, await it.

        It returns None if they take too long or the `input_provider` fails.

        With no provider it asks as `crewrt.ask` does, and so may pause the run.

        Args:
            message: The question.
            timeout: Seconds to wait.
            metadata: Data of your own, for the provider.
        """
        own = asker()
        provider: Any = self.input_provider or flow_config.input_provider

        @step(name="ask", idempotent=True)
        async def request(message: str) -> str | None:
            with anyio.move_on_after(timeout), suppress(Exception):
                said = await call(provider.request_input, message, self, metadata=metadata)
                return None if (words := getattr(said, "text", said)) is None else str(words)
            return None

        async def put() -> str | None:
            answer = await put_question(own, "text", message, None, timeout=timeout)
            if answer.expired:
                return None
            return answer.text or ("yes" if answer.approved else "")

        return request(message) if provider else awaited_or_done("ask()", own, put)

    @classmethod
    def from_pending(cls, flow_id: str, persistence: Any = None, memory_scope: str | None = None, **given: Any) -> Self:
        """Load the flow that is waiting for feedback under this id. Then call `resume` with the feedback.

        Args:
            flow_id: The id in the `HumanFeedbackPending`'s context.
            persistence: The flow's, if it has one that its class does not name.
            memory_scope: The run's, if it has one.
            **given: Arguments for the class.
        """
        flow = cls(**given)
        flow.persistence = persistence or flow.persistence
        store = saved.pending_store(flow, ClassFlow.of(flow).run_store)
        pending = core_of(flow).pending = run_sync(partial(saved.load, store, "pending", flow_id, memory_scope))
        if pending is None:
            raise InputError(f"No flow waits for feedback under the id {flow_id!r}.")
        snapshots_of(flow).restore(pending["state"])
        return flow

    async def resume_async(self, feedback: str = "", **options: Unpack[RunOptions]) -> Any:
        """Give the feedback that the flow waits for, and go on from there.

        Args:
            feedback: The person's words.
            options: Those of `Crew.akickoff`, such as `deps`.
        """
        pending = core_of(self).pending
        if pending is None:
            raise InputError("This flow waits for no feedback. Get the one that does with from_pending(flow_id).")
        options["store"] = options.get("store") or pending["store"]
        options["answers"] = {pending["question"]: as_answer(feedback)}
        try:
            return await self.akickoff(from_checkpoint=pending["run_id"], **options)
        finally:
            if core_of(self).pending is pending:
                core_of(self).pending = None

    def resume(self, feedback: str = "", **options: Unpack[RunOptions]) -> Any:
        """The blocking form of `resume_async`."""
        return run_sync(partial(self.resume_async, feedback, **options))

    def digest_as(self) -> str:
        """What stands for it among a step's arguments, so that a method can be a step."""
        return type(self).__name__
