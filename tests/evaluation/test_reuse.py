import asyncio
import os
from pathlib import Path
from types import ModuleType

import numpy
import pytest
from pydantic import BaseModel, field_validator

from crewrt import Budget, File, StringKnowledgeSource, ask
from crewrt.errors import BudgetExceededError, DefinitionError, ModelError
from crewrt.evaluation import aevaluate, evaluate
from crewrt.flow import flow, step
from crewrt.hooks import InterceptionPoint
from crewrt.project import load
from crewrt.testing import ScriptedLLM
from crewrt.tools import tool
from tests.evaluation.kit import cases, echo, model_of, parrot, reasons
from tests.kit import Hold


def test_changing_only_checks_order_or_notes_makes_no_call():
    log = []
    crew = parrot(lambda request: log.append(1) or echo(request))
    assert evaluate(crew, cases("a", "b")).passed == 2
    result = evaluate(crew, [{"say": "b", "expected": "x", "note": "new"}, {"say": "a"}], checks=lambda output: True)
    assert (result.passed, len(log)) == (1, 2) and all(run.reused for run in result.runs)
    evaluate(crew, cases("a", "b", "c"), repeat=2)
    assert len(log) == 6
    evaluate(crew, cases("a"), fresh=True)
    evaluate(crew, cases("a"))
    assert len(log) == 7


EDITS = {
    "description": lambda crew: setattr(crew.tasks[0], "description", "{say} please"),
    "backstory": lambda crew: setattr(crew.tasks[0].agent, "backstory", "Old"),
    "temperature": lambda crew: setattr(model_of(crew), "temperature", 0.5),
    "model": lambda crew: setattr(model_of(crew), "model", "larger"),
    "tool": lambda crew: setattr(crew.tasks[0].agent, "tools", [tool(lambda: 1, name="one", idempotent=True)]),
    "guardrail": lambda crew: setattr(crew.tasks[0], "guardrail", lambda output: (True, output)),
    "hook": lambda crew: crew.on(InterceptionPoint.OUTPUT)(lambda context: None),
    "knowledge": lambda crew: setattr(crew, "knowledge_sources", [StringKnowledgeSource(content="Fact")]),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("is_nested", [False, True])
def test_an_edited_crew_is_run_again(edit, is_nested):
    crew = parrot()
    target = flow(lambda say: crew.kickoff({"say": say}), name="outer") if is_nested else crew
    assert [evaluate(target, cases("a")).runs[0].reused for _ in range(2)] == [False, True]
    edit(crew)
    assert [evaluate(target, cases("a")).runs[0].reused for _ in range(2)] == [False, True]


@pytest.mark.parametrize("kind", [list, numpy.array])
def test_data_that_the_code_names_counts(kind):
    prices = kind([1, 2])
    target = flow(lambda say: str(prices[0]), name="price")
    assert evaluate(target, cases("1")).passed == 1
    prices[0] = 5
    assert evaluate(target, cases("1")).passed == 0


def test_a_file_that_runs_read_counts_and_one_that_they_write_does_not():
    @flow
    def prompted(say: str) -> str:
        count = Path("count")
        count.write_text(count.read_text() + "x")
        return Path("prompt.txt").read_text()

    Path("count").touch()
    Path("prompt.txt").write_text("a")
    assert [evaluate(prompted, cases("a"), allow="prompted").passed for _ in range(2)] == [1, 1]
    Path("prompt.txt").write_text("b")
    assert evaluate(prompted, cases("a"), allow="prompted").passed == 0
    assert Path("count").read_text() == "xx"


def test_a_folder_that_runs_list_counts_and_so_does_a_hidden_file():
    target = flow(lambda say: " ".join(path.read_text() for path in Path(".notes").glob("*.txt")), name="notes")
    Path(".notes").mkdir()
    for name, text in [("1.txt", "a"), ("2.txt", "b"), ("2.txt", "c")]:
        Path(".notes", name).write_text(text)
        runs = [evaluate(target, [{"say": "x", "expected": text}]).runs[0] for _ in range(2)]
        assert [(run.passed, run.reused) for run in runs] == [(True, False), (True, True)]


def test_a_new_file_beside_a_project_that_runs_load_is_no_change():
    Path("inner.py").write_text("from tests.evaluation.kit import parrot\ncrew = parrot()")
    target = flow(lambda say: load("inner.py:crew").crew.kickoff({"say": say}), name="loader")
    assert evaluate(target, cases("a")).passed == 1
    Path("checks.py").touch()
    assert evaluate(target, cases("a")).runs[0].reused


def test_a_variable_that_the_code_names_counts_unless_it_is_a_key(monkeypatch):
    def setting(name):
        return os.environ.get(name, "")

    target = flow(lambda say: setting("TONE") + setting("SHOP_KEY"), name="toned")
    assert evaluate(target, cases("kind")).passed == 0
    monkeypatch.setenv("TONE", "kind")
    assert evaluate(target, cases("kind")).passed == 1
    monkeypatch.setenv("SHOP_KEY", "new")
    assert evaluate(target, cases("kind")).runs[0].reused


def test_a_module_that_is_handed_to_other_code_counts():
    styles = {"plain": ModuleType("plain")}
    target = flow(lambda say: styles["plain"].greet(), name="styled")
    for greet, passed in [(lambda: "a", 1), (lambda: "b", 0)]:
        styles["plain"].greet = greet
        assert evaluate(target, cases("a")).passed == passed


def test_the_validators_of_a_tools_arguments_count():
    def crew_with(tidy):
        class Query(BaseModel):
            word: str
            _tidy = field_validator("word")(tidy)

        return parrot(tools=[tool(lambda word: word, name="look", args_schema=Query, idempotent=True)])

    tidiers = [lambda word: word.lower(), lambda word: word.lower(), lambda word: word.strip()]
    assert [evaluate(crew_with(tidy), cases("a")).runs[0].reused for tidy in tidiers] == [False, True, False]


def test_a_cases_own_file_counts_only_for_that_case():
    crew, rows = parrot("ok"), [{"say": File(name), "expected": "ok"} for name in ("a.txt", "b.txt")]
    for name in ("a.txt", "b.txt"):
        Path(name).write_text("one")
    evaluate(crew, rows)
    Path("b.txt").write_text("two")
    assert [run.reused for run in evaluate(crew, rows).runs] == [True, False]


def test_an_outage_is_tried_again_but_the_crews_own_failure_stands():
    script = {"down": [ModelError("no service"), "down"], "bad": ["wrong", "bad"], "fine": "fine"}
    rules = {"guardrail": lambda output: (output.raw != "wrong", output.raw), "guardrail_max_retries": 0}
    crew, rows = parrot(script, task=rules), cases("down", "bad", "fine")
    first, second = evaluate(crew, rows), evaluate(crew, rows)
    assert "ModelError: no service" in reasons(first)[0] and "GuardrailError" in reasons(first)[1]
    assert reasons(second) == ["", reasons(first)[1], ""]
    assert len(model_of(crew).requests) == 4 and "1 run had failed" in str(second)


def test_a_pause_and_an_error_are_failures_with_their_reasons():
    @flow
    async def careful(say: str) -> str:
        if say == "ask":
            await ask("Send it?")
        return {"a": "a"}[say]

    for _ in range(2):
        passed, paused, failed = reasons(evaluate(careful, cases("a", "ask", "b")))
        assert (passed, failed) == ("", "It failed with KeyError: 'b'")
        assert paused.startswith("It paused for a person") and "Send it?" in paused


def test_a_missing_key_stops_the_evaluation():
    with pytest.raises(DefinitionError, match="OPENAI_API_KEY"):
        evaluate(parrot(llm="openai/gpt-4o-mini"), cases("a", "b"))


def test_a_budget_covers_the_runs_and_the_judge_and_can_be_gone_on_from():
    crew, judge, rows = parrot(), ScriptedLLM('{"valid": true}'), cases("a", "b", "c")
    for spent in (3, 5):
        with pytest.raises(BudgetExceededError, match="no pass rate"):
            evaluate(crew, rows, criteria="x", judge=judge, budget=Budget(requests=3 if spent == 3 else 2))
        assert len(model_of(crew).requests) + len(judge.requests) == spent
    assert evaluate(crew, rows, criteria="x", judge=judge, budget=Budget(requests=1)).passed == 3


async def test_a_cancelled_evaluation_goes_on_without_asking_about_a_step_that_was_cut_off():
    hold, sent, seen = Hold("b"), [], []

    @step
    async def send(say: str) -> str:
        sent.append(say)
        return await hold() if say == "b" else say

    @flow
    async def sender(say: str) -> str:
        return await send(say)

    options = {"allow": ["send"], "max_concurrency": 1, "on_progress": lambda progress: seen.append(progress[:2])}
    first = asyncio.create_task(aevaluate(sender, cases("a", "b"), **options))
    await hold.reached.wait()
    first.cancel()
    await asyncio.wait([first])
    hold.release.set()
    assert (await aevaluate(sender, cases("a", "b"), **options)).passed == 2
    assert sent == ["a", "b", "b"] and seen == [(1, 2), (1, 2), (2, 2)]
