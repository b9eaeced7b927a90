"""Asking a person, or pausing the run until one answers."""

import json
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from pydantic_core import to_jsonable_python

from crewrt.errors import InputError, RunPaused
from crewrt.outputs import Question
from crewrt.runtime import prompts
from crewrt.runtime.journal import Data, Entries, digest
from crewrt.runtime.run import Run
from crewrt.runtime.talk import Talk
from crewrt.text import as_text, printable

APPROVALS = frozenset({"y", "yes", "ok", "approve", "approved"})
REFUSALS = frozenset({"n", "no"})

_terminal = threading.Lock()


async def ask_about_output(talk: Talk, output: str) -> str | None:
    """A person's feedback, or None if they approve."""
    asked = digest(talk.run.id, talk.place, output, size=6)
    return await _ask(talk, talk.place, Question(asked, "output", talk.run.id, talk.task.id, talk.worker.role, output))


async def ask_about_call(talk: Talk, place: str, tool_name: str, arguments: Any) -> str | None:
    """A person's reason for refusing, or None if they approve. An approval is for these very arguments."""
    arguments = to_jsonable_python(arguments, fallback=str)
    asked = digest(talk.run.id, place, tool_name, arguments, size=6)
    question = Question(asked, "tool", talk.run.id, talk.task.id, talk.worker.role, None, tool_name, arguments)
    return await _ask(talk, place, question)


async def _ask(talk: Talk, about: str, question: Question) -> str | None:
    run, place = talk.run, f"/question/{question.id}"
    entry = run.journal.get(place)
    if entry is None:
        fields = {**asdict(question), "output": None}
        entry = {"kind": "question", "about": about, "question": fields, "text": question.output, "start": time.time()}
        run.journal.put(place, entry)
    if "answer" not in entry:
        handler = run.crew.human_handler or (ask_at_terminal if sys.stdin and sys.stdin.isatty() else None)
        with ExitStack() as stack:
            for clock in talk.task.clocks:
                stack.enter_context(clock.stopped())
            answer = _read(await run.call(handler, question)) if handler else None
        if answer is None:
            raise RunPaused([question])
        entry = run.journal.put(place, {**entry, "answer": answer, "end": time.time()})
    return None if entry["answer"] is True else entry["answer"] or prompts.NO_REASON


def _read(answer: Any) -> bool | str | None:
    """True for approval, False or text for refusal, None for no answer."""
    if answer is None or isinstance(answer, bool):
        return answer
    if not isinstance(answer, str):
        raise InputError(f"An answer is True, False, text or None, not {type(answer).__name__}.")
    word = answer.strip().rstrip(".!").casefold()
    return True if word in APPROVALS else False if word in REFUSALS else as_text(answer).strip() or None


def questions_in(entries: Entries) -> dict[str, Data]:
    """Every question that the run has asked, by id."""
    return {entry["question"]["id"]: entry for entry in entries.values() if entry["kind"] == "question"}


def read_answers(run_id: str, entries: Entries, answers: Mapping[str, Any]) -> dict[str, bool | str | None]:
    """`answers` as they would be recorded. Raises if the run did not ask, or has been answered otherwise."""
    asked = questions_in(entries)
    read = {question_id: _read(answer) for question_id, answer in answers.items()}
    for question_id, answer in read.items():
        if question_id not in asked:
            waiting = ", ".join(known for known, entry in asked.items() if "answer" not in entry) or "none"
            raise InputError(f"Run {run_id!r} has asked no question {question_id!r}. Its open questions: {waiting}.")
        if answer is not None and asked[question_id].get("answer", answer) != answer:
            raise InputError(f"Question {question_id!r} has already been answered otherwise, and that answer stands.")
    return read


def record_answers(run: Run, answers: Mapping[str, Any]) -> None:
    for question_id, answer in read_answers(run.id, run.journal.entries, answers).items():
        asked = run.journal.entries[f"/question/{question_id}"]
        if answer is not None and "answer" not in asked:
            run.journal.put(f"/question/{question_id}", {**asked, "answer": answer, "end": time.time()})


def ask_at_terminal(question: Question) -> str | None:
    """The handler that is used when there is a terminal. End of input pauses the run."""
    material = question.output or json.dumps(question.arguments, indent=2, ensure_ascii=False)
    with _terminal:
        print(printable(f"\n{material}\n\n{question.agent_role} asks: {question.summary}"), file=sys.stderr)
        while True:
            print("Type yes, no, or what should change: ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if line.strip() or not line:
                return line.strip() or None
