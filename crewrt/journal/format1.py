"""Entries as crewrt 0.1.0 wrote them, in today's form. No other file knows the old one.

They are converted each time that they are read, and are never rewritten. A resumed run has both forms side by side.
"""

from collections.abc import Callable

from crewrt.journal import places
from crewrt.journal.entries import Json, Outline, State

_ENDINGS = {"RunPaused": "paused", "CancelledError": "cancelled", "Exit": "cancelled"}


def is_format1(data: Json) -> bool:
    return "sequence" not in data


def convert(place: str, data: Json) -> tuple[str, Json]:
    """The entry's place and data in today's form. `data` is used up."""
    if data["kind"] == "error":
        return places.kickoff(0), _error(data)
    if change := _CHANGES.get(data["kind"]):
        change(place, data)
    return place, data


def _error(data: Json) -> Json:
    """Only a run's latest failure was kept, and nothing of its starts."""
    return {
        "kind": "kickoff",
        "end": data["at"],
        "status": _ENDINGS.get(data["type"], "failed"),
        "error_type": data["type"],
        "error": data["message"],
        "failed_task": data.get("task"),
    }


def _reply(place: str, data: Json) -> None:
    data["provider_state"] = data.pop("state", None)
    data["state"] = State.UNHOOKED if data.pop("unhooked", False) else State.DONE
    conversation = place.split("/")[-2]
    if not conversation.isdigit():
        data["purpose"] = conversation.partition("-")[0]


def _tool(place: str, data: Json) -> None:
    if data.pop("unhooked", False):
        data["state"] = State.UNHOOKED
    elif "text" not in data and "text_at" not in data:
        data["state"] = State.STARTED if data["ran"] else State.WAITING
    data["outcome"] = {False: "ok", True: "failed", "unknown": "unknown"}[data.pop("failed", False)]
    data["is_answer"] = data.pop("answer", False)


def _question(place: str, data: Json) -> None:
    question = data.pop("question")
    del question["output"]
    data["subject"] = question.pop("kind")
    data.update(question)
    data["state"] = State.DONE if "answer" in data else State.WAITING


def _task(place: str, data: Json) -> None:
    data["outline"] = {name: data.pop(name) for name in Outline.__annotations__}


def _delegation(place: str, data: Json) -> None:
    filled = data.pop("filled")
    data.update(role=filled["role"], goal=filled["goal"], backstory=filled["backstory"])


def _tasks(place: str, data: Json) -> None:
    data["ids"] = [task["id"] for task in data.pop("tasks")]


def _replay(place: str, data: Json) -> None:
    data["from_task"] = data.pop("from")


def _value(place: str, data: Json) -> None:
    if "class" in data:
        data["class_name"] = data.pop("class") or ""
        data["format"] = "pydantic" if data["class_name"] else "json"


def _result(place: str, data: Json) -> None:
    _value(place, data)
    if place != places.RESULT:
        data["kind"] = "result output"


_CHANGES: dict[str, Callable[[str, Json], None]] = {
    "reply": _reply,
    "tool": _tool,
    "question": _question,
    "task": _task,
    "delegation": _delegation,
    "tasks": _tasks,
    "replay": _replay,
    "verdict": _value,
    "output": _value,
    "result": _result,
}
