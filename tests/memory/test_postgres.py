"""Memory and knowledge in Postgres. test_index.py has the contract, which runs on Postgres too."""

import asyncio
from urllib.parse import urlsplit

import pytest

from crewrt import Memory, StringKnowledgeSource
from crewrt.errors import StoreError
from crewrt.memory.postgres import PostgresIndex
from crewrt.memory.records import Entry, Owner, Selection, Shelf
from tests.kit import Stage
from tests.memory.meaning import Meaning
from tests.store.databases import query
from tests.store.servers import PASSWORD

TABLES = ("shelves", "entries", "passages", "words", "vectors")


def rows(database):
    return {table: query(database, f"SELECT count(*) FROM crewrt_memory.{table}")[0][0] for table in TABLES}


async def test_a_crew_keeps_its_memory_and_knowledge_with_its_runs_and_nothing_on_disk(database, monkeypatch, tmp_path):
    monkeypatch.setenv("CREWRT_STORE", database)
    stage = Stage(A="Spring tides follow the new moon.")
    notes = StringKnowledgeSource(content="Herons wade. " * 5000 + "Neap tides are weak.")
    crew = stage.crew(stage.task("A", "Explain tides."), memory=True, knowledge_sources=[notes])
    await crew.akickoff(memory_scope="ada")
    await crew.akickoff(memory_scope="ada")
    assert "Neap tides are weak." in stage.prompt("A", 0) and "new moon" not in stage.prompt("A", 0)
    assert "new moon" in stage.prompt("A", 1)
    assert sorted(query(database, "SELECT kind FROM crewrt_memory.shelves")) == [("knowledge",), ("memory",)]
    await crew.aforget("ada")
    assert await crew.run_store.runs() == []
    assert rows(database) == dict.fromkeys(TABLES, 0)
    assert list(tmp_path.iterdir()) == []


async def test_resetting_leaves_no_row_behind(database):
    memory = Memory(storage=database, embedder=Meaning())
    await memory.aremember("The dog sleeps. " * 200, "ada")
    assert all(rows(database).values())
    await memory.areset()
    assert rows(database) == dict.fromkeys(TABLES, 0)


async def test_processes_that_save_and_erase_at_once_leave_a_whole_index(database):
    indexes, shelf = [PostgresIndex(database) for _ in range(3)], Shelf("memory", Owner(), "ada")

    async def churn(number, index):
        for turn in range(15):
            await index.add(shelf, Entry(f"{number}-{turn}", "tide table"))
            if turn % 5 == number:
                await index.erase("memory", scope="ada")

    await asyncio.gather(*(churn(number, index) for number, index in enumerate(indexes)))
    hits = await indexes[0].search(Selection("memory", scope="ada"), "tide", 50)
    assert 0 < len(hits) == rows(database)["entries"] == rows(database)["words"] / 2
    assert len(set(await asyncio.gather(*(index.space("model", [1.0, 0.0]) for index in indexes)))) == 1


async def test_a_save_whose_reply_is_lost_is_made_once_and_still_gets_its_vector(proxy, database):
    memory = Memory(storage=proxy.url, embedder=Meaning())
    proxy.fault = "reply"
    await memory.aremember("The dog sleeps.")
    assert proxy.fault is None
    assert (rows(database)["entries"], rows(database)["vectors"]) == (1, 1)


async def test_pgvector_is_needed_only_with_an_embedder_and_found_in_any_schema(database):
    role = urlsplit(database).path[1:]
    query(database, f"CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT CREATE ON DATABASE {role} TO {role}")
    url = database.replace(f"crewrt:{PASSWORD}", f"{role}:x")
    await Memory(storage=url).aremember("The dog sleeps.")
    assert len(await Memory(storage=url).arecall("dog")) == 1
    hybrid = Memory(storage=url, embedder=Meaning())
    with pytest.raises(StoreError, match="have an administrator run CREATE EXTENSION vector"):
        await hybrid.arecall("puppy")
    query(database, f'CREATE SCHEMA "Add ons"; GRANT USAGE ON SCHEMA "Add ons" TO {role}')
    query(database, 'CREATE EXTENSION vector SCHEMA "Add ons"')
    assert [match.content for match in await hybrid.arecall("puppy")] == ["The dog sleeps."]
