"""Flows and agents on worker processes, from the command line."""

import json
import os
import re
from pathlib import Path

import pytest

from crewrt import ask, current_run
from crewrt.flow import flow, step
from crewrt.temporal import Remote
from tests.background import shop
from tests.store.servers import wait_until
from tests.temporal.test_commands import finish

RUNS = 50
HERE = "tests.temporal.test_flow_drill"

pytestmark = pytest.mark.usefixtures("store")


@step
def double(number: int) -> int:
    return 2 * number


@flow
async def review(number: int) -> dict:
    doubled = await double(number)
    answer = await ask("Is it right?", doubled)
    return {"doubled": doubled, "said": answer.text, "by": answer.by, "deps": current_run().deps}


def token(run):
    return f"token of {run.metadata['user']}"


def test_a_worker_is_killed_in_the_middle_of_its_flows(start, name):
    worker = ("worker", "tests.background.shop:fulfil", "--queue", name)
    victim = start(*worker, env=os.environ | {"STALL": "1"})
    batch = Remote(shop.fulfil, queue=name).submit_for_each([{"order": order} for order in range(RUNS)])
    wait_until(lambda: sum(call[2] == "stalled" for call in shop.calls()) == RUNS, "every run to be in the middle")
    victim.kill()
    start(*worker)
    shop.finish(batch)


def test_a_flow_is_submitted_followed_and_answered(start, name):
    start("worker", f"{HERE}:review", "--queue", name, "--deps", f"{HERE}:token")
    submit = ("submit", f"{HERE}:review", "--queue", name, "-i", "number=4", "--metadata", "user=imke")
    waiting = start(*submit, "--run-id", name, "--wait", until="answer with")
    [question] = re.findall(r"(\w+)=yes", waiting.log.read_text())
    finish(start("answer", name, f"{question}=Yes!", "--by", "Ann"))
    expected = {"doubled": 8, "said": "Yes!", "by": "Ann", "deps": "token of imke"}
    assert json.loads(finish(waiting)) == expected and "double" in waiting.log.read_text()
    assert json.loads(finish(start("follow", name, "--json")))["json_dict"] == expected


def test_a_worker_serves_a_lone_agent(start, name):
    start("worker", "tests.background.shop:clerk", "--queue", name)
    assert Remote(shop.clerk, queue=name).submit("Bill order 3.").result().raw == "charged-21"


def test_a_batch_of_flows_is_collected_into_a_file(start, name):
    Path("rows.csv").write_text("order,note\n1,first\n2,second\n")
    target = ("tests.background.shop:fulfil", "--queue", name)
    start("worker", *target)
    finish(start("submit", *target, "--batch", "rows.csv", "--out", "results.jsonl"))
    results = map(json.loads, Path("results.jsonl").read_text().splitlines())
    assert sorted(row["raw"] for row in results) == ["charged-14", "charged-7"]
    over = start("submit", *target, "-i", "order=3", "--budget-requests", "1", "--wait")
    assert over.wait() != 0 and "requests=1" in over.log.read_text()
