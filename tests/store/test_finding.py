"""Finding runs and adding up their spending, in every kind of store."""

import asyncio
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from crewrt import Agent, Crew, Reply, Task, UsageMetrics
from crewrt.errors import InputError
from crewrt.flow import Flow, flow, persist, start
from crewrt.runs import find_runs, spending
from crewrt.store import RunRecord, Store, open_store
from crewrt.store.base import FLOW_STATE
from crewrt.store.in_memory import MemoryStore
from crewrt.testing import ScriptedLLM
from tests.store.databases import query

MINI, LARGE = "openai/gpt-4o-mini", "openai/gpt-4o"


class OwnStore(Store):
    """Has only what a store must."""

    location = "memory"

    def __init__(self):
        self.inner = MemoryStore()

    async def claim(self, run, first):
        return await self.inner.claim(run, first)

    async def write(self, claim, entries, status="running"):
        await self.inner.write(claim, entries, status)

    async def read(self, run_id):
        return await self.inner.read(run_id)

    async def runs(self, *, crew=None, status=None, limit=50):
        return await self.inner.runs(crew=crew, status=status, limit=limit)

    async def delete(self, **filters):
        return await self.inner.delete(**filters)


@pytest.fixture(params=["memory", "own", "sqlite", "postgres"])
def store(request, tmp_path):
    if request.param in ("memory", "own"):
        return MemoryStore() if request.param == "memory" else OwnStore()
    return open_store(tmp_path / "runs.db" if request.param == "sqlite" else request.getfixturevalue("database"))


def agent(model=MINI, tokens=1000, role="Clerk"):
    usage = UsageMetrics(prompt_tokens=tokens, total_tokens=tokens)
    llm = ScriptedLLM(lambda _: Reply("Done.", usage=usage), model=model)
    return Agent(role=role, goal="Help", backstory="Kind", llm=llm)


def crew(name="desk", model=MINI, tokens=1000, **task):
    return Crew(name=name, tasks=[Task(description="Help.", agent=agent(model, tokens), **task)])


def refuse(_):
    raise RuntimeError("down")


async def ids(store, **filters):
    return [run.id for run in await find_runs(store, **filters)]


async def totals(store, by, **filters):
    return {total.key: (total.requests, total.tokens) for total in await spending(store, by=by, **filters)}


async def put(store, run_id, created, entries=(("/run", b'{"kind":"run"}'),)):
    claim = await store.claim(RunRecord(run_id, "desk", None, "running", created, created), entries)
    await store.write(claim, [], "completed")


@pytest.fixture
async def filled(store):
    await crew().akickoff(store=store, run_id="a", metadata={"team": "red", "n": 1}, memory_scope="ann")
    await crew(model=LARGE).akickoff(store=store, run_id="b", metadata={"team": "blue", "n": 1})
    await crew("shop", tokens=4000).akickoff(store=store, run_id="c", metadata={"team": "red"}, memory_scope="bob")
    with pytest.raises(Exception, match="down"):
        await crew("shop", "nobody/knows", callback=refuse).akickoff(store=store, run_id="d")
    return store


async def test_runs_are_chosen_by_every_filter_given(filled):
    middle = (await filled.read("c"))[0].created
    for filters, expected in [
        ({}, "dcba"),
        ({"target": "shop"}, "dc"),
        ({"target": crew()}, "ba"),
        ({"status": "failed"}, "d"),
        ({"status": "completed", "target": "shop"}, "c"),
        ({"memory_scope": "ann"}, "a"),
        ({"memory_scope": ""}, ""),
        ({"since": middle}, "dc"),
        ({"until": middle}, "ba"),
        ({"since": timedelta(hours=1), "until": datetime.max}, "dcba"),
        ({"since": date.min, "until": datetime.now(UTC) - timedelta(hours=1)}, ""),
        ({"metadata": {"team": "red"}}, "ca"),
        ({"metadata": {"team": "red", "n": 1}}, "a"),
        ({"metadata": {"n": "1"}}, "ba"),
        ({"metadata": {"team": "re"}}, ""),
        ({"min_cost": 0.0005}, "cb"),
        ({"max_cost": Decimal("0.001")}, "ca"),
        ({"min_cost": 0, "max_cost": float("inf")}, "cba"),
        ({"min_cost": 0.0005, "metadata": {"team": "red"}, "target": "shop", "memory_scope": "bob"}, "c"),
    ]:
        assert await ids(filled, **filters) == list(expected), filters


async def test_a_runs_start_as_a_datetime_is_a_bound_that_includes_it(store):
    await put(store, "r", 1_800_000_000.0000007)
    moment = datetime.fromtimestamp(1_800_000_000.0000007, UTC)
    assert (await ids(store, since=moment), await ids(store, until=moment)) == (["r"], [])


async def test_a_target_is_looked_for_in_its_own_store():
    desk = crew()
    desk.store = MemoryStore()
    await desk.akickoff(run_id="r")
    assert (await ids(None, target=desk), await totals(None, "model", target=desk)) == (["r"], {MINI: (1, 1000)})
    assert await ids(MemoryStore(), target=desk) == []


async def test_a_run_that_is_erased_while_a_page_is_made_does_not_fail_it():
    class Pruned(OwnStore):
        async def in_progress(self, run_id):
            await self.write(claim, [], "completed")
            await self.delete(run_id=run_id)
            return await super().in_progress(run_id)

    store = Pruned()
    claim = await store.claim(RunRecord("r", "desk"), [("/run", b'{"kind":"run"}')])
    assert await ids(store) == ["r"]


async def test_a_found_run_has_its_cost_and_metadata_each_time(store):
    result = await crew().akickoff(store=store, metadata={"tags": ["x"]}, memory_scope="ann")
    for _ in range(2):
        [run] = await find_runs(store)
        assert (run.id, run.target, run.status, run.memory_scope) == (result.run_id, "desk", "completed", "ann")
        assert (run.metadata, run.tokens, run.cost) == ({"tags": ["x"]}, 1000, result.cost)


@pytest.mark.parametrize(
    "value", ["it's 100%? \0 é", "x" * 20_000, None, True, {"b": 1, "a": [2]}, UUID(int=7)], ids=type
)
async def test_any_metadata_value_can_be_looked_for(store, value):
    await crew().akickoff(store=store, run_id="with", metadata={"a.b'?": value})
    await crew().akickoff(store=store, run_id="without")
    assert await ids(store, metadata={"a.b'?": value}) == ["with"]
    assert len(await spending(store, by="metadata.a.b'?")) == 2


async def test_agents_and_flows_are_found_by_the_object(store):
    clerk = agent()

    @flow
    async def errand():
        await crew().akickoff()

    class Chore(Flow):
        @start()
        def begin(self):
            return 1

    await clerk.akickoff("Hello", store=store, run_id="agent", metadata={"k": "v"})
    await agent(role="Other").akickoff("Hello", store=store)
    await errand.akickoff(store=store, run_id="function", metadata={"k": "v"})
    await Chore().akickoff(store=store, run_id="class", metadata={"k": "v"})
    found = [await ids(store, target=target) for target in (clerk, errand, Chore, Chore())]
    assert found == [["agent"], ["function"], ["class"], ["class"]]
    assert await ids(store, metadata={"k": "v"}) == ["class", "function", "agent"]
    assert await totals(store, "target", target=errand) == {"errand": (1, 1000)}


@pytest.mark.parametrize("filters", [{}, {"metadata": {"k": "v"}}, {"max_cost": 1, "until": 100}])
async def test_pages_hold_each_run_once_though_runs_come_and_go(store, filters):
    for number in range(7):
        await put(store, f"r{number}", number // 3, [("/run", b'{"kind":"run","metadata":{"k":"v"}}')])
    first = await find_runs(store, limit=2, **filters)
    await put(store, "newer", 50)
    await store.delete(run_id="r5")
    second = await find_runs(store, limit=3, after=first.next, **filters)
    third = await find_runs(store, limit=2, after=second.next, **filters)
    assert [run.id for page in (first, second, third) for run in page] == [f"r{n}" for n in reversed(range(7))]
    assert third.next is None


async def test_spending_is_added_up_by_model_target_and_metadata(filled):
    by_model = await spending(filled, by="model")
    assert [(total.key, total.unpriced) for total in by_model] == [(LARGE, 0), (MINI, 0), ("nobody/knows", 1)]
    assert [total.cost for total in by_model] == [pytest.approx(0.0025), pytest.approx(0.00075), None]
    assert await totals(filled, "target") == {"desk": (2, 2000), "shop": (2, 5000)}
    assert await totals(filled, "metadata.team") == {"red": (2, 5000), "blue": (1, 1000), None: (1, 1000)}
    assert await totals(filled, "model", metadata={"team": "red"}, min_cost=0.0005) == {MINI: (1, 4000)}


async def test_a_request_counts_on_the_local_day_when_it_was_made(store):
    midnight = datetime(2026, 3, 2).timestamp()
    charge = b'{"kind":"charge","provider":"openai","model":"gpt-4o","start":%f,"usage":{"total_tokens":5}}'
    moments = (midnight + 1, midnight - 1, midnight)
    await put(store, "r", midnight - 9, [(f"/embedding/{at}", charge % at) for at in moments])
    assert list((await totals(store, "day")).items()) == [("2026-03-01", (1, 5)), ("2026-03-02", (2, 10))]


async def test_a_run_is_counted_as_it_goes_and_again_once_resumed(store):
    seen = []

    async def look(_):
        seen.append((await totals(store, "model"), await ids(store, min_cost=0.0002)))
        if len(seen) == 1:
            raise RuntimeError("down")

    clerk = agent()
    tasks = [Task(description=text, agent=clerk, callback=look) for text in ("One.", "Two.")]
    with pytest.raises(Exception, match="down"):
        await Crew(name="desk", tasks=tasks).akickoff(store=store, run_id="r")
    assert await totals(store, "model") == {MINI: (1, 1000)}
    await Crew(name="desk", tasks=tasks).akickoff(store=store, run_id="r")
    assert (seen[0], seen[-1]) == (({MINI: (1, 1000)}, []), ({MINI: (2, 2000)}, ["r"]))
    assert await totals(store, "model") == {MINI: (2, 2000)}


async def test_a_child_with_an_id_of_its_own_is_in_its_parents_cost_but_is_spent_once(store):
    @flow
    async def parent():
        await crew().akickoff()
        await crew().akickoff(run_id="child")

    await parent.akickoff(store=store, run_id="parent")
    assert {run.id: run.tokens for run in await find_runs(store)} == {"parent": 2000, "child": 1000}
    assert await totals(store, "model") == {MINI: (2, 2000)}


async def test_separate_children_and_replays_are_billed_to_the_same_customer(store):
    helper = crew()

    @flow
    async def parent():
        await helper.akickoff(run_id="child")
        await helper.akickoff(memory_scope="someone", metadata={"step": "second"})

    await parent.akickoff(store=store, metadata={"customer": "acme"})
    await helper.areplay(helper.tasks[0], run_id="child", store=store)
    assert await totals(store, "metadata.customer") == {"acme": (3, 3000)}


async def test_a_scopes_metadata_is_not_copied_to_where_forgetting_it_would_not_reach(store):
    @flow
    async def parent():
        await crew().akickoff(memory_scope="team")

    await parent.akickoff(store=store, memory_scope="user", metadata={"email": "user@example.org"})
    await parent.aforget("user", store)
    assert [run.metadata for run in await find_runs(store)] == [{}]


async def test_queries_made_at_once_count_each_of_many_runs_once(store):
    await crew().akickoff_for_each([{"n": n} for n in range(230)], store=store)
    assert await asyncio.gather(*[totals(store, "model") for _ in range(3)]) == [{MINI: (230, 230_000)}] * 3


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
async def test_runs_whose_process_died_are_told_from_live_ones_on_every_page(store):
    charge = b'{"kind":"charge","provider":"openai","model":"gpt-4o","start":1,"usage":{"total_tokens":5}}'
    claims = [
        await store.claim(RunRecord(f"r{n}", "desk", None, "running", n, n), [("/embedding/1", charge)])
        for n in range(9)
    ]
    for number in (0, 1, 4):
        store.held.pop(f"r{number}")  # as its process's death would
    first = await find_runs(store, status="died", limit=2)
    last = await find_runs(store, status="died", limit=2, after=first.next)
    assert [(run.id, run.status) for run in (*first, *last)] == [("r4", "died"), ("r1", "died"), ("r0", "died")]
    assert last.next is None
    assert [run.status for run in await find_runs(store, since=4, until=6)] == ["running", "died"]
    assert await totals(store, "model", status="died") == {LARGE: (3, 15)}
    for claim in claims:
        await store.write(claim, [], "cancelled")


async def test_a_damaged_run_is_listed_with_an_unknown_cost(store):
    await put(store, "bad", time.time(), [("/run", b'{"metadata"')])
    await crew().akickoff(store=store, run_id="good")
    assert [(run.id, run.cost is None) for run in await find_runs(store)] == [("good", False), ("bad", True)]


async def test_saved_states_and_conversations_are_not_runs(store):
    @persist()
    class Counter(Flow):
        @start()
        def count(self):
            self.state["n"] = 1

    await Counter().akickoff(store=store, run_id="flow", memory_scope="ann")
    await agent().akickoff("Hello", store=store, run_id="turn", conversation_id="c")
    assert await ids(store) == [run.id for run in await store.runs()] == ["turn", "flow"]
    await store.delete(before=time.time() + 1)
    assert await store.runs(crew=FLOW_STATE)
    await store.delete(scope="ann")
    assert not await store.runs(crew=FLOW_STATE)


@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("how", ["forget", "prune"])
async def test_erasing_a_run_leaves_nothing_of_it(store, how, request, tmp_path):
    desk = crew(model="acme/secret-model")
    await desk.akickoff(store=store, memory_scope="ann", metadata={"email": "secret@example.com"})
    assert await totals(store, "metadata.email") == {"secret@example.com": (1, 1000)}
    await (desk.aforget("ann", store) if how == "forget" else store.delete(status="completed"))
    assert await spending(store) == []
    if store.location.startswith("postgres"):
        url = request.getfixturevalue("database")
        assert query(url, "SELECT run FROM crewrt.metadata UNION SELECT run FROM crewrt.spending") == []
    assert not [path for path in tmp_path.glob("runs.db*") if path.is_file() and b"secret" in path.read_bytes()]


@pytest.mark.parametrize(
    "given",
    [
        {"crew": "desk"},
        {"target": 5},
        {"status": "done"},
        {"memory_scope": 5},
        {"since": "yesterday"},
        {"min_cost": float("nan")},
        {"min_cost": Decimal("sNaN")},
        {"metadata": "team=red"},
        {"limit": 0},
        {"limit": "5"},
        {"after": "nonsense"},
        {"after": 5},
    ],
    ids=str,
)
async def test_a_filter_that_makes_no_sense_is_refused(given):
    with pytest.raises(InputError):
        await find_runs(MemoryStore(), **given)


async def test_an_unknown_grouping_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"metadata\.KEY"):
        await spending(MemoryStore(), by="team")
