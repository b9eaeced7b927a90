"""A sync flow that spreads its steps over threads of its own."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest

from crewrt.errors import DefinitionError
from crewrt.flow import flow, step


def test_a_step_in_a_thread_that_lost_its_flow_is_refused_before_it_acts():
    sent = []
    send = step(lambda to: sent.append(to), name="send")

    @flow
    def mailing():
        with ThreadPoolExecutor() as pool:
            return list(pool.map(send, "ab"))

    with pytest.raises(DefinitionError, match="copy_context"):
        mailing.kickoff()
    assert sent == []


def test_steps_in_threads_that_are_given_the_flow_are_not_repeated():
    sent, outage = [], [ConnectionError()]
    send = step(lambda to: sent.append(to) or to.upper(), name="send")

    @flow
    def mailing():
        with ThreadPoolExecutor() as pool:
            futures = [pool.submit(copy_context().run, send, to) for to in "ab"]
        if outage:
            raise outage.pop()
        return [future.result() for future in futures]

    with pytest.raises(ConnectionError):
        mailing.kickoff(run_id="m")
    assert mailing.kickoff(run_id="m") == ["A", "B"] and sorted(sent) == ["a", "b"]


def test_outside_any_run_a_step_may_call_another():
    double = step(lambda number: number * 2, name="double")
    assert step(lambda number: double(double(number)), name="quadruple")(3) == 12
