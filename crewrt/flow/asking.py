"""`ask`: a flow's question to a person."""

from datetime import timedelta
from functools import partial
from typing import Any

from pydantic_core import to_json

from crewrt.concurrency.joining import Owned
from crewrt.errors import DefinitionError, RunPaused
from crewrt.flow.calling import awaited_or_done
from crewrt.journal.places import digest
from crewrt.journal.values import encode_whole, readable
from crewrt.llm.direct import direct_sender
from crewrt.outputs import Output, Question, QuestionKind
from crewrt.run import questions
from crewrt.run.attending import attend, go_on, repeat_error
from crewrt.run.questions import Answer, Handler
from crewrt.run.run import UserCall, calling
from crewrt.text import as_text


def ask(message: str, material: object = None, *, timeout: float | timedelta | None = None) -> Any:
    """Ask a person, and return their `Answer`. In async code, await it.

    If nobody can answer now, the run pauses, and holds no process until it is resumed with the answer.

    Args:
        message: The question.
        material: What they are to judge: text, an output, or data. An approval is for exactly that.
        timeout: Seconds after which it counts as refused, with `expired` set. Time spent paused counts.
    """
    if not isinstance(timeout, int | float | timedelta | None):
        raise DefinitionError(f"ask() takes seconds or a timedelta as its timeout, not {timeout!r}.")
    call = asker()
    return awaited_or_done("ask()", call, partial(put_question, call, "approval", message, material, timeout=timeout))


def asker() -> UserCall:
    call = calling.get()
    if call is None:
        raise DefinitionError("ask() works only in a flow that has been kicked off, or in a step or tool of a run.")
    return call


async def put_question(
    call: UserCall,
    kind: QuestionKind,
    message: str,
    material: object,
    handler: Handler | None = None,
    timeout: float | timedelta | None = None,
) -> Answer:
    """The answer's `text` is the person's own words, whatever they were."""
    go_on(call)
    run, message, shown = call.run, as_text(message), _as_shown(material)
    key = digest(kind, message, shown)
    about = call.place.ask(key, call.count(key))
    await repeat_error(call, about)
    question_id = digest(run.own_id, about, size=6)
    asking = (call.origin.task_id or run.name, call.origin.agent_role or run.name)
    question = Question(question_id, kind, run.id, *asking, output=shown, message=message)

    async def work() -> Answer:
        calling.set(None)  # what a handler starts is no child of the flow
        direct_sender.set(None)
        return await questions.ask(run, about, question, handler, timeout)

    try:
        return await attend(call, Owned(work), lambda: about)
    except RunPaused as pause:
        if call.course is None:
            call.stops[question_id] = pause
        raise


def _as_shown(material: object) -> str | None:
    if material is None:
        return None
    if isinstance(material, str | Output):
        return as_text(material if isinstance(material, str) else material.raw)
    return to_json(readable(encode_whole(material)), indent=2).decode()
