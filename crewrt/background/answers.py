"""People's answers as JSON, on their way to whoever has the run."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pydantic_core import from_json as parse_json
from pydantic_core import to_json

from crewrt.errors import InputError
from crewrt.journal.entries import Asked, Json, State
from crewrt.journal.reader import Tree
from crewrt.outputs import Question
from crewrt.run.answers import Answer, Given, check_fits, from_json, is_late, read_answers, verdict_of
from crewrt.store.signals import Signal

MAX_ANSWER = 100_000

_ANSWER = "answer "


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


def as_signals(run_id: str, answers: Json) -> list[Signal]:
    """Answers as they wait in the store for the run to take them."""
    return [Signal(run_id, _ANSWER + question, to_json(data)) for question, data in answers.items()]


def answers_in(signals: Sequence[Signal]) -> Json:
    return {name.removeprefix(_ANSWER): parse_json(data) for _, name, data, _ in signals if name.startswith(_ANSWER)}


def spent(tree: Tree, signals: Sequence[Signal]) -> list[Signal]:
    """Those that answer a question which no longer waits."""
    waiting = {_ANSWER + asked.id for asked in _waiting(tree)}
    return [signal for signal in signals if signal.name.startswith(_ANSWER) and signal.name not in waiting]


def still_open(questions: Sequence[Question], signals: Sequence[Signal]) -> list[Question]:
    """Without those that are past their deadline, or whose answer is on its way."""
    sent, now = answers_in(signals), time.time()
    return [each for each in questions if each.id not in sent and (each.deadline is None or each.deadline > now)]


def check_first(answers: Json, signals: Sequence[Signal]) -> None:
    for question, standing in answers_in(signals).items():
        if question in answers and _meaning(standing) != _meaning(answers[question]):
            raise InputError(f"Question {question!r} has already been answered otherwise, and that answer stands.")


def check_taken(answers: Json, tree: Tree) -> None:
    for question, asked in tree.questions().items():
        if (answer := from_json(answers.get(question))) is not None:
            check_fits(asked, answer)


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


def _meaning(data: object) -> tuple[object, object]:
    answer = from_json(data)
    assert answer is not None
    return verdict_of(answer), answer.arguments if isinstance(answer, Answer) else None


def _waiting(tree: Tree) -> list[Asked]:
    return [asked for asked in tree.questions().values() if asked.state is State.WAITING]
