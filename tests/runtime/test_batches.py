import asyncio
import os
import threading

import pytest
from pydantic import SecretStr

from crewrt import TextFile
from crewrt.errors import AmbiguousRunError, BatchError, InputError
from crewrt.testing import prompt_of
from tests.kit import meeting


def value(request):
    return prompt_of(request).split("#")[1]


def rows(values):
    return [{"n": n} for n in values]


async def test_rows_run_side_by_side_up_to_the_limit_and_keep_their_order(stage):
    stage.script["A"] = meeting(3, value)
    live = []

    async def count(source, event):
        live.append({"crew_kickoff_started": 1, "crew_kickoff_completed": -1}.get(event.type, 0))

    crew = stage.crew(stage.task("A", "#{n}#"))
    results = await crew.akickoff_for_each(rows(range(20)), max_concurrency=3, listeners=[count])
    assert [result.raw for result in results] == [str(n) for n in range(20)]
    assert max(sum(live[:end]) for end in range(len(live))) == 3
    assert crew.usage_metrics.successful_requests == 20 and await crew.akickoff_for_each([]) == []


def test_one_failure_loses_no_other_row_and_a_second_try_does_only_what_is_missing(stage):
    stage.script["A"] = lambda request: RuntimeError("down") if value(request) == "b" else value(request)
    crew, reported = stage.crew(stage.task("A", "#{n}#")), {}
    with pytest.raises(BatchError, match="1 of 4 rows") as caught:
        crew.kickoff_for_each(rows("abca"), on_result=reported.__setitem__)
    assert list(map(str, caught.value.results)) == ["a", "down", "c", "a"] and list(caught.value.errors) == [1]
    assert [reported[index] for index in range(4)] == caught.value.results
    stage.script["A"] = value
    results = crew.kickoff_for_each(rows("dabca"), batch_id=caught.value.batch_id)
    assert ([result.raw for result in results], stage.count("A")) == (list("dabca"), 6)


@pytest.mark.parametrize("template", ["report.md", "{kind}.md"])
@pytest.mark.parametrize("callbacks", [[], [lambda inputs: inputs]])
def test_rows_that_would_share_an_output_file_are_refused(stage, template, callbacks):
    crew = stage.crew(stage.task("A", output_file=template), before_kickoff_callbacks=callbacks)
    with pytest.raises(InputError, match="Two rows"):
        crew.kickoff_for_each([{"n": 1, "kind": "x"}, {"n": 2, "kind": "x"}])
    assert stage.asked == {}


@pytest.mark.parametrize("callback", [lambda i: {"kind": i["n"]}, lambda i: {"kind": "x"}])
def test_paths_that_a_callback_decides_are_checked_as_rows_start(stage, callback):
    crew = stage.crew(stage.task("A", output_file="out/{kind}.md"), before_kickoff_callbacks=[callback])
    outcomes = {}
    try:
        crew.kickoff_for_each(rows("ab"), on_result=outcomes.__setitem__)
    except BatchError as error:
        assert "Two rows" in str(error)
    assert len(os.listdir("out")) == stage.count("A") == sum(hasattr(o, "raw") for o in outcomes.values())


def test_a_batch_streams(stage):
    stage.script["A"] = value
    stream = stage.crew(stage.task("A", "#{n}#"), stream=True).kickoff_for_each(rows("abc"))
    said = {chunk.run_id: chunk.content for chunk in stream}
    assert [said[result.run_id] for result in stream.results] == list("abc")


@pytest.mark.parametrize("given", [{"n": 1}, ["text"]])
def test_what_is_not_a_list_of_inputs_is_refused(stage, given):
    with pytest.raises(InputError, match="dict"):
        stage.crew("A").kickoff_for_each(given)


class Customer:
    def __init__(self, name):
        self.name, self.lock = name, threading.Lock()


@pytest.mark.parametrize("wrap", [Customer, SecretStr, lambda name: TextFile(name.encode())])
def test_rows_whose_values_print_alike_are_still_told_apart(stage, wrap):
    stage.script["A"] = ["for ann", "for bob"]
    crew = stage.crew("A")
    crew.kickoff_for_each(rows([wrap("ann"), wrap("bob")]), batch_id="b", max_concurrency=1)
    assert (crew.kickoff_for_each(rows([wrap("bob")]), batch_id="b")[0].raw, stage.count("A")) == ("for bob", 2)
    crew.kickoff({"n": wrap("ann")}, run_id="r")
    with pytest.raises(InputError, match="other inputs"):
        crew.kickoff({"n": wrap("bob")}, run_id="r")


def test_a_run_under_asyncio_run_after_a_batch_never_shows_the_batchs_output(stage):
    crew = stage.crew(a := stage.task("A"))
    crew.kickoff_for_each(rows("ab"))
    assert a.output.raw == "out-A"
    asyncio.run(crew.akickoff())
    with pytest.raises(AmbiguousRunError):
        a.output  # noqa: B018
