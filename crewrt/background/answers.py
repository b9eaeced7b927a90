"""People's answers as JSON, on their way to whoever has the run."""

from collections.abc import Mapping
from contextlib import suppress

from pydantic_core import to_json

from crewrt.errors import InputError
from crewrt.journal.entries import Asked, Json, State
from crewrt.journal.reader import Tree
from crewrt.run.answers import Answer, Given, check_fits, from_json, is_late, read_answers

MAX_ANSWER = 100_000


def to_send(run_id: str, tree: Tree, answers: Mapping[str, Given]) -> Json:
    """The answers to questions that are still open, in the person's own words. Raises if the run cannot take one."""
    if not isinstance(answers, Mapping):
        raise InputError(f"Answers are a dict by question id, not {type(answers).__name__}.")
    asked, sent = tree.questions(), {}
    for question_id, data in read_answers(run_id, tree, answers).items():
        if data is None and asked[question_id].subject == "text" and isinstance(answers[question_id], str):
            data = read_answers(run_id, tree, {question_id: Answer(False)})[question_id]  # any words will do, or none
        if data is None or len(data if isinstance(data, str) else to_json(data).decode()) > MAX_ANSWER:
            raise InputError(f"An answer is yes, no, an Answer, or text of 1 to {MAX_ANSWER:,} characters.")
        if asked[question_id].state is State.WAITING:
            sent[question_id] = data
    return sent


def received(tree: Tree, sent: Json) -> dict[str, Given]:
    """What the open questions get now: an answer that was sent, or a refusal if their deadline has passed.

    Any program may send an answer, and a stray one must not fail the run.
    """
    answers: dict[str, Given] = {}
    for asked in _waiting(tree):
        if is_late(asked):
            answers[asked.id] = Answer(False, expired=True)
        with suppress(InputError):
            if (answer := from_json(sent.get(asked.id))) is not None:
                check_fits(asked, answer)
                answers[asked.id] = answer
    return answers


def next_deadline(tree: Tree) -> float | None:
    return min((asked.deadline for asked in _waiting(tree) if asked.deadline is not None), default=None)


def _waiting(tree: Tree) -> list[Asked]:
    return [asked for asked in tree.questions().values() if asked.state is State.WAITING]
