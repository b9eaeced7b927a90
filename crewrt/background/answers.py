"""People's answers as JSON, on their way to whoever has the run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from crewrt.errors import InputError
from crewrt.journal.entries import Json, State
from crewrt.journal.reader import Tree
from crewrt.run.questions import Answer, Given, read_answers
from crewrt.text import as_text

MAX_ANSWER = 100_000


def to_send(run_id: str, tree: Tree, answers: Mapping[str, Given]) -> Json:
    """The answers to questions that are still open, in the person's own words. Raises if the run cannot take one."""
    if not isinstance(answers, Mapping):
        raise InputError(f"Answers are a dict by question id, not {type(answers).__name__}.")
    asked, sent = tree.questions(), {}
    for question_id, meaning in read_answers(run_id, tree, answers).items():
        data = _as_data(answers[question_id])
        if meaning is None or len(data if isinstance(data, str) else to_json(data).decode()) > MAX_ANSWER:
            raise InputError(f"An answer is yes, no, an Answer, or text of 1 to {MAX_ANSWER:,} characters.")
        if asked[question_id].state is State.WAITING:
            sent[question_id] = data
    return sent


def received(run_id: str, tree: Tree, sent: Json) -> dict[str, Given]:
    """Those that the run can take. Any program may send one, and a stray one must not fail the run."""
    asked, answers = tree.questions() if sent else {}, {}
    for question_id, data in sent.items():
        if question_id in asked and asked[question_id].state is State.WAITING:
            with suppress(InputError, ValidationError):
                answer = from_data(data)
                read_answers(run_id, tree, {question_id: answer})
                answers[question_id] = answer
    return answers


def from_data(data: Any) -> Given:
    return TypeAdapter(Answer).validate_python(data) if isinstance(data, dict) else data


def _as_data(answer: Given) -> Any:
    if isinstance(answer, Answer):
        return answer._replace(text=as_text(answer.text))._asdict()
    return as_text(answer) if isinstance(answer, str) else answer
