"""Random crews against a reference model, and random text against the parsers."""

import asyncio
import json
import re
import uuid
import zlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from crewrt import Agent, ConditionalTask, Crew, Task
from crewrt.definitions.placeholders import fill
from crewrt.runtime.agent.json_text import candidates
from crewrt.runtime.agent.readings import readings
from crewrt.runtime.agent.schemas import SchemaMismatch
from crewrt.testing import ScriptedLLM
from tests.kit import DIVIDER, raws, run_python

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


@st.composite
def plans(draw):
    """For each task: its kind, its context (None for unset), and whether its first draft is rejected."""
    plan = []
    for index in range(draw(st.integers(1, 7))):
        kind = draw(st.sampled_from(["sync", "async", "async", "if"][: 4 if index else 3]))
        named = st.lists(st.integers(0, index - 1), unique=True) if index else st.just([])
        plan.append((kind, draw(st.none() | named), draw(st.booleans())))
    return plan


def said(index, context):
    return f"{index}-{zlib.crc32(context.encode())}"


def reference(plan):
    outputs, joined = [], 0
    for index, (kind, named, guarded) in enumerate(plan):
        if not (kind == "async" and index and plan[index - 1][0] == "async"):
            joined = index
        sources = outputs[:joined] if named is None else [outputs[source] for source in named]
        skipped = kind == "if" and zlib.crc32(outputs[-1].encode()) % 2
        outputs.append("" if skipped else said(index, DIVIDER.join(filter(None, sources))) + "!" * guarded)
    return outputs


def build(plan, fail_at=None):
    async def answer(request):
        if len(llm.requests) > fail_at if fail_at is not None else False:
            return OSError("down")
        head, _, context = request.messages[1]["content"].partition("\n\nContext:\n")
        for _ in range(zlib.crc32(head.encode() + context.encode()) % 9):  # so that siblings finish in any order
            await asyncio.sleep(0)
        return "draft" if plan[int(head)][2] and len(request.messages) == 2 else said(int(head), context)

    llm, tasks = ScriptedLLM(answer), []
    agent = Agent(role="Worker", llm=llm)
    for index, (kind, named, guarded) in enumerate(plan):
        options = {"description": str(index), "agent": agent, "async_execution": kind == "async"}
        if named is not None:
            options["context"] = [tasks[source] for source in named]
        if guarded:
            options["guardrail"] = lambda output: (output.raw != "draft", f"{output.raw}!")
        if kind == "if":
            options["condition"] = lambda previous: zlib.crc32(previous.raw.encode()) % 2 == 0
        tasks.append((ConditionalTask if kind == "if" else Task)(**options))
    return Crew(tasks=tasks), llm


@seeded
@given(plans())
def test_every_way_of_running_a_crew_matches_the_reference(plan):
    expected, (crew, llm) = reference(plan), build(plan)
    result = crew.kickoff()
    assert (raws(result), result.raw) == (expected, next(filter(None, reversed(expected))))
    calls = len(llm.requests)
    assert raws(asyncio.run(crew.akickoff())) == expected

    stream, streamed = crew.astream(), [""] * len(plan)
    for chunk in stream:
        streamed[chunk.task_index] += chunk.content
    assert streamed == raws(stream.result) == expected

    for fail_at in range(calls):
        run_id = uuid.uuid4().hex
        with pytest.raises(OSError, match="down"):
            build(plan, fail_at)[0].kickoff(run_id=run_id)
        resumed = crew.kickoff(from_checkpoint=run_id)
        assert (raws(resumed), resumed.token_usage) == (expected, result.token_usage)


braces = st.text('{}ab-_ "\\1')


@seeded
@given(st.lists(st.text('} "\\1:') | st.sampled_from(["{a}", "{b-c}", "{}", "{ a}", "{1}"])), braces, braces)
def test_placeholders_are_filled_once_and_nothing_else_changes(parts, a, b):
    values = {"{a}": a, "{b-c}": b}
    assert fill("".join(parts), {"a": a, "b-c": b}) == "".join(values.get(part, part) for part in parts)


class Box(BaseModel):
    value: object


values = st.recursive(
    st.none() | st.integers() | st.text('{}[]"\\`é\n'), lambda v: st.lists(v) | st.dictionaries(braces, v)
)
prose = st.text().filter(lambda text: not re.search(r"[{\[]", text))


@seeded
@given(prose, values, prose, st.sampled_from([None, 2]))
def test_json_is_found_in_any_prose(before, value, after, indent):
    assert readings(f"{before}{json.dumps({'value': value}, indent=indent)}{after}", Box) == [Box(value=value)]


@seeded
@given(st.lists(st.sampled_from([*'{}[]",: \\1', '"value"', "```"])).map("".join))
def test_any_text_gives_a_reading_or_a_misfit(text):
    assert sum(map(len, candidates(text, arrays=True))) <= len(text)
    try:
        assert readings(text, Box)
    except SchemaMismatch as misfit:
        assert "Box" in str(misfit)


def test_the_parsers_get_through_megabytes_of_their_worst_cases():
    """Anything quadratic would take hours here, and hit the timeout."""
    code = r"""
        from contextlib import suppress
        from crewrt.definitions.placeholders import fill
        from crewrt.runtime.agent.readings import readings
        from crewrt.runtime.agent.schemas import SchemaMismatch
        from tests.system.test_properties import Box
        for unit in ["{", "{a", "a", '{"', '{"value":', "[", "[{", '\\"', "{ ", " ", "{}", '{"value"```']:
            text = '{"' * (unit == '\\"') + "{" * (len(unit) == 1) + unit * (1_000_000 // len(unit))
            assert fill(text, {}) == text
            with suppress(SchemaMismatch):
                readings(text, Box)
        print("done")
    """
    done = run_python(code)
    assert done.stdout == "done\n", done.stderr
