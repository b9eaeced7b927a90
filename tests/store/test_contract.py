"""What every store does, whichever database holds it."""

import asyncio
import time

import pytest

from crewrt.errors import RunBusyError, RunNotFoundError
from crewrt.store import RunRecord, open_store
from crewrt.store.in_memory import MemoryStore
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.kit import Stage, raws

FIRST = [("/run", b"{}")]


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "memory":
        return MemoryStore()
    return open_store(tmp_path / "runs.db" if request.param == "sqlite" else request.getfixturevalue("database"))


def record(run_id="r", crew="crew", scope=None, status="running"):
    return RunRecord(run_id, crew, scope, status, time.time(), time.time())


async def ended(store, run_id, status="completed", **fields):
    await store.write(await store.claim(record(run_id, **fields), FIRST), [], status)


async def ids(store, **filters):
    return [run.id for run in await store.runs(**filters)]


async def test_a_new_run_is_created_with_its_first_entries(store):
    given = record(scope="u1")
    claim = await store.claim(given, FIRST)
    assert (claim.record, claim.entries) == (given, [])
    assert await store.read("r") == (given, FIRST)
    await store.write(claim, [], "completed")


async def test_a_write_adds_entries_and_replaces_those_at_the_same_places(store):
    claim = await store.claim(record(), [("a", b"1"), ("b", b"2")])
    await store.write(claim, [("b", b"3"), ("c", b"4")], "failed")
    found, entries = await store.read("r")
    assert (found.status, sorted(entries)) == ("failed", [("a", b"1"), ("b", b"3"), ("c", b"4")])


async def test_a_missing_run_is_not_found_and_not_created(store):
    for ask in (store.read("r"), store.claim(record(), None), store.read_after("r", 0), store.in_progress("r")):
        with pytest.raises(RunNotFoundError, match="'r'"):
            await ask
    assert await store.runs() == []


@pytest.mark.parametrize("status", ["queued", "failed", "cancelled", "paused"])
async def test_a_run_is_held_until_it_is_let_go_and_then_found_as_it_was_left(store, status):
    claim = await store.claim(record(), FIRST)
    assert await store.in_progress("r")
    with pytest.raises(RunBusyError, match="'r'"):
        await store.claim(record(), FIRST)
    await store.write(claim, [("a", b"1")], status)
    assert not await store.in_progress("r")
    again = await store.claim(record(crew="other"), [("ignored", b"0")])
    assert (again.record.status, again.record.crew) == (status, "crew")
    assert sorted(again.entries) == [*FIRST, ("a", b"1")]
    assert (await store.read("r"))[0].status == "running"
    await store.write(again, [], "completed")


async def test_a_completed_run_is_only_read(store):
    await ended(store, "r")
    before = await store.read("r")
    claims = [await store.claim(record(), FIRST) for _ in range(2)]
    assert [(claim.record, claim.entries) for claim in claims] == [before] * 2
    assert await store.read("r") == before


async def test_queueing_creates_a_run_or_reads_it_and_never_holds_it(store):
    assert (await store.claim(record(status="queued"), FIRST)).entries == []
    assert not await store.in_progress("r")
    held = await store.claim(record(), None)
    assert (held.record.status, held.entries) == ("queued", FIRST)
    again = await store.claim(record(status="queued"), [("ignored", b"0")])
    assert (again.record.status, again.entries) == ("running", FIRST)
    await store.write(held, [], "completed")


async def test_one_of_many_claims_wins_and_the_refusals_harm_no_other_run(store):
    claims = [store.claim(record(name), FIRST) for index in range(20) for name in ("same", f"own-{index}")]
    outcomes = await asyncio.gather(*claims, return_exceptions=True)
    won = [outcome for outcome in outcomes if not isinstance(outcome, RunBusyError)]
    assert sorted(claim.record.id for claim in won) == sorted(await ids(store)) and len(won) == 21
    await asyncio.gather(*(store.write(claim, [], "completed") for claim in won))


async def test_writes_take_effect_in_the_order_made(store):
    claim = await store.claim(record(), FIRST)
    await asyncio.gather(*(store.write(claim, [("n", b"%d" % number)]) for number in range(700)))
    await store.write(claim, [], "completed")
    assert dict((await store.read("r"))[1])["n"] == b"699"


async def test_a_claim_that_is_cancelled_holds_nothing(store):
    await ended(store, "r", "paused")
    claiming = asyncio.ensure_future(store.claim(record(), None))
    await asyncio.sleep(0)
    if not claiming.cancel():
        await store.write(claiming.result(), [], "paused")
    await asyncio.wait([claiming])
    assert (await store.read("r"))[0].status == "paused"
    assert not await store.in_progress("r")


@pytest.mark.parametrize("text", ["a\0b", "\1a\1b\1", "'; DROP TABLE runs; --", "100% ?%s", "back\\slash", "潮 🌊"])
async def test_any_text_and_any_bytes_come_back_as_they_went_in(store, text):
    entries = [(text, text.encode() + bytes(range(256)))]
    await store.write(await store.claim(record(text, text, text), entries), [], "failed")
    await ended(store, text[:-1], crew=text[:-1], scope=text[:-1])
    found, stored = await store.read(text)
    assert (found[:3], stored) == ((text, text, text), entries)
    assert await ids(store, crew=text) == [text]
    assert await store.delete(scope=text) == 1


async def test_large_and_numerous_entries_are_kept(store):
    entries = {"large": bytes(range(256)) * 40_000} | {f"task/{number}": b"{}" for number in range(1500)}
    await store.write(await store.claim(record(), FIRST), list(entries.items()), "completed")
    assert dict((await store.read("r"))[1]) == dict(FIRST) | entries


async def test_a_follower_gets_what_was_written_after_a_sequence_number_even_at_the_same_size(store):
    claim = await store.claim(record(), [("a", b"1"), ("b", b"2")])
    for claim.sequence, entries in (3, [("c", b"3")]), (5, [("b", b"4"), ("d", b"5")]):
        await store.write(claim, entries)
    await store.write(claim, [], "paused")
    found, changed = await store.read_after("r", 3)
    assert (found.status, sorted(changed)) == ("paused", [("b", b"4"), ("d", b"5")])
    assert (await store.read_after("r", 5))[1] == []


async def test_runs_are_listed_newest_first_and_filtered(store):
    await ended(store, "c")
    await ended(store, "a", "failed")
    await ended(store, "b", crew="other")
    assert await ids(store) == ["b", "a", "c"]
    assert await ids(store, limit=1) == ["b"]
    assert await ids(store, crew="crew") == ["a", "c"]
    assert await ids(store, crew="crew", status="completed") == ["c"]


async def test_delete_takes_the_runs_that_match_every_filter_with_their_entries(store):
    await ended(store, "old", scope="u1")
    await ended(store, "failed", "failed", scope="u1")
    await ended(store, "other", crew="other")
    assert await store.delete(before=time.time() - 60) == 0
    assert await store.delete(scope="u1", status="completed", before=time.time() + 1) == 1
    assert await store.delete(crew="other") == 1
    assert await ids(store) == ["failed"]
    await store.write(await store.claim(record("other"), [("new", b"1")]), [], "completed")
    assert (await store.read("other"))[1] == [("new", b"1")]


async def test_delete_leaves_a_run_in_progress(store):
    await ended(store, "done", scope="u1")
    claim = await store.claim(record("live", scope="u1"), FIRST)
    for filters in ({"run_id": "live"}, {"scope": "u1"}):
        with pytest.raises(RunBusyError, match="'live'"):
            await store.delete(**filters)
    assert await ids(store) == ["live", "done"]
    assert await store.delete() == 1
    await store.write(claim, [], "completed")


async def test_a_store_serves_several_event_loops(store):
    await asyncio.gather(*(asyncio.to_thread(lambda n=n: asyncio.run(ended(store, f"r{n}"))) for n in range(4)))
    assert sorted(await ids(store, status="completed")) == ["r0", "r1", "r2", "r3"]


async def test_a_crew_resumes_from_it_and_repeats_nothing(store):
    used = []

    @tool
    def look(word: str) -> str:
        """Look a word up."""
        used.append(word)
        return f"found {word}"

    stage = Stage(B=[tool_call("look", word="nul\0"), RuntimeError("down"), "out\0B"])
    crew = stage.crew("A", stage.task("B", "{topic}", tools=[look]), store=store)
    with pytest.raises(RuntimeError, match="down"):
        await crew.akickoff({"topic": "a\0b"}, run_id="r")
    assert raws(await crew.akickoff(from_checkpoint="r")) == ["out-A", "out\0B"]
    assert raws(await crew.akickoff(from_checkpoint="r")) == ["out-A", "out\0B"]
    assert (stage.count("A"), stage.count("B"), used) == (1, 3, ["nul\0"])
