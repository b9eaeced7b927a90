"""Limits, on a clock that jumps ahead whenever everything is waiting."""

import asyncio
import copy
import selectors
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crewrt.errors import DefinitionError, ModelError
from crewrt.llm import BaseLLM, RateLimit, Request, limits
from crewrt.messages import Reply, UsageMetrics
from tests.llm.provider import HELLO


class Clock(selectors.DefaultSelector):
    now = 1.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting, and nothing will wake it"
        self.now += timeout
        return super().select(0)


@pytest.fixture
def run(monkeypatch):
    clock = Clock()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    monkeypatch.setattr(limits, "monotonic", loop.time)

    async def together(*jobs):
        return await asyncio.gather(*jobs)

    yield lambda *jobs: loop.run_until_complete(together(*jobs))
    loop.close()


class Timed(BaseLLM):
    """Notes the second at which each request starts."""

    def __init__(self, takes=0, tokens=0, failures=(), **options):
        super().__init__("timed", **options)
        self.takes, self.tokens, self.failures, self.starts = takes, tokens, list(failures), []

    async def generate(self, request):
        self.starts.append(round(asyncio.get_running_loop().time() - 1))
        if self.failures:
            raise self.failures.pop()
        await asyncio.sleep(self.takes)
        return Reply("Hi", usage=UsageMetrics(total_tokens=self.tokens))


def asks(llm, count, *others):
    return [llm.send(Request(HELLO, limits=others)) for _ in range(count)]


def test_no_minute_holds_more_than_max_rpm(run):
    llm = Timed(max_rpm=2)
    run(*asks(llm, 5))
    assert llm.starts == [0, 0, 60, 60, 120]


def test_waiters_are_served_in_order(run):
    limit, order = RateLimit(1), []

    async def wait(number):
        await asyncio.sleep(number * 20)
        await Timed().send(Request(HELLO, limits=[limit]))
        order.append(number)

    run(*map(wait, range(8)))
    assert order == list(range(8))


def test_each_retry_counts_against_the_callers_limits(run):
    llm = Timed(failures=[ModelError("Busy", retryable=True)] * 2)
    run(*asks(llm, 1, RateLimit(1)))
    assert llm.starts == [0, 60, 120]


def test_waiting_for_one_limit_does_not_use_up_another(run):
    crew, slow, quick = RateLimit(3), Timed(max_concurrency=1), Timed()
    run(*asks(slow, 3, crew, RateLimit(1)), *asks(quick, 2, crew))
    assert (slow.starts, quick.starts) == ([0, 60, 120], [0, 0])


def test_requests_in_flight_are_capped(run):
    llm = Timed(takes=10, max_concurrency=2)
    run(*asks(llm, 5))
    assert llm.starts == [0, 0, 10, 10, 20]


@pytest.mark.parametrize(("used", "starts"), [(400, [0, 0, 60, 60]), (10, [0, 0, 1, 1]), (5000, [0, 0, 60, 60])])
def test_tokens_are_reserved_ahead_and_settled_by_what_was_used(run, used, starts):
    llm = Timed(takes=0.5, tokens=used, max_tpm=1000, max_tokens=400)
    run(*asks(llm, 4))
    assert llm.starts == starts


def test_a_request_larger_than_the_limit_gets_a_minute_to_itself(run):
    llm = Timed(max_tpm=10)
    run(*asks(llm, 2))
    assert llm.starts == [0, 60]


def test_a_429_holds_back_every_user_of_the_model(run):
    llm = Timed(failures=[ModelError("Slow down", status=429, retryable=True, retry_after=20)])
    run(*asks(llm, 4))
    assert len(llm.starts) == 5
    assert all(20 <= start <= 26 for start in llm.starts[1:])


@pytest.mark.parametrize("options", [{"max_rpm": 1}, {"max_concurrency": 1, "takes": 60}])
def test_a_cancelled_wait_takes_nothing_and_leaves_no_timer(run, options):
    llm = Timed(**options)

    async def give_up():
        first, *waiting = map(asyncio.ensure_future, asks(llm, 4))
        await asyncio.sleep(5)
        for task in waiting:
            task.cancel()
        await asyncio.wait([first, *waiting])
        assert all(timer.cancelled() for timer in asyncio.get_running_loop()._scheduled)
        await llm.acall("?")

    run(give_up())
    assert llm.starts == [0, 60]


def test_copies_share_limits_and_an_edit_takes_effect(run):
    llm = Timed(max_rpm=1)
    deep = copy.deepcopy(llm)
    run(*asks(llm, 1), *asks(deep, 1), *asks(llm.model_copy(), 1))
    llm.max_rpm = 2
    run(*asks(llm, 3))
    assert (deep.starts, llm.starts) == ([60], [0, 120, 120, 120, 180])


def test_a_cap_holds_across_threads_and_loops():
    inside = threading.Semaphore(2)

    class Guarded(BaseLLM):
        async def generate(self, request):
            assert inside.acquire(blocking=False)
            await asyncio.sleep(0)
            inside.release()
            return Reply("Hi")

    llm = Guarded("guarded", max_concurrency=2)

    async def many():
        return len(await asyncio.gather(*asks(llm, 100)))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: asyncio.run(many()), range(4))) == 400


def test_a_limit_of_nothing_is_refused():
    with pytest.raises(DefinitionError, match="at least 1"):
        RateLimit(0)
