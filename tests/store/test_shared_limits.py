"""Rate limits over several processes. Here each is a store and a crew of its own, which share only the URL."""

import asyncio

import pytest

from crewrt import Agent, Crew, Reply, Task, UsageMetrics
from crewrt.testing import ScriptedLLM
from tests.store.databases import query


class Process:
    def __init__(self, url, llm=None, agent=None, crew=None, used=100):
        from crewrt.store.postgres import PostgresStore

        self.llm = ScriptedLLM(Reply("Done.", usage=UsageMetrics(total_tokens=used)), **llm or {})
        clerk = Agent(**{"role": "Clerk", "goal": "Help", "backstory": "Kind", "llm": self.llm, **(agent or {})})
        store, self.refused = PostgresStore(url), asyncio.Event()
        self.crew = Crew(
            **{"name": "desk", **(crew or {})}, tasks=[Task(description="Help.", agent=clerk)], store=store
        )
        take = store.shared_limits.take

        async def watched(needs):
            if isinstance(answer := await take(needs), int):
                self.refused.set()
            return answer

        store.shared_limits.take = watched

    async def held_back(self):
        """A run that has been told to wait."""
        run = asyncio.ensure_future(self.crew.akickoff())
        await asyncio.wait_for(self.refused.wait(), 30)
        return run


def pass_a_minute(url):
    query(url, "UPDATE crewrt.rate_counts SET second = second - 61")


@pytest.mark.parametrize(
    "limit",
    [
        {"llm": {"max_rpm": 2}},
        {"llm": {"max_rpm": 2, "max_concurrency": 1}},
        {"llm": {"max_tpm": 1000, "max_tokens": 400}, "used": 400},
        {"agent": {"max_rpm": 2}},
        {"crew": {"max_rpm": 2}, "llm": {"max_tpm": 10**6}},
    ],
    ids=str,
)
async def test_a_process_waits_for_what_others_have_used(database, limit):
    first, second, third = (Process(database, **limit) for _ in range(3))
    await asyncio.gather(first.crew.akickoff(), second.crew.akickoff())
    run = await third.held_back()
    assert not third.llm.requests
    pass_a_minute(database)
    assert (await run).raw == "Done."


async def test_processes_that_ask_at_once_get_no_more_than_the_limit(database):
    processes = [Process(database, llm={"max_rpm": 10}) for _ in range(4)]
    runs = [asyncio.ensure_future(process.crew.akickoff()) for process in processes for _ in range(5)]
    finishing = asyncio.as_completed(runs, timeout=30)
    for _ in range(10):
        await next(finishing)
    assert query(database, "SELECT sum(amount) FROM crewrt.rate_counts") == [(10,)]
    assert sum(len(process.llm.requests) for process in processes) == 10
    pass_a_minute(database)
    await asyncio.gather(*runs)


async def test_an_estimate_of_tokens_gives_way_to_the_real_figure(database):
    limit = {"max_tpm": 1000, "max_tokens": 800}
    for _ in range(3):
        await asyncio.wait_for(Process(database, llm=limit, used=10).crew.akickoff(), 30)


async def test_a_request_larger_than_the_limit_gets_a_minute_to_itself(database):
    first, second = (Process(database, llm={"max_tpm": 50}) for _ in range(2))
    await first.crew.akickoff()
    run = await second.held_back()
    pass_a_minute(database)
    await run


async def test_a_run_that_is_cancelled_as_it_waits_holds_up_no_other(database):
    first, second = (Process(database, llm={"max_rpm": 1, "max_concurrency": 1}) for _ in range(2))
    await first.crew.akickoff()
    run = await second.held_back()
    run.cancel()
    await asyncio.wait([run])
    query(database, "DELETE FROM crewrt.rate_counts")
    await asyncio.wait_for(second.crew.akickoff(), 30)


async def test_other_models_keys_crews_and_agents_have_limits_of_their_own(database):
    models = [{}, {"model": "other"}, {"api_key": "sk-one"}, {"api_key": "sk-two"}, {"base_url": "http://127.0.0.1:9"}]
    processes = [Process(database, llm={"max_rpm": 1, **model}) for model in models]
    processes += [Process(database, crew={"max_rpm": 1, "name": name}) for name in "ab"]
    processes += [Process(database, agent={"max_rpm": 1, "role": role}) for role in "ab"]
    await asyncio.wait_for(asyncio.gather(*[process.crew.akickoff() for process in processes]), 30)
    assert "sk-" not in str(query(database, "SELECT * FROM crewrt.rate_counts"))
