"""Where the report's masking applies in the API's replies and events."""

from collections import defaultdict
from typing import Any

from crewrt.background.cursor import Cursor
from crewrt.background.following import Follower, News
from crewrt.events import LLMStreamChunkEvent
from crewrt.journal.entries import Entry, History, Kickoff, Prepared, RunStart, SentMessage, TaskList
from crewrt.journal.places import Place, TaskPlace
from crewrt.journal.reader import Tree
from crewrt.report.masking import Masking
from crewrt.store import RunRecord
from crewrt.targets import Target

Json = dict[str, Any]

_ANSWER = frozenset({"raw", "pydantic", "json_dict"})
_WORDS = frozenset(
    """agent agent_role arguments changes description error expected_output message name output params
    response result state summary task_name tool_args""".split()  # noqa: SIM905
)
"""The fields in which a user's or a model's words stand. Ids, kinds and counts are never masked."""
_OUTPUT_EVENTS = ("task_completed", "task_skipped", "crew_kickoff_completed")


class MaskingFollower(Follower):
    """Its masking has caught up with a run's writes before any of their events is told."""

    def __init__(self, target: Target | None, after: str | None) -> None:
        super().__init__(target, Cursor.parse(after) if after else Cursor())
        self.masking = Masking()
        self._places: defaultdict[tuple[Tree, TaskPlace], set[str]] = defaultdict(set)

    def news(self, record: RunRecord, stored: list[tuple[str, bytes]]) -> list[News]:
        news = super().news(record, stored)
        self.masking.is_completed = record.status == "completed"
        self.masking.learn(self._places_to_read(stored))
        return news

    def _places_to_read(self, stored: list[tuple[str, bytes]]) -> dict[Tree, set[str]]:
        """Those of the tasks that these writes bear on. To read all at each move would make a long run quadratic."""
        tasks: set[tuple[Tree, TaskPlace]] = set()
        to_read: defaultdict[Tree, set[str]] = defaultdict(set)
        for path, _ in stored:
            tree, place = self.tree.locate(path)
            if task := Place(place).task:
                self._places[tree, task].add(place)
                tasks.add((tree, task))
            elif _bears_on_all_tasks(tree.entries.get(place)):
                to_read[tree] = set(tree.entries)
        for tree, task in tasks:
            to_read[tree] |= self._places[tree, task]
        return to_read


def _bears_on_all_tasks(entry: Entry | None) -> bool:
    """A kickoff may bring new hooks, and prompts are built from the rest."""
    if isinstance(entry, SentMessage):
        return bool(entry.first)  # it has been edited, and tasks may share it
    return isinstance(entry, Kickoff | RunStart | Prepared | TaskList | History)


def can_be_shown(masking: Masking, chunk: LLMStreamChunkEvent) -> bool:
    """No hook has seen a tool call's arguments yet, and a hidden phrase could be split between two pieces of text."""
    return chunk.reset or not (chunk.tool_call or masking.has_phrases)


def masked_fields(masking: Masking, fields: Json) -> Json:
    return fields | {name: masking.data(fields[name]) for name in _WORDS & fields.keys()}


def masked_output(masking: Masking, output: Json, *, is_result: bool) -> Json:
    """The run's result is what its caller asked for, and programs act on it. So its answers are left whole."""
    masked = masked_fields(masking, output)
    if not is_result:
        masked |= {name: masking.data(output[name]) for name in _ANSWER & output.keys()}
    if "tasks_output" in output:
        masked["tasks_output"] = [masked_output(masking, each, is_result=is_result) for each in output["tasks_output"]]
    return masked


def masked_event(masking: Masking, event: Json) -> Json:
    masked, is_result = masked_fields(masking, event), event.get("final", False)
    if event["type"] in _OUTPUT_EVENTS:
        masked["output"] = masked_output(masking, event["output"], is_result=is_result)
    if event["type"] == "flow_finished" and is_result:
        masked["result"] = event["result"]
    if event.get("inputs"):
        masked["inputs"] = masking.inputs(event["inputs"])
    if "tool_calls" in event:
        masked["tool_calls"] = [call | {"raw": masking.text(call["raw"])} for call in event["tool_calls"]]
    if "questions" in event:
        masked["questions"] = [masked_fields(masking, question) for question in event["questions"]]
    return masked
