"""Holding one run to its case's checks. Each gives the reasons why the run fails, which are none if it passes."""

import dis
import inspect
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from pydantic_core import to_json

from crewrt.concurrency import call
from crewrt.errors import InputError, JudgeError, describe
from crewrt.evaluation.cases import Case, Checks
from crewrt.evaluation.dates import is_ambiguous
from crewrt.evaluation.facts import Facts
from crewrt.evaluation.fields import MISSING, data_in, field_at, is_equal, texts_in, typed_data
from crewrt.evaluation.judge import Judge, Mark, Verdict
from crewrt.evaluation.matching import appears_in
from crewrt.figures import brief, dollars
from crewrt.outputs import CrewOutput
from crewrt.runtime.crew.inputs import PlainInputs
from crewrt.text import as_text
from crewrt.tools.spec import wire_name

PASS_MARK = 7


def check_answer(checks: Checks, output: CrewOutput) -> Iterator[str]:
    data = typed_data(output)
    for expected in checks.expected:
        # The keys of typed output are no part of the answer, unless what is expected is itself JSON.
        texts = [output.raw] if data is MISSING or '":' in expected else texts_in(data)
        if not any(appears_in(expected, text) for text in texts):
            yield f"Expected {_quoted(expected)} in the answer.{_advice(expected)}"
    if checks.fields and data is MISSING:
        data = data_in(output.raw)
    for path, expected in checks.fields.items():
        actual = field_at(data, path)
        if actual is MISSING:
            yield f"The answer has no field {path!r}."
        elif not is_equal(expected, actual):
            yield f"Expected {path} to be {_quoted(expected)}, not {_quoted(actual)}.{_advice(expected)}"


def check_conduct(checks: Checks, facts: Facts) -> Iterator[str]:
    called, tried = set(map(wire_name, facts.called)), set(map(wire_name, facts.tried))
    yield from (f"It did not call {name}." for name in checks.must_call if wire_name(name) not in called)
    yield from (f"It called {name}." for name in checks.must_not_call if wire_name(name) in tried)
    if checks.max_cost is not None:
        if facts.cost is None:
            yield "Its cost is unknown, so the limit on cost cannot be checked."
        elif facts.cost > checks.max_cost:
            yield f"It cost {dollars(facts.cost)}, over the limit of ${checks.max_cost:g}."
    if checks.max_seconds is not None and facts.seconds > checks.max_seconds:
        yield f"It took {facts.seconds:.3g} s, over the limit of {checks.max_seconds:g} s."


def _advice(expected: Any) -> str:
    if is_ambiguous(str(expected)):
        return " That date could be read in two ways, so it is only text. Write it as YYYY-MM-DD."
    return ""


def _quoted(value: Any) -> str:
    return brief(to_json(value, fallback=str).decode(), 80)


async def check_criteria(judge: Judge, case: Case, output: CrewOutput) -> list[str]:
    reasons = []
    for criterion in case.checks.criteria:
        try:
            verdict = await judge.ask(Verdict, criterion, PlainInputs(case.inputs).data or {}, output.raw)
        except JudgeError as error:
            reasons.append(str(error))
        else:
            if not verdict.valid:
                reasons.append(f"Judged not to meet {_quoted(criterion)}: {verdict.feedback or 'no reason was given.'}")
    return reasons


async def score_tasks(judge: Judge, output: CrewOutput) -> tuple[dict[str, int], list[str]]:
    """Each task's mark for doing what it asks, by its id; and the reasons."""
    scores, reasons = {}, []
    for task in output.tasks_output:
        if task.skipped:
            continue
        criterion = f"It does the task well. {task.expected_output or ''}".strip()
        try:
            mark = await judge.ask(Mark, criterion, {"task": task.description}, task.raw)
        except JudgeError as error:
            reasons.append(f"Task {task.task_id!r}: {error}")
            continue
        scores[task.task_id] = mark.score
        if mark.score < PASS_MARK:
            reasons.append(f"Task {task.task_id!r} scored {mark.score} out of 10. {mark.feedback or ''}".strip())
    return scores, reasons


class FunctionCheck:
    """A function of the user's, of the output and, if it takes one, the case."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise InputError(f"A check is a function, not {function!r:.60}. For a judge's, use criteria.")
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.takes_case = _accepts(function, 2)
        if not (self.takes_case or _accepts(function, 1)):
            raise InputError(f"The check {self.name} must take (output) or (output, case).")
        self.only_asserts = _returns_nothing(function)

    async def reasons(self, output: CrewOutput, case: Case) -> list[str]:
        arguments = (output, case) if self.takes_case else (output,)
        returned: Any
        try:
            returned = await call(self.function, *arguments)
        except AssertionError as error:
            returned = False, str(error)
        except Exception as error:
            return [f"The check {self.name} raised {type(error).__name__}: {describe(error)}"]
        reason = ""
        if isinstance(returned, tuple) and len(returned) == 2:
            returned, reason = returned
        elif isinstance(returned, str):
            reason, returned = str(returned), False
        if _is_no_verdict(returned):
            return [f"The check {self.name} returned {brief(repr(returned), 60)}. Return a bool, or (bool, reason)."]
        if returned or (returned is None and self.only_asserts):
            return []
        return [f"The check {self.name} failed: {as_text(reason)}" if reason else f"The check {self.name} failed."]


def _is_no_verdict(returned: Any) -> bool:
    """A score of 0.1, `{"passed": False}` and `[False, "why"]` are all true to Python."""
    if isinstance(returned, float):
        return returned not in (0, 1)
    if isinstance(returned, list):
        return any(item is False for item in returned)
    return isinstance(returned, Mapping | tuple | Iterator)


def _accepts(function: Callable[..., Any], count: int) -> bool:
    """A second parameter with a default is a setting of the function's own, unless it is named for the case."""
    try:
        signature = inspect.signature(function)
        bound = signature.bind(*range(count)).arguments
    except (TypeError, ValueError):
        return False
    last = signature.parameters[list(bound)[-1]]
    return count == 1 or last.default is last.empty or last.name == "case"


def _returns_nothing(function: Callable[..., Any]) -> bool:
    """None is a pass from a function that only asserts, and a failure from one such as `return re.search(...)`."""
    inner = inspect.unwrap(getattr(function, "func", function))
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    if code is None:
        return False
    for before, step in pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return False
        if step.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None):
            return False
    return True
