"""What a person says to a question: reading it, checking it, and carrying it as JSON."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_jsonable_python

from crewrt.errors import InputError
from crewrt.journal.entries import Asked, Json, State
from crewrt.journal.reader import Tree
from crewrt.text import as_text

APPROVALS = frozenset({"y", "yes", "ok", "approve", "approved"})
REFUSALS = frozenset({"n", "no"})


class Answer(NamedTuple):
    """What a person said to a question. One can be given wherever True or text can.

    Answer(approved=True, arguments={"euros": 150}, by="duty manager")
    """

    approved: bool
    """Whether the person said yes."""
    text: str = ""
    """Their words, if any."""
    arguments: Mapping[str, Any] | None = None
    """For a tool call that is approved: values that replace the model's. They are validated again."""
    by: str | None = None
    """Who answered, for the record."""
    at: float | None = None
    """When, in Unix seconds. The default is the moment at which the run or its handle is given the answer."""
    expired: bool = False
    """Whether the question's deadline passed with no answer."""

    @classmethod
    def of(cls, asked: Asked) -> "Answer":
        """The answer that a question has on record."""
        text = asked.answer if isinstance(asked.answer, str) else ""
        if asked.said and (asked.message is not None or asked.answer is True):
            text = asked.said
        return cls(asked.answer is True, text, asked.changes, asked.by, asked.end, asked.expired)


Given = bool | str | Answer
AnswerJson = bool | str | Json

_TYPES: dict[str, Any] = {
    "approved": bool,
    "text": str,
    "arguments": Mapping | None,
    "by": str | None,
    "at": int | float | None,
    "expired": bool,
}


def from_json(given: object) -> Given | None:
    """An answer in any form, checked: None if it is no answer. It undoes `to_json`, as `answers=` does by itself."""
    if given is None or isinstance(given, bool):
        return given
    if isinstance(given, str):
        return as_text(given).strip() or None
    if isinstance(given, Mapping) and "approved" in given and given.keys() <= _TYPES.keys():
        given = Answer(**given)
    if not isinstance(given, Answer):
        raise InputError(f"An answer is True, False, text, an Answer or None, not {type(given).__name__}.")
    for name, value in given._asdict().items():
        if not isinstance(value, _TYPES[name]):
            raise InputError(f"An Answer's {name} cannot be {value!r:.60}.")
    if given.arguments and not given.approved:
        raise InputError("An Answer that refuses a call cannot change its arguments. Approve it, or give text.")
    try:
        arguments = to_jsonable_python(dict(given.arguments or {}))
    except (PydanticSerializationError, ValueError) as error:
        raise InputError(f"An Answer's arguments must be data that JSON can hold: {error}") from None
    by = given.by and as_text(given.by)
    return given._replace(text=as_text(given.text).strip(), arguments=arguments or None, by=by)


def to_json(given: Given) -> AnswerJson:
    """An answer that is to travel. An `Answer` takes the time along, so that a wait in a queue cannot make it late."""
    if not isinstance(given, Answer):
        return given
    return given._replace(at=given.at or time.time())._asdict()


def verdict_of(given: Given) -> bool | str:
    """True for approval, and False or text for refusal."""
    if isinstance(given, bool):
        return given
    if isinstance(given, Answer):
        return given.approved or given.text or False
    word = given.rstrip(".!").casefold()
    if word in APPROVALS:
        return True
    if word in REFUSALS:
        return False
    return given


def is_late(asked: Asked, given: Given | None = None) -> bool:
    """Whether the question's deadline had passed when that answer was given, or else has by now."""
    if asked.expired:
        return True
    if asked.deadline is None or asked.state is State.DONE:
        return False
    if isinstance(given, Answer) and given.at:
        return given.at >= asked.deadline
    return time.time() >= asked.deadline


def check_fits(asked: Asked, given: Given) -> None:
    """Raise if the question cannot take this answer."""
    changes = given.arguments if isinstance(given, Answer) else None
    if changes and asked.subject != "tool":
        raise InputError(f"Question {asked.id!r} is not the approval of a tool call, so it has no arguments to change.")
    is_answered = asked.answer is not None and not asked.expired
    if is_answered and (asked.answer, asked.changes) != (verdict_of(given), changes):
        raise InputError(f"Question {asked.id!r} has already been answered otherwise, and that answer stands.")


def checked(run_id: str, tree: Tree, answers: Mapping[str, Any]) -> dict[str, Given | None]:
    """Raises if the run did not ask one of these questions, or it cannot take its answer."""
    asked = tree.questions()
    read = {question_id: from_json(answer) for question_id, answer in answers.items()}
    for question_id, answer in read.items():
        if question_id not in asked:
            waiting = ", ".join(entry.id for entry in asked.values() if entry.state is State.WAITING) or "none"
            raise InputError(f"Run {run_id!r} has asked no question {question_id!r}. Its open questions: {waiting}.")
        if answer is not None:
            check_fits(asked[question_id], answer)
    return read


def read_answers(run_id: str, tree: Tree, answers: Mapping[str, Any]) -> dict[str, AnswerJson | None]:
    """For a handle on a run that is elsewhere: `answers`, checked, as JSON that a kickoff takes as its `answers=`."""
    asked = tree.questions()
    sent: dict[str, AnswerJson | None] = {}
    for question_id, answer in checked(run_id, tree, answers).items():
        question = asked[question_id]
        if answer is not None and question.deadline is not None:
            if is_late(question, answer):
                raise InputError(f"Question {question_id!r} has passed its deadline, so it counts as refused.")
            answer = as_answer(question, answer)
        sent[question_id] = None if answer is None else to_json(answer)
    return sent


def answered(asked: Asked, given: Given) -> Asked:
    """The entry with that answer, or with a refusal if it comes too late."""
    answer = as_answer(asked, given)
    if answer.expired or is_late(asked, answer):
        return expired(asked)
    asked.answer, asked.end, asked.state = verdict_of(given), answer.at or time.time(), State.DONE
    if answer.text and (asked.message is not None or answer.approved):
        asked.said = answer.text
    if answer.arguments:
        asked.changes = dict(answer.arguments)
    if answer.by:
        asked.by = answer.by
    return asked


def expired(asked: Asked) -> Asked:
    asked.answer, asked.end, asked.state, asked.expired = False, asked.deadline or time.time(), State.DONE, True
    return asked


def as_answer(asked: Asked, given: Given) -> Answer:
    if isinstance(given, Answer):
        return given
    verdict = verdict_of(given)
    if isinstance(given, str) and (asked.message is not None or isinstance(verdict, str)):
        return Answer(verdict is True, given)
    return Answer(verdict is True)
