"""A crew, and the ways to run it."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Self, Unpack, cast

from crewrt.concurrency import in_thread, run_sync
from crewrt.definitions.crew import CrewDefinition
from crewrt.definitions.task import Task
from crewrt.errors import InputError
from crewrt.kickoffs import Kickoffs, Launch, run_options
from crewrt.llm import ModelSetting
from crewrt.memory.collection import SearchResult
from crewrt.outputs import CrewOutput
from crewrt.run.options import SharedOptions, check_options
from crewrt.run.run import Run
from crewrt.runtime.crew.arguments import Arguments, Begun, Inputs
from crewrt.runtime.crew.kickoff import kickoff
from crewrt.runtime.state import CrewState

if TYPE_CHECKING:  # slow to import, and few programs need it
    from crewrt.evaluation import Evaluation
    from crewrt.evaluation.options import EvaluationOptions, RunningOptions


class Crew(CrewDefinition, Kickoffs[CrewOutput]):
    """Tasks, and the agents that work them. One crew can serve any number of runs at once.

    result = await Crew(tasks=[research, write]).akickoff({"topic": "tides"})
    """

    async def areplay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[SharedOptions]
    ) -> CrewOutput:
        """Start a new run from one of the tasks, with an earlier run's outputs for those before it.

        Args:
            task_id: The first task to work again, or its id.
            inputs: Values to lay over the earlier run's.
            run_id: The earlier run. The default is this crew's latest.
            options: Those of `akickoff`, but for `answers`. `repeat_calls=True` makes unsafe tool calls again.
        """
        result: CrewOutput = await self._await(self._launch_replay("areplay", task_id, inputs, run_id, options))
        return result

    def replay(
        self, task_id: str | Task, inputs: Inputs = None, *, run_id: str | None = None, **options: Unpack[SharedOptions]
    ) -> CrewOutput:
        """The blocking form of `areplay`."""
        result: CrewOutput = self._block(self._launch_replay("replay", task_id, inputs, run_id, options))
        return result

    async def atest(
        self,
        n_iterations: int,
        eval_llm: ModelSetting | None = None,
        inputs: Inputs = None,
        *,
        openai_model_name: str | None = None,
        **options: "Unpack[RunningOptions]",
    ) -> "Evaluation":
        """Run the crew several times as an evaluation does, have a judge score each task out of 10, and print that.

        Args:
            n_iterations: How many runs to make. One passes if each of its tasks scores 7 or more.
            eval_llm: The judge's model. The default is the first agent's.
            inputs: The values of the {placeholders}.
            openai_model_name: An older name for `eval_llm`.
            options: `allow` and `stand_ins` for tools that are not idempotent, `budget`, and the others that
                `RunningOptions` describes.
        """
        from crewrt.evaluation.evaluating import run_evaluation
        from crewrt.evaluation.options import RunningOptions

        check_options("test", options, RunningOptions.__optional_keys__, "n_iterations", "eval_llm", "inputs")
        if not isinstance(n_iterations, int) or n_iterations < 1:
            raise InputError(f"n_iterations must be a whole number, 1 or more, not {n_iterations!r}.")
        settings: EvaluationOptions = {"repeat": n_iterations, "inputs": inputs, "fresh": True}
        settings["judge"] = eval_llm or openai_model_name
        settings.update(cast("EvaluationOptions", options))
        evaluation = await run_evaluation(self, None, settings)
        await in_thread(print, evaluation)
        return evaluation

    def test(
        self,
        n_iterations: int,
        eval_llm: ModelSetting | None = None,
        inputs: Inputs = None,
        *,
        openai_model_name: str | None = None,
        **options: "Unpack[RunningOptions]",
    ) -> "Evaluation":
        """The blocking form of `atest`."""
        return run_sync(
            partial(self.atest, n_iterations, eval_llm, inputs, openai_model_name=openai_model_name, **options)
        )

    def query_knowledge(
        self, query: str | Sequence[str], results_limit: int = 3, score_threshold: float | None = None
    ) -> list[SearchResult] | None:
        """`knowledge.query`, or None if the crew has no knowledge of its own."""
        knowledge = self.knowledge
        return knowledge.query(query, results_limit) if knowledge else None

    async def areset_memories(self, command_type: str = "all") -> None:
        """Erase what this crew and its agents remember, or have indexed as knowledge.

        Args:
            command_type: "all", "memory", "knowledge", or "kickoff_outputs" for the crew's recorded runs.
        """
        from crewrt.runtime.crew import erasing

        await erasing.reset(self, command_type)

    def reset_memories(self, command_type: str = "all") -> None:
        """The blocking form of `areset_memories`."""
        run_sync(partial(self.areset_memories, command_type))

    def _launch_replay(
        self, method: str, task: str | Task, inputs: Inputs, source: str | None, given: SharedOptions
    ) -> Launch:
        check_options(method, given, SharedOptions.__optional_keys__, "task_id", "inputs", "run_id")
        run, arguments = Run(self, run_options(self, given)), Arguments(inputs)
        arguments.replay_from, arguments.replay_of = task, source
        return Launch(run.id, self._begin(run, arguments).start)

    def _runnable(self) -> Self:
        return self

    def _begin(self, run: Run, arguments: Arguments) -> Begun:
        state = CrewState(self, run)
        arguments.lead_in = self._making.lead_in
        return Begun(state.view, partial(kickoff, state, arguments))
