"""A batch that is run a second time."""

import time
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import count

import pytest

from crewrt import Budget
from crewrt.errors import BatchError, BudgetExceededError, CrewChangedError, InputError, StoreError
from crewrt.store.in_memory import MemoryStore
from crewrt.testing import prompt_of, tool_call
from crewrt.tools import tool

LOADS = count()


class Customer:
    def __init__(self, name):
        self.name, self.load = name, next(LOADS)

    def __str__(self):
        return self.name


@dataclass
class Account:
    name: str
    load: int = field(default_factory=lambda: next(LOADS))

    def __str__(self):
        return self.name


def value(request):
    return prompt_of(request).split("#")[1]


def rows(values, **shared):
    return [{"n": n, **shared} for n in values]


def raws(results):
    return [result.raw for result in results]


@pytest.mark.parametrize(
    "row",
    [
        lambda name: {"n": Customer(name)},
        lambda name: {"n": Account(name)},
        lambda name: {"n": name, "exported": next(LOADS)},
        lambda name: {"n": name, "connection": object(), f"column{next(LOADS)}": 1},
    ],
)
def test_what_no_prompt_shows_does_not_make_a_row_new(stage, row):
    stage.script["A"] = value
    stage.script["B"] = ["ok", RuntimeError("down"), "ok"]
    crew = stage.crew(stage.task("A", "#{n}#"), "B")
    with pytest.raises(BatchError):
        crew.kickoff_for_each(map(row, "ab"), batch_id="b", max_concurrency=1)
    results = crew.kickoff_for_each(map(row, "bca"), batch_id="b")
    assert [result.tasks_output[0].raw for result in results] == list("bca")
    assert (stage.count("A"), stage.count("B")) == (3, 4)


def test_rows_with_one_prompt_keep_their_own_results(stage):
    stage.script["A"] = ["first", "second", "third"]
    crew = stage.crew(stage.task("A", "{n}"))
    crew.kickoff_for_each([{"n": "a", "id": id, "at": "x"} for id in (1, 2)], batch_id="b", max_concurrency=1)
    again = crew.kickoff_for_each([{"n": "a", "id": id, "at": "y"} for id in (3, 2, 1)], batch_id="b")
    assert raws(again) == ["third", "second", "first"]


def test_objects_that_a_callback_sees_each_run_and_are_never_guessed_at(stage):
    seen = []
    crew = stage.crew(stage.task("A", "{n}"), before_kickoff_callbacks=[lambda inputs: seen.append(inputs["n"])])
    twins = [Customer("ann"), Customer("ann")]
    for _ in range(2):
        crew.kickoff_for_each(rows(twins), batch_id="b", max_concurrency=1)
    with pytest.raises(InputError, match="'n', which a before_kickoff callback"):
        crew.kickoff_for_each(rows([Customer("ann")]), batch_id="b")
    assert (seen, stage.count("A")) == (twins, 2)


@pytest.mark.parametrize(
    "written",
    [str, datetime.date, datetime.isoformat, datetime.timestamp, "{:%A, %B %d, %Y}".format, "as of {:%d.%m.%y}".format],
)
def test_a_row_that_differs_only_in_todays_date_is_not_repeated(stage, written):
    crew, now = stage.crew(stage.task("A", "{n} {today}")), datetime.now()
    crew.kickoff_for_each(rows("a", today=written(now)), batch_id="b")
    with pytest.raises(InputError, match="date or time in 'today'"):
        crew.kickoff_for_each(rows("a", today=written(now + timedelta(days=1, seconds=5))), batch_id="b")
    assert stage.count("A") == 1


def test_a_row_about_another_day_is_new(stage):
    crew = stage.crew(stage.task("A", "{n}"))
    for days in [date(2020, 1, 1)], [date(2020, 1, 2)], [time.strftime("%F")], [time.strftime("%F"), "2020-01-03"]:
        crew.kickoff_for_each(rows(days), batch_id="b")
    assert stage.count("A") == 4


def test_the_memory_store_keeps_a_batch_whole_or_says_that_it_has_lost_it(stage, monkeypatch):
    monkeypatch.setattr("crewrt.store.in_memory.MAX_RUNS", 3)
    monkeypatch.setattr("crewrt.store.in_memory.MAX_BYTES", 2000)
    crew = stage.crew(stage.task("A", "{n}"), store=MemoryStore())
    for _ in range(2):
        crew.kickoff_for_each(rows(range(10)), batch_id="b")
        crew.kickoff({"n": "alone"})
    assert stage.count("A") == 12
    crew.kickoff_for_each(rows("x"), batch_id="later")
    with pytest.raises(StoreError, match="dropped the batch 'b'"):
        crew.kickoff_for_each(rows(range(10)), batch_id="b")


async def test_each_scope_has_its_own_batch_of_an_id(stage):
    stage.script["A"] = ["ann's", "nobody's", "bob's"]
    crew = stage.crew(stage.task("A", "{n}"))
    for _ in range(2):
        results = [await crew.akickoff_for_each(rows("a"), batch_id="b", memory_scope=s) for s in ("ann", None, "bob")]
        assert [result.raw for [result] in results] == ["ann's", "nobody's", "bob's"]


def test_another_crews_batch_is_refused(stage):
    stage.crew(stage.task("A", "{n}"), name="one").kickoff_for_each(rows("a"), batch_id="b")
    with pytest.raises(InputError, match="another crew's"):
        stage.crew(stage.task("A", "{n}"), name="two").kickoff_for_each(rows("ab"), batch_id="b")
    assert stage.count("A") == 1


@pytest.mark.parametrize("edited", ["{n}, briefly", "{n} in {language}"])
def test_an_edited_crew_is_stopped_before_any_row(stage, edited):
    stage.crew(stage.task("A", "{n}"), name="one").kickoff_for_each(rows("a"), batch_id="b")
    with pytest.raises(CrewChangedError, match="new batch_id"):
        stage.crew(stage.task("A", edited), name="one").kickoff_for_each(rows("ba", language="French"), batch_id="b")
    assert stage.count("A") == 1


def test_a_total_budget_counts_earlier_tries_and_can_be_raised(stage):
    crew = stage.crew(stage.task("A", "{n}"), "B")
    for requests in (5, 5, 7):
        with pytest.raises(BatchError, match=f"total budget of requests={requests}") as caught:
            crew.kickoff_for_each(rows("abcdef"), batch_id="b", total_budget=Budget(requests=requests))
        assert all(isinstance(error, BudgetExceededError) for error in caught.value.errors.values())
        assert stage.count("A") + stage.count("B") == requests
        assert caught.value.token_usage == crew.usage_metrics
        assert crew.usage_metrics.successful_requests == requests
    assert len(crew.kickoff_for_each(rows("abcdef"), batch_id="b", total_budget=Budget(requests=12))) == 6
    assert (stage.count("A"), stage.count("B")) == (6, 6)


def test_rows_recall_what_came_before_but_never_one_another(stage):
    stage.script["A"] = ["diagnosis earlier", "diagnosis private", RuntimeError("down"), *["diagnosis other"] * 4]
    crew = stage.crew(stage.task("A", "diagnosis of {n}"), memory=True, name="clinic")
    crew.kickoff({"n": "z"})
    with pytest.raises(BatchError) as caught:
        crew.kickoff_for_each(rows("ab"), batch_id="b", max_concurrency=1)
    crew.kickoff(from_checkpoint=caught.value.errors[1].run_id)
    crew.kickoff_for_each(rows("abac"), batch_id="b", max_concurrency=1)
    in_batch = [prompt_of(request) for request in stage.asked["A"][1:]]
    assert all("earlier\n" in text + "\n" and "private" not in text for text in in_batch) and len(in_batch) == 5
    crew.kickoff({"n": "y"})
    assert "private" in prompt_of(stage.asked["A"][-1])


def test_crews_in_the_rows_tools_do_not_recall_one_another(stage):
    inner = stage.crew(stage.task("B", "diagnosis"), memory=True, name="clinic")

    @tool
    def consult() -> str:
        """Ask the clinic."""
        return inner.kickoff().raw

    stage.script["A"] = [tool_call("consult"), "done"] * 2
    stage.script["B"] = "diagnosis private"
    stage.crew(stage.task("A", "{n}", tools=[consult])).kickoff_for_each(rows("ab"), max_concurrency=1)
    inner.kickoff()
    assert ["private" in prompt_of(request) for request in stage.asked["B"]] == [False, False, True]


def test_finished_rows_can_be_kept_after_an_edit(stage):
    stage.script["A"] = value
    stage.crew(stage.task("A", "#{n}#"), name="one").kickoff_for_each(rows("a"), batch_id="b")
    edited = stage.crew(stage.task("A", "#new {n}#"), name="one")
    assert raws(edited.kickoff_for_each(rows("ab"), batch_id="b", keep_outputs=True)) == ["a", "new b"]


def test_a_total_budget_in_tokens_holds_rows_that_run_at_once(stage):
    crew = stage.crew(stage.task("A", "{n} " + "word " * 400))
    with pytest.raises(BatchError, match="total budget of tokens=3000") as caught:
        crew.kickoff_for_each(rows(range(40)), total_budget=Budget(tokens=3000), max_concurrency=40)
    assert 1500 < caught.value.token_usage.total_tokens < 4000
