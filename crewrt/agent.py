"""An agent, and the ways to run it alone."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar, Unpack, overload

from pydantic import BaseModel

from crewrt.concurrency import run_sync
from crewrt.crew import Crew
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.crew import AS_RECORDED, LeadIn
from crewrt.definitions.fields import ToolSetting
from crewrt.definitions.task import Task
from crewrt.errors import InputError
from crewrt.kickoffs import Checkpoint
from crewrt.messages import Message
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.run.options import RunOptions, check_options
from crewrt.run.stream import CrewStreamingOutput
from crewrt.runtime.agent import prompts
from crewrt.runtime.crew.arguments import Inputs
from crewrt.store import Store
from crewrt.text import as_text, is_blank

M = TypeVar("M", bound=BaseModel)
Messages = str | Sequence[Message]

_ARGUMENTS = ("messages", "response_format", "input_files", "from_checkpoint")
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class Agent(AgentDefinition):
    """A role, a model and tools. An agent works tasks in a crew, or answers by itself with `kickoff`.

    writer = Agent(role="Writer", goal="Be clear and brief", llm="openai/gpt-6-luna")
    """

    @overload
    async def akickoff(
        self,
        messages: Messages | None,
        response_format: type[M],
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput[M]: ...
    @overload
    async def akickoff(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput: ...
    async def akickoff(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """Have the agent answer by itself, with no crew or task to define.

        Args:
            messages: What is asked: text, or a list of {"role", "content"}, which the model gets with those roles.
            response_format: A model that the answer must fit. The result's `pydantic` is an instance of it.
            input_files: Files for the agent, by name: each a `File`, a path or bytes.
            from_checkpoint: The id of a run to continue. `messages` may then be left out.
            options: Those of `Crew.akickoff`.
        """
        check_options("akickoff", options, RunOptions.__optional_keys__, *_ARGUMENTS)
        return await self._alone(messages, response_format, from_checkpoint).akickoff(
            None, input_files, from_checkpoint, **options
        )

    @overload
    def kickoff(
        self,
        messages: Messages | None,
        response_format: type[M],
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput[M]: ...
    @overload
    def kickoff(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput: ...
    def kickoff(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """The blocking form of `akickoff`."""
        check_options("kickoff", options, RunOptions.__optional_keys__, *_ARGUMENTS)
        return self._alone(messages, response_format, from_checkpoint).kickoff(
            None, input_files, from_checkpoint, **options
        )

    @overload
    def astream(
        self,
        messages: Messages | None,
        response_format: type[M],
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput[CrewOutput[M]]: ...
    @overload
    def astream(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput[CrewOutput]: ...
    def astream(
        self,
        messages: Messages | None = None,
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewStreamingOutput[Any]:
        """Like `akickoff`, but returns a stream of chunks. Read it with `async for` or `for`."""
        check_options("astream", options, RunOptions.__optional_keys__, *_ARGUMENTS)
        return self._alone(messages, response_format, from_checkpoint).astream(
            None, input_files, from_checkpoint, **options
        )

    kickoff_async: ClassVar = akickoff

    async def aexecute_task(
        self, task: Task, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> str:
        """Have this agent work a task, in place of the task's own agent, and return the answer's text.

        Args:
            task: The work.
            context: Text, or an earlier output, in place of the task's `context`.
            tools: Tools in place of the task's and the agent's own.
        """
        return (await task.aexecute_sync(self, context, tools)).raw

    def execute_task(self, task: Task, context: object = None, tools: Sequence[ToolSetting] | None = None) -> str:
        """The blocking form of `aexecute_task`."""
        return task.execute_sync(self, context, tools).raw

    async def work_on(self, task: Task) -> TaskOutput:
        """Run a crew of this one task, which is already this agent's.

        Args:
            task: The work.
        """
        crew = Crew(tasks=[task])
        crew.stand_for(self)
        return (await crew.akickoff()).tasks_output[0]

    async def aforget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """Erase someone's conversations and memories, and every run recorded for them.

        Args:
            scope: The `memory_scope` that their runs were given.
            store: The `store` that those runs were given, if any.
        """
        await Crew(tasks=[], agents=[self]).aforget(scope, store)

    def forget(self, scope: str, store: str | Path | Store | None = None) -> None:
        """The blocking form of `aforget`."""
        run_sync(partial(self.aforget, scope, store))

    def _alone(
        self, messages: Messages | None, response_format: type[BaseModel] | None, resumed: Checkpoint = None
    ) -> Crew:
        lead_in: LeadIn | None = None
        if isinstance(messages, str):
            question = messages
        elif messages is None and resumed:
            question, lead_in = prompts.GO_ON, AS_RECORDED
        else:
            question, lead_in = _split(messages or ())
        crew = Crew(tasks=[Task(description=question, agent=self, output_pydantic=response_format)])
        crew.stand_for(self, lead_in)
        if self.history_budget or self.summary_llm:
            crew.history_budget, crew.summary_llm = self.history_budget, self.summary_llm
        return crew


def _split(messages: Sequence[Message]) -> tuple[str, LeadIn | None]:
    """The question, and the messages that lead up to it."""
    if not (isinstance(messages, Sequence) and messages and all(map(_is_text_message, messages))):
        raise InputError("messages is text, or a list of {'role', 'content'} with text. Put files in input_files.")
    if len(messages) == 1:
        return messages[0]["content"], None
    earlier: list[Message] = []
    for message in messages:
        role, text = _ROLES.get(message["role"]), as_text(message["content"])
        if is_blank(text):  # providers refuse these
            continue
        if role is None:  # such as a tool's result, which a provider takes only with its call
            role, text = "user", f"{message['role']}: {text}"
        earlier.append({"role": role, "content": text})
    earlier.sort(key=lambda message: message["role"] != "system")
    question = prompts.GO_ON
    if earlier and earlier[-1]["role"] == "user":
        question = earlier.pop()["content"]
    return question, LeadIn(earlier, prompts.transcript(messages)) if earlier else None


def _is_text_message(message: object) -> bool:
    return isinstance(message, Mapping) and all(isinstance(message.get(key), str) for key in ("role", "content"))
