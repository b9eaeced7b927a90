"""Building the `TaskOutput` that users get, for a task at work or from a journal alone."""

from collections.abc import Sequence

from crewrt.definitions.task import Task
from crewrt.journal.entries import Charge
from crewrt.journal.places import TaskPlace
from crewrt.journal.reader import Tree
from crewrt.journal.spending import Spending, total_usage
from crewrt.messages import Message
from crewrt.outputs import OutputFormat, TaskOutput
from crewrt.runtime.agent import history
from crewrt.runtime.agent.prompts import Brief
from crewrt.runtime.state import CrewState, TaskState
from crewrt.runtime.task.typed_output import Parsed, value_of
from crewrt.unchecked import unchecked


class Provenance(Spending):
    """With the task's conversation, which is built again from the journal only if someone asks."""

    __slots__ = ("place", "tree")

    def __init__(self, charges: Sequence[Charge], tree: Tree, place: TaskPlace) -> None:
        self.charges, self.tree, self.place = charges, tree, place

    def messages(self) -> list[Message]:
        return history.task_conversation(self.tree, self.place)


def new_output(crew: CrewState, task: TaskState, value: Parsed, *, truncated: bool) -> TaskOutput:
    brief = Brief(task.agent.role, "", "", task.description, task.expected_output)
    provenance = Provenance(task.origin.charges, crew.run.journal.tree, task.place)
    return _output(task.id, task.origin.task_name, brief, value, provenance, truncated=truncated)


def recorded_output(tree: Tree, place: TaskPlace, task: Task | None, charges: Sequence[Charge]) -> TaskOutput:
    """With the `task`, a typed output has its class. Without, it has any loaded class of its name, or none."""
    entry, brief = tree[place.output], history.task_brief(tree, tree[place.start])
    name = task_name(place, task, brief)
    provenance = Provenance(charges, tree, place)
    return _output(place.task_id, name, brief, value_of(entry, task), provenance, entry.truncated, entry.skipped)


def task_name(place: TaskPlace, task: Task | None, brief: Brief) -> str:
    if task is None:
        return place.task_id
    return task.name or brief.description


def _output(
    task_id: str,
    name: str | None,
    brief: Brief,
    value: Parsed,
    provenance: Provenance,
    truncated: bool = False,
    skipped: bool = False,
) -> TaskOutput:
    fields = {
        "raw": value.raw,
        "pydantic": value.pydantic,
        "json_dict": value.json_dict,
        "output_format": format_of(value),
        "description": brief.description,
        "expected_output": brief.expected_output,
        "agent": brief.role,
        "name": name,
        "task_id": task_id,
        "truncated": truncated,
        "skipped": skipped,
        "token_usage": total_usage(provenance.charges),
        "record": provenance,
    }
    return unchecked(TaskOutput, fields)


def format_of(value: Parsed) -> OutputFormat:
    if value.pydantic is not None:
        return OutputFormat.PYDANTIC
    return OutputFormat.RAW if value.json_dict is None else OutputFormat.JSON
