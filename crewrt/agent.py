"""An agent, and the ways to run it alone."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Unpack

from pydantic import BaseModel

from crewrt.crew import Crew
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.fields import ToolSetting
from crewrt.definitions.task import Task
from crewrt.errors import InputError
from crewrt.kickoffs import Checkpoint
from crewrt.messages import Message
from crewrt.outputs import CrewOutput, TaskOutput
from crewrt.run.options import RunOptions, check_options
from crewrt.runtime.crew.arguments import Inputs

_ARGUMENTS = ("messages", "response_format", "input_files", "from_checkpoint")


class Agent(AgentDefinition):
    """Works tasks with a model and tools.

    writer = Agent(role="Writer", goal="Be clear and brief", llm="openai/gpt-6-luna")
    """

    async def akickoff(
        self,
        messages: str | Sequence[Message],
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """Answer alone, as a crew of one task.

        Args:
            messages: What is asked: text, or a list of {"role", "content"}.
            response_format: A model that the answer must fit. The result's `pydantic` is an instance of it.
            input_files: Files for the agent, by name: each a `File`, a path or bytes.
            from_checkpoint: The id of a run to continue.
            options: Those of `Crew.akickoff`.
        """
        check_options("akickoff", options, RunOptions.__optional_keys__, *_ARGUMENTS)
        return await self._alone(messages, response_format).akickoff(None, input_files, from_checkpoint, **options)

    def kickoff(
        self,
        messages: str | Sequence[Message],
        response_format: type[BaseModel] | None = None,
        input_files: Inputs = None,
        from_checkpoint: Checkpoint = None,
        **options: Unpack[RunOptions],
    ) -> CrewOutput:
        """`akickoff`, blocking."""
        check_options("kickoff", options, RunOptions.__optional_keys__, *_ARGUMENTS)
        return self._alone(messages, response_format).kickoff(None, input_files, from_checkpoint, **options)

    kickoff_async: ClassVar = akickoff

    async def aexecute_task(
        self, task: Task, context: object = None, tools: Sequence[ToolSetting] | None = None
    ) -> str:
        """The text of `task.aexecute_sync`, with this agent in the place of the task's own.

        Args:
            task: The work.
            context: Text, or an earlier output, in place of the task's `context`.
            tools: Tools in place of the task's and the agent's own.
        """
        return (await task.aexecute_sync(self, context, tools)).raw

    def execute_task(self, task: Task, context: object = None, tools: Sequence[ToolSetting] | None = None) -> str:
        """`aexecute_task`, blocking."""
        return task.execute_sync(self, context, tools).raw

    async def work_on(self, task: Task) -> TaskOutput:
        """Run a crew of this one task, which is already this agent's.

        Args:
            task: The work.
        """
        crew = Crew(tasks=[task])
        crew.stand_for(self)
        return (await crew.akickoff()).tasks_output[0]

    def _alone(self, messages: str | Sequence[Message], response_format: type[BaseModel] | None) -> Crew:
        crew = Crew(tasks=[Task(description=_as_text(messages), agent=self, output_pydantic=response_format)])
        crew.stand_for(self)
        return crew


def _as_text(messages: str | Sequence[Message]) -> str:
    if isinstance(messages, str):
        return messages
    if not all(isinstance(m, Mapping) and "role" in m and isinstance(m.get("content"), str) for m in messages):
        raise InputError("messages is text, or a list of {'role', 'content'} with text. Put files in input_files.")
    if len(messages) == 1:
        return str(messages[0]["content"])
    return "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
