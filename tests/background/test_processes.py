"""Runners in processes of their own, on one store."""

import os
import subprocess

import pytest

from crewrt import Runner
from crewrt.errors import InputError
from tests.background import shop
from tests.kit import python
from tests.store.servers import wait_until

RUNS = 200

pytestmark = [pytest.mark.usefixtures("store"), pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)]


@pytest.fixture
def start():
    started = []

    def start(concurrency, **environment):
        command = python(f"import asyncio, tests.background.shop as shop; asyncio.run(shop.serve({concurrency}))")
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | environment))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize("successors", ["start later", "are there already"])
def test_a_runner_is_killed_with_200_runs_and_others_finish_them_with_no_effect_repeated(start, successors):
    victim = start(RUNS, STALL="1")
    batch = Runner(shop.fulfil).submit_for_each([{"order": order} for order in range(RUNS)])
    wait_until(lambda: sum(call[2] == "stalled" for call in shop.calls()) == RUNS, "every run to be in the middle")
    if successors == "are there already":
        others = [start(20), start(20)]
        with pytest.raises(InputError):  # the victim has no place free, so this shows that another is at work
            Runner(shop.fulfil).submit({"order": "none"}).result()
    victim.kill()
    victim.wait()
    if successors == "start later":
        others = [start(50)]
    shop.finish(batch)
    for process in others:
        process.stdin.close()
        assert process.wait() == 0
