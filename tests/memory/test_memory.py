"""`Memory` on its own: arguments, files and processes."""

import asyncio
import os
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from crewrt.errors import DefinitionError, InputError, StoreError
from crewrt.memory import Memory


def test_it_needs_no_setting_and_lasts_between_processes():
    script = "import sys, crewrt.memory as m; [m.Memory().remember(f'fact {sys.argv[1]} {n}') for n in range(20)]"
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(Memory().recall("fact", limit=100)) == 40
    assert Path(".crewrt/.gitignore").exists()
    assert os.name != "posix" or Path(".crewrt/runs.memory.db").stat().st_mode & 0o777 == 0o600


def test_reading_and_erasing_create_no_file(tmp_path):
    assert (Memory().recall("anything"), Memory().forget("u"), Memory().reset()) == ([], 0, 0)
    assert list(tmp_path.iterdir()) == []


async def test_the_memory_store_writes_nothing_and_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("CREWRT_STORE", "memory")
    monkeypatch.setattr("crewrt.memory.sqlite.MOST_IN_PROCESS", 40)
    memory = Memory(name="bounded")
    for number in range(100):
        await memory.aremember(f"note n{number}")
    assert await memory.arecall("n99")
    assert not await memory.arecall("n0")
    assert 40 <= await memory.areset() <= 42
    assert list(tmp_path.iterdir()) == []


def test_threads_and_event_loops_share_one_memory():
    memory = Memory()

    def use(user):
        asyncio.run(memory.aremember(f"likes {user}", user))
        return [match.content for match in memory.recall("likes", user)]

    users = [f"u{n}" for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, users)) == [[f"likes {user}"] for user in users]


async def test_forgotten_text_is_gone_from_the_file_its_index_and_its_log(on_disk):
    memory, chance = Memory(), random.Random(0)
    for batch in range(60):  # interleaved, so that pages split and index segments merge
        await asyncio.gather(
            *(
                memory.aremember(f"{word}{batch}x{n} " * chance.randint(1, 150), scope, [word], {"note": word})
                for n in range(8)
                for scope, word in [("quokka-user", "xylophon"), (f"other-{n}", "marimba")]
            )
        )
    assert b"xylophon" in on_disk()
    assert await memory.aforget("quokka-user") == 480
    assert b"ylophon" not in on_disk()
    assert b"quokka" not in on_disk()
    assert len(await memory.arecall("marimba7x3", "other-3")) == 1


def test_forget_says_so_if_a_reader_keeps_the_old_pages_alive(monkeypatch, on_disk):
    monkeypatch.setattr("crewrt.store.sqlite_file.BUSY_SECONDS", 0.05)
    memory = Memory(storage="notes.db")
    memory.remember("xylophon", "u")
    with closing(sqlite3.connect("notes.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM passages").fetchall()
        with pytest.raises(StoreError, match="could not be cleared of their traces"):
            memory.forget("u")
    assert memory.forget("u") == 0
    assert b"ylophon" not in on_disk()


def test_a_file_of_another_kind_is_refused_and_untouched():
    Path("notes.db").write_text(text := "not a database " * 100)
    with pytest.raises(StoreError, match=r"notes\.db"):
        Memory(storage="notes.db").remember("x")
    assert Path("notes.db").read_text() == text


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda memory: memory.remember("  "), "needs some text"),
        (lambda memory: memory.remember("x", importance=7), "from 0 to 1"),
        (lambda memory: memory.remember("x", metadata={"a": object()}), "JSON"),
        (lambda memory: memory.remember("x", metadata=["a"]), "must be a dict"),
        (lambda memory: memory.remember("x", scope=""), "scope must be some text"),
        (lambda memory: memory.recall("x", scope=42), "scope must be some text"),
        (lambda memory: memory.recall(None), "needs text"),
        (lambda memory: memory.forget(), r"call reset\(\)"),
        (lambda memory: memory.forget(older_than=3), "must be a datetime"),
        (lambda memory: memory.reset(""), "scope must be some text"),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(call, says):
    memory = Memory()
    memory.remember("x")
    with pytest.raises(InputError, match=says):
        call(memory)
    assert len(memory.recall("x")) == 1


def test_crewai_settings_are_understood():
    assert Memory(semantic_weight=0.9, llm="gpt-4o-mini", consolidation_threshold=0.8).relevance_weight == 0.9
    with pytest.raises(DefinitionError, match="cannot all be 0"):
        Memory(relevance_weight=0, recency_weight=0, importance_weight=0)
