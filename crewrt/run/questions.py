"""Asking a person, or pausing the run until one answers."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple

from crewrt.concurrency import call
from crewrt.errors import InputError, RunPaused
from crewrt.journal import places
from crewrt.journal.entries import Asked, Entry, State
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.journal.writer import Journal
from crewrt.outputs import Question
from crewrt.run.clock import clocks_stopped
from crewrt.run.run import Run
from crewrt.run.step import step
from crewrt.text import as_text, printable

APPROVALS = frozenset({"y", "yes", "ok", "approve", "approved"})
REFUSALS = frozenset({"n", "no"})

_terminal = threading.Lock()


class Answer(NamedTuple):
    """What a person said to a question. One can be given wherever True or text can."""

    approved: bool
    text: str = ""
    """Their words, if any."""

    @classmethod
    def of(cls, asked: Asked) -> "Answer":
        if isinstance(asked.answer, str):
            return cls(False, asked.answer)
        return cls(asked.answer is True)


Given = bool | str | Answer
Handler = Callable[[Question], Any]


async def ask(run: Run, about: Place[Entry], question: Question, handler: Handler | None = None) -> Answer:
    """The answer to a question about the step at `about`. Raises RunPaused if there is nobody to give one now."""
    place = places.question(question.id)

    async def work() -> Asked:
        asked = run.journal.tree.get(place) or run.journal.put(place, Asked.of(question, about))
        copies = list(_copies_above(run, asked))
        answer: Given | None = next((_as_given(other) for _, other in copies if other.state is State.DONE), None)
        if answer is None:
            answer = await _consult_handlers(run, question, handler)
        if answer is None:
            raise RunPaused([question])
        for journal, other in copies:
            if other.state is not State.DONE:
                journal.put(place, _answered(other, answer))
        return _answered(asked, answer)

    asked, recorded = await step(run, place, work)
    if not recorded:
        await run.flush_to_disk()
    return Answer.of(asked)


def earlier_refusal(run: Run, about: Place[Entry]) -> Answer | None:
    """A refusal stands even if the step has since stopped asking."""
    return run.state_of(_refusals).get(about) if run.resumed else None


def _refusals(run: Run) -> dict[str, Answer]:
    answered = [asked for _, asked in run.journal.tree.find(Asked) if asked.state is State.DONE]
    latest = {asked.about: Answer.of(asked) for asked in sorted(answered, key=lambda asked: asked.start)}
    return {about: answer for about, answer in latest.items() if not answer.approved}


def _copies_above(run: Run, asked: Asked) -> Iterator[tuple[Journal, Asked]]:
    """A child that is a run of its own also records its question in its parent, where it can then be answered."""
    place = places.question(asked.id)
    for child in run.lineage():
        if child.caller and child.link and not child.is_shared:
            journal = child.caller.run.journal
            if place not in journal.tree:
                other = copy(asked)
                other.about = child.link.within(asked.about)
                journal.put(place, other)
            yield journal, journal.tree[place]


async def _consult_handlers(run: Run, question: Question, first: Handler | None) -> Given | None:
    """Ask the run's handler and then its parents', until one answers. With none, ask at the terminal."""
    handlers = list(dict.fromkeys(filter(None, (first, *(each.human_handler for each in run.lineage())))))
    if not handlers and sys.stdin and sys.stdin.isatty():
        handlers = [ask_at_terminal]
    with clocks_stopped():
        for handler in handlers:
            await run.flush()
            answer: Given | None = await call(handler, question)
            if _read(answer) is not None:
                return answer
    return None


def _answered(asked: Asked, answer: Given) -> Asked:
    asked.answer, asked.end, asked.state = _read(answer), time.time(), State.DONE
    if asked.message is not None and not isinstance(answer, bool):
        asked.said = as_text(answer.text if isinstance(answer, Answer) else answer).strip()
    return asked


def _as_given(asked: Asked) -> Answer:
    return Answer(True, asked.said) if asked.answer is True else Answer.of(asked)


def _read(answer: Any) -> bool | str | None:
    """True for approval, False or text for refusal, None for no answer."""
    if answer is None or isinstance(answer, bool):
        return answer
    if isinstance(answer, Answer):
        return True if answer.approved else as_text(answer.text).strip() or False
    if not isinstance(answer, str):
        raise InputError(f"An answer is True, False, text, an Answer or None, not {type(answer).__name__}.")
    word = answer.strip().rstrip(".!").casefold()
    if word in APPROVALS:
        return True
    if word in REFUSALS:
        return False
    return as_text(answer).strip() or None


def read_answers(run_id: str, tree: Tree, answers: Mapping[str, Any]) -> dict[str, bool | str | None]:
    """`answers` as they would be recorded. Raises if the run did not ask, or has been answered otherwise."""
    asked = tree.questions()
    read = {question_id: _read(answer) for question_id, answer in answers.items()}
    for question_id, answer in read.items():
        if question_id not in asked:
            waiting = ", ".join(entry.id for entry in asked.values() if entry.state is State.WAITING) or "none"
            raise InputError(f"Run {run_id!r} has asked no question {question_id!r}. Its open questions: {waiting}.")
        if answer is not None and asked[question_id].answer not in (None, answer):
            raise InputError(f"Question {question_id!r} has already been answered otherwise, and that answer stands.")
    return read


async def record_answers(run: Run, answers: Mapping[str, Any]) -> None:
    """Put each answer with its question, in this run or whichever child asked it."""
    read = read_answers(run.id, run.journal.tree, answers)
    for journal in () if run.finished else run.journal.walk():
        for question_id, answer in read.items():
            place = places.question(question_id)
            asked = journal.tree.get(place)
            if asked and asked.state is State.WAITING and answer is not None:
                journal.put(place, _answered(asked, answers[question_id]))
    if not run.finished:
        await run.flush_to_disk()


def ask_at_terminal(question: Question) -> Given | None:
    """The handler that is used when there is a terminal. End of input pauses the run."""
    material = question.output or ""
    if question.arguments is not None:
        material = json.dumps(question.arguments, indent=2, ensure_ascii=False)
    takes_any = question.kind == "text"
    with _terminal:
        print(printable(f"\n{material}\n\n{question.agent_role} asks: {question.summary}"), file=sys.stderr)
        while True:
            print("> " if takes_any else "Type yes, no, or what should change: ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if line.strip() or not line:
                return line.strip() or None
            if takes_any:
                return Answer(False)
