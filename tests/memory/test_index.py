"""The contract of an index, whichever database holds it."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crewrt.errors import ModelError
from crewrt.memory import Memory
from crewrt.memory.records import Entry, Owner, Selection, Shelf
from tests.memory.meaning import Meaning


@pytest.fixture
def memory(storage):
    return Memory(storage=storage)


async def fill(memory, *texts, **options):
    return await asyncio.gather(*(memory.aremember(text, **options) for text in texts))


async def found(memory, query, **options):
    return [match.content for match in await memory.arecall(query, **options)]


async def backdate(memory, text, days):
    await memory.index_for(None).add(Shelf("memory", Owner()), Entry(text, text, created=time.time() - days * 86400))


async def test_a_memory_comes_back_with_all_that_it_was_given(memory):
    saved = await memory.aremember("Ada takes tea.", "u1", ["food"], {"cups": 2}, 0.9)
    [match] = await memory.arecall("tea", "u1")
    assert match.record == saved
    assert (saved.content, saved.scope, saved.categories) == ("Ada takes tea.", "u1", ["food"])
    assert (saved.metadata, saved.importance) == ({"cups": 2}, 0.9)
    assert abs(saved.created_at - datetime.now(UTC)) < timedelta(minutes=1)
    assert 0.9 < match.score <= 1


async def test_rarer_and_more_words_rank_higher_and_unrelated_memories_are_left_out(memory):
    await fill(memory, "The invoice for Halden is late.", "The invoice is paid.", "Halden called.", "The cat is out.")
    await fill(memory, *(f"Invoice {n} went out." for n in range(3)))
    texts = await found(memory, "What is the state of the Halden invoice?")
    assert texts[:2] == ["The invoice for Halden is late.", "Halden called."]
    assert "The cat is out." not in texts


async def test_recency_and_importance_decide_between_equals_but_do_not_beat_relevance(memory):
    await backdate(memory, "budget is 10", days=90)
    await backdate(memory, "budget is 20", days=1)
    await backdate(memory, "budget is 30", days=30)
    assert await found(memory, "budget") == ["budget is 20", "budget is 30", "budget is 10"]
    await memory.aremember("office in Oslo", importance=1)
    await memory.aremember("office in Rome", importance=0)
    assert await found(memory, "office") == ["office in Oslo", "office in Rome"]
    await backdate(memory, "the Lisbon office lease", days=900)
    assert (await found(memory, "Lisbon office lease"))[0] == "the Lisbon office lease"


@pytest.mark.parametrize(
    ("saved", "query"),
    [
        ("She is running the meetings", "who runs a meeting"),
        ("Rendez-vous au café de Zürich", "CAFE zurich"),
        ("resume attached", "re\u0301sume\u0301"),
        ("Die Straße ist gesperrt", "strasse"),
        ("我们的办公室在北京市朝阳区", "北京的办公室在哪里？"),
        ("他养了一只猫", "猫"),
        ("使用Python编写", "python"),
        ("東京タワーに行きました", "タワー"),
        ("서울에서 회의가 있습니다", "서울 회의"),
        ("ร้านอาหารอยู่ที่กรุงเทพ", "กรุงเทพ"),
        ("बैठक दिल्ली में है", "दिल्ली"),
        ("Встреча в Москве", "москве"),
        ("set max_retry_limit to 3", "retry limit"),
        ("to be or not to be", "to be"),
        ("the zebra", "zebra\" OR NEAR(a b) AND NOT * ^ terms: -{x} '; DROP TABLE passages; --"),
        ("the zebra", "\0zebra\ud800"),
        ("the zebra", "word " * 500_000 + "zebra?"),
    ],
    ids=lambda text: ascii(text[:20]),
)
async def test_any_text_is_a_query(memory, saved, query):
    await fill(memory, saved, "Nothing relevant here", "天气很好")
    assert await found(memory, query) == [saved]


@pytest.mark.parametrize("query", ["", "   ", '"', "*", "🙂"])
async def test_a_query_without_words_finds_nothing(memory, query):
    await memory.aremember("something")
    assert await memory.arecall(query) == []


@settings(max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=80), st.integers(1, 60))
def test_text_of_any_length_comes_back_exactly(memory, text, times):
    content = text * times + " marker"
    saved = memory.remember(content, scope="any")
    assert saved.content == content
    assert [match.record for match in memory.recall("marker " + text, scope="any")] == [saved]
    assert memory.forget("any") == 1


async def test_long_text_is_found_by_its_one_relevant_passage(memory):
    filler = "Sales were steady in the region. " * 400
    await memory.aremember(text := f"{filler}The vault code is 7741. {filler}")
    [match] = await memory.arecall("vault code")
    assert "The vault code is 7741." in match.passage
    assert len(match.passage) <= 1000
    assert match.content == text
    assert len(await memory.arecall("steady sales")) == 1


async def test_one_long_memory_does_not_crowd_out_the_rest(memory):
    await fill(memory, "Sales fell once.", "".join(f"Sales, sales and sales in week {n}. " for n in range(4000)))
    assert len(await memory.arecall("sales")) == 2


async def test_an_old_memory_is_found_among_many_that_share_its_common_words(memory, monkeypatch):
    monkeypatch.setattr("crewrt.memory.shortlist.POSTINGS", 100)
    await fill(memory, "red apple", "green okapi", *(f"red car {n}" for n in range(150)))
    await fill(memory, *(f"green apple {n}" for n in range(150)))
    for _ in range(2):  # the second time, the common words are known to be common
        assert (await found(memory, "red apple"))[0] == "red apple"
        assert (await found(memory, "green okapi"))[0] == "green okapi"
        assert len(await found(memory, "car")) == 10


async def test_a_scope_is_matched_exactly(memory):
    scopes = [None, "user-4", "user-42", "user-4/x", "USER-4", "user-%", "null", "?", "\ud800", "a\0b", "a"]
    for number, scope in enumerate(scopes):
        await memory.aremember(f"secret {number}", scope)
    for number, scope in enumerate(scopes):
        assert await found(memory, "secret", scope=scope) == [f"secret {number}"]
    assert await memory.aforget("user-4") == 1
    assert [scope for scope in scopes if not await memory.arecall("secret", scope)] == ["user-4"]


async def test_other_scopes_do_not_change_a_score(memory):
    await fill(memory, "alpha beta", "alpha gamma", "beta delta", scope="mine")
    before = [match.score for match in await memory.arecall("alpha gamma beta", "mine")]
    await fill(memory, *(f"gamma {n}" for n in range(50)), scope="theirs")
    assert [match.score for match in await memory.arecall("alpha gamma beta", "mine")] == pytest.approx(before, 1e-4)


async def test_names_keep_memories_apart(storage):
    sales, legal = Memory(name="sales", storage=storage), Memory(name="legal", storage=storage)
    await sales.aremember("deal won")
    await legal.aremember("deal void")
    assert await found(sales, "deal") == ["deal won"]
    assert await sales.areset() == 1
    assert await found(legal, "deal") == await found(Memory(storage=storage), "deal") == ["deal void"]


async def test_a_category_is_searched_however_many_better_matches_lie_outside_it(memory):
    await memory.aremember("a long note that mentions the plan in passing", categories=["legal", "old"])
    await fill(memory, *(f"plan {n}" for n in range(80)), categories="sales")
    assert await found(memory, "plan", categories=["legal"]) == ["a long note that mentions the plan in passing"]
    assert len(await found(memory, "plan", limit=70)) == 70


async def test_forget_takes_only_what_matches_every_filter(memory):
    await backdate(memory, "note old", days=10)
    first = await memory.aremember("note first")
    await memory.aremember("note tagged", categories=["x"], metadata={"ticket": 1})
    await memory.aremember("note kept", categories=["x"], metadata={"ticket": 2})
    assert await memory.aforget(record_ids=[]) == await memory.aforget(categories=[]) == 0
    assert await memory.aforget(older_than=datetime.now(UTC) - timedelta(days=5)) == 1
    assert await memory.aforget(record_ids=[first.id]) == 1
    assert await memory.aforget(categories=["x"], metadata_filter={"ticket": 1}) == 1
    assert await found(memory, "note") == ["note kept"]
    assert await memory.areset() == 1
    assert await found(memory, "note") == []


async def test_adding_an_id_again_keeps_one_entry_and_a_new_version_replaces_the_old(memory):
    index, shelf = memory.index_for(None), Shelf("knowledge", Owner("crew"))
    selection = Selection("knowledge", [Owner("crew")], ids=["v1", "v2", "other"])
    assert len(await index.add(shelf, Entry("v1", "price 10", origin="file"), replace=True)) == 1
    assert await index.add(shelf, Entry("v1", "price 10", origin="file"), replace=True) == []
    await index.add(shelf, Entry("other", "price 5"), replace=True)
    await index.add(shelf, Entry("unselected", "price 7"), replace=True)
    await index.add(shelf, Entry("v2", "price 200", origin="file"), replace=True)
    assert await index.sizes(selection) == {"other": 7, "v2": 9}
    assert {hit.text for hit in await index.search(selection, "price", 5)} == {"price 5", "price 200"}
    assert await index.erase("knowledge", crew="crew") == 3


async def test_an_embedder_finds_by_meaning_and_words_still_count(storage):
    memory = Memory(storage=storage, embedder=Meaning())
    await fill(memory, "The automobile is blue.", "The puppy sleeps.", "Ticket ZX81 is open.")
    await memory.aremember("Their vehicle is red.", scope="other")
    assert await found(memory, "car") == ["The automobile is blue."]
    assert await found(memory, "ZX81") == ["Ticket ZX81 is open."]
    saved = await memory.aremember("A vehicle came.")
    assert set(await found(memory, "car")) == {"The automobile is blue.", "A vehicle came."}
    await memory.aforget(record_ids=[saved.id])
    assert await found(memory, "car") == ["The automobile is blue."]


@pytest.mark.parametrize("change", [{"turn": 1}, {"size": 32}])
async def test_another_model_under_the_same_name_gets_vectors_of_its_own(storage, change):
    old, new = Meaning(), Meaning(**change)
    await fill(Memory(storage=storage, embedder=old), "The automobile is blue.", "The puppy sleeps.")
    # With turn=1, the new model's "car" is exactly the old model's "puppy".
    for embedder in (new, old, new):
        assert await found(Memory(storage=storage, embedder=embedder), "car") == ["The automobile is blue."]
    assert old.count("automobile") == new.count("automobile") == 1


async def test_memories_from_before_the_embedder_are_embedded_once_however_many_ask(storage):
    await fill(Memory(storage=storage), "The puppy sleeps.", *(f"filler {n}" for n in range(100)))
    memory = Memory(storage=storage, embedder=(meaning := Meaning()))
    assert await asyncio.gather(*(found(memory, "dog") for _ in range(20))) == [["The puppy sleeps."]] * 20
    assert (meaning.count("puppy"), meaning.count("filler")) == (1, 100)


async def test_a_recall_takes_over_the_embedding_from_one_that_is_cancelled(storage):
    await fill(Memory(storage=storage), "The puppy sleeps.")
    memory = Memory(storage=storage, embedder=(meaning := Meaning(stall_on="puppy")))
    first, second = (asyncio.create_task(found(memory, "dog")) for _ in range(2))
    await meaning.stalled.wait()
    first.cancel()
    meaning.release.set()
    assert await second == ["The puppy sleeps."]


async def test_text_outlives_a_failing_embedder(storage):
    memory = Memory(storage=storage, embedder=(meaning := Meaning(fail_on="")))
    with pytest.raises(ModelError, match="the model is down"):
        await memory.aremember("The puppy sleeps.")
    meaning.fail_on = None
    assert await found(memory, "dog") == ["The puppy sleeps."]


async def test_a_vector_that_arrives_after_its_memory_was_forgotten_is_dropped(storage):
    memory = Memory(storage=storage, embedder=(meaning := Meaning(stall_on="puppy")))
    saving = asyncio.create_task(memory.aremember("The puppy sleeps.", "u"))
    await meaning.stalled.wait()
    assert await memory.aforget("u") == 1
    await Memory(storage=storage).aremember("Plain words.", "u")
    meaning.release.set()
    await saving
    assert await found(memory, "dog", scope="u") == []
