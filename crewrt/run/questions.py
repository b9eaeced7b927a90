"""Asking a person, or pausing the run until one answers."""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from datetime import timedelta
from typing import Any

import anyio

from crewrt import log
from crewrt.concurrency import call
from crewrt.errors import RunPaused
from crewrt.journal import places
from crewrt.journal.entries import Asked, Entry, State
from crewrt.journal.places import Place
from crewrt.journal.writer import Journal
from crewrt.outputs import Question
from crewrt.run import answers
from crewrt.run.answers import APPROVALS, Answer, Given, read_answers
from crewrt.run.clock import clocks_stopped
from crewrt.run.run import Run
from crewrt.run.step import step
from crewrt.text import printable

__all__ = ["APPROVALS", "Answer", "Handler", "ask", "ask_at_terminal", "earlier_answer", "read_answers"]

Handler = Callable[[Question], Any]

_terminal = threading.Lock()


async def ask(
    run: Run,
    about: Place[Entry],
    question: Question,
    handler: Handler | None = None,
    timeout: float | timedelta | None = None,
) -> Answer:
    """The answer to a question about the step at `about`. Raises RunPaused if there is nobody to give one now.

    `timeout` counts from when it was first asked. The default is the `answer_timeout` of the run, or of one above it.
    """
    place = places.question(question.id)

    async def work() -> Asked:
        asked = run.journal.tree.get(place) or run.journal.put(place, _new_entry(run, about, question, timeout))
        copies = list(_copies_above(run, asked))
        answer: Given | None = next((Answer.of(other) for _, other in copies if other.state is State.DONE), None)
        if answer is None:
            answer = await _answer_in_time(run, asked, handler)
        if answer is None:
            raise RunPaused([asked.question()])
        answers.check_fits(asked, answer)
        answers.answered(asked, answer)
        for journal, other in copies:
            if other.state is not State.DONE:
                journal.put(place, answers.answered(other, Answer.of(asked)))
        return asked

    asked, recorded = await step(run, place, work)
    if not recorded:
        await run.flush_to_disk()
    return Answer.of(asked)


def earlier_answer(run: Run, about: Place[Entry]) -> Answer | None:
    """The latest about a step. A refusal, or a change of arguments, stands even if the step has stopped asking."""
    return run.state_of(_latest_answers).get(about) if run.resumed else None


def _latest_answers(run: Run) -> dict[str, Answer]:
    answered = [asked for _, asked in run.journal.tree.find(Asked) if asked.state is State.DONE]
    return {asked.about: Answer.of(asked) for asked in sorted(answered, key=lambda asked: asked.start)}


def _new_entry(run: Run, about: Place[Entry], question: Question, timeout: float | timedelta | None) -> Asked:
    asked = Asked.of(question, about)
    for limit in (timeout, *(each.source.answer_timeout for each in run.lineage())):
        if limit is not None:
            asked.deadline = asked.start + (limit.total_seconds() if isinstance(limit, timedelta) else limit)
            break
    return asked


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


async def _answer_in_time(run: Run, asked: Asked, handler: Handler | None) -> Given | None:
    if asked.deadline is None:
        return await _consult_handlers(run, asked.question(), handler)
    if not answers.is_late(asked):
        await run.flush()  # so that the deadline cannot cut a write short
        with anyio.move_on_after(asked.deadline - time.time()):
            answer = await _consult_handlers(run, asked.question(), handler)
            if answer is not None or not answers.is_late(asked):
                return answer
    return Answer(False, expired=True)


async def _consult_handlers(run: Run, question: Question, first: Handler | None) -> Given | None:
    """Ask the run's handler and then its parents', until one answers. With none, ask at the terminal."""
    handlers = list(dict.fromkeys(filter(None, (first, *(each.human_handler for each in run.lineage())))))
    if not handlers and sys.stdin and sys.stdin.isatty():
        handlers = [ask_at_terminal]
    with clocks_stopped():
        for handler in handlers:
            await run.flush()
            answer = answers.from_json(await call(handler, question))
            if answer is not None:
                return answer
    return None


async def record_answers(run: Run, given: Mapping[str, Any]) -> None:
    """Put each answer with its question, in this run or whichever child asked it."""
    read = answers.checked(run.id, run.journal.tree, given)
    if run.finished:
        return
    for journal in run.journal.walk():
        for question_id, answer in read.items():
            place = places.question(question_id)
            asked = journal.tree.get(place)
            if asked and asked.state is State.WAITING and answer is not None:
                journal.put(place, answers.answered(asked, answer))
                if asked.expired:
                    log.logger().warning(f"Question {question_id!r} had passed its deadline, so it counts as refused.")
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
            line = _read_line(question.deadline)
            if line.strip() or not line:
                return line.strip() or None
            if takes_any:
                return Answer(False)


def _read_line(deadline: float | None) -> str:
    """Nothing at the deadline: a thread that went on reading would take the line that is meant for the next prompt."""
    if deadline is not None and sys.platform != "win32":
        from select import select

        while not select([sys.stdin], [], [], min(max(deadline - time.time(), 0), 3600))[0]:
            if time.time() >= deadline:
                return ""
    return sys.stdin.readline()
