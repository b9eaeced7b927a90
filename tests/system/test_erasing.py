"""Erasing from SQLite files: what their bytes hold afterwards, and what becomes of those who write meanwhile."""

import asyncio
import json
import os
import random
import re
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from crewrt.errors import RunBusyError, StoreError
from crewrt.memory import Memory
from crewrt.store import RunRecord, open_store, scrubbing
from crewrt.store.pages import Pages
from tests.cli.conftest import crewrt  # noqa: F401
from tests.kit import Stage, python, run_python
from tests.released import copies

SEEDS = range(int(os.environ.get("CREWRT_ERASING_SEEDS", "2")))
GONE, KEPT = "qzq", "xjx"
"""Each is repeated all through the texts of one scope, so that even a few bytes of them are found."""


def on_disk(*marks):
    """How often each occurs. In another process, since closing a database's file would drop this one's locks on it."""
    code = f"""
        from pathlib import Path
        data = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
        print(*[data.count(mark.encode()) for mark in {marks!r}])
    """
    return [int(count) for count in run_python(code).stdout.split()]


def traces():
    return on_disk(GONE * 2)[0]


def sql(statement, path="runs.db"):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def text_of(chance, mark):
    return mark * chance.choice([2, 10, 40, 150, 400, 1500, 4000]) + str(chance.random())


async def fill(seed, count=300):
    """Runs side by side, whose entries grow and shrink, so that SQLite moves rows about. Gives those to be kept."""
    chance, store, kept = random.Random(seed), open_store("runs.db"), {}

    async def record(mark):
        start = json.dumps({"metadata": {mark * 2: text_of(chance, mark)}}).encode()
        run = RunRecord(f"{chance.random()}{mark * 3}", mark * 4, mark * 5, created=chance.random())
        claim = await store.claim(run, [("/run", start)])
        entries = {"/run": start}
        for status in [*["running"] * chance.randint(1, 8), "completed"]:
            place = f"/{chance.randint(1, 5)}{mark * 2}"
            entries[place] = text_of(chance, mark).encode()
            await store.write(claim, [(place, entries[place])], status)
        if mark == KEPT:
            kept[run.id] = entries

    share = chance.choice([0.05, 0.5, 0.9])
    for _ in range(count // 30):
        await asyncio.gather(*[record(GONE if chance.random() < share else KEPT) for _ in range(29)], record(GONE))
    return kept


async def everything():
    store = open_store("runs.db")
    return {run.id: dict((await store.read(run.id))[1]) for run in await store.runs(limit=10**6)}


def forget():
    return asyncio.run(open_store("runs.db").delete(scope=GONE * 5))


def assert_whole(kept):
    assert asyncio.run(everything()) == kept
    assert sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("choice", [{"scope": GONE * 5}, {"crew": GONE * 4}], ids=["forget", "prune"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_byte_of_a_deleted_run_stays_and_every_other_run_does(seed, choice):
    kept = asyncio.run(fill(seed))
    assert asyncio.run(open_store("runs.db").delete(**choice)) == 300 - len(kept)
    assert traces() == 0
    assert_whole(kept)


def delete_carelessly(*settings):
    with closing(sqlite3.connect("runs.db", isolation_level=None)) as connection:
        for setting in settings:
            connection.execute(setting).fetchall()
        for table in ("entries", "metadata"):
            connection.execute(f"DELETE FROM {table} WHERE run IN (SELECT number FROM runs WHERE crew = '{GONE * 4}')")
        connection.execute(f"DELETE FROM runs WHERE crew = '{GONE * 4}'")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


@pytest.mark.parametrize(
    "settings",
    [
        ["PRAGMA secure_delete = ON"],
        ["PRAGMA secure_delete = OFF"],
        ["PRAGMA auto_vacuum = INCREMENTAL", "VACUUM", "PRAGMA secure_delete = OFF"],
    ],
    ids=["zeroed", "not zeroed", "another layout"],
)
def test_what_an_earlier_deletion_left_is_cleared(settings):
    kept = {}
    for seed in range(30):  # zeroing leaves copies only now and then
        kept |= asyncio.run(fill(seed))
        delete_carelessly(*settings)
        if traces():
            break
    assert traces() > 0
    assert (forget(), traces()) == (0, 0)
    assert_whole(kept)


@pytest.mark.parametrize("arguments", [["--all", "--crew", GONE * 4], ["an-id-that-went"]])
def test_a_second_prune_clears_the_file_though_it_finds_no_runs(crewrt, arguments):  # noqa: F811
    asyncio.run(fill(0))
    delete_carelessly("PRAGMA secure_delete = OFF")
    crewrt("prune", *arguments, "--store", "runs.db")
    assert traces() == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_pages_that_a_writer_read_before_they_were_wiped_do_not_bring_traces_back(seed, monkeypatch):
    kept = asyncio.run(fill(seed))
    delete_carelessly("PRAGMA secure_delete = OFF")  # so that nearly every page has some
    wipe_all, empty_log = Pages.wipe_all, scrubbing.empty_log
    with closing(sqlite3.connect("runs.db", isolation_level=None, check_same_thread=False, timeout=0)) as writer:
        writer.execute("PRAGMA cache_size = 100000")

        def write_first(pages):
            writer.execute("UPDATE entries SET sequence = 1 - sequence WHERE run < 150")
            writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            writer.execute("SELECT * FROM entries").fetchall()
            wipe_all(pages)

        def write_from_cache(*args):
            writer.execute("UPDATE entries SET sequence = 1 - sequence")
            empty_log(*args)

        monkeypatch.setattr(Pages, "wipe_all", write_first)
        monkeypatch.setattr(scrubbing, "empty_log", write_from_cache)
        monkeypatch.setattr(scrubbing, "_FEW_PAGES", [0, 10**6][seed % 2])
        forget()
        assert traces() == 0
    assert_whole(kept)


WRITER = f"""
    import asyncio, json, random, threading
    from crewrt.store import RunRecord, open_store

    async def main():
        store, written = open_store("runs.db"), {{}}
        stopping = threading.Thread(target=sys.stdin.read)
        stopping.start()
        while stopping.is_alive():
            run = RunRecord(str(random.random()), "live", created=random.random())
            written[run.id] = text = {KEPT!r} * random.randint(1, 2000)
            await store.write(await store.claim(run, []), [("/a", text.encode())], "completed")
            if len(written) == 1:
                print(flush=True)
            await asyncio.sleep(0.001)
        print(json.dumps(written))

    asyncio.run(main())
"""


@pytest.mark.parametrize("seed", SEEDS)
def test_two_erasers_beside_two_writers_leave_no_trace_and_lose_no_write(seed):
    kept = asyncio.run(fill(seed, 900))
    writers = [subprocess.Popen(python(WRITER), stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    try:
        for writer in writers:
            writer.stdout.readline()
        with subprocess.Popen(python("from tests.system.test_erasing import forget; print(flush=True); forget()"),
                              stdout=subprocess.PIPE) as other:  # fmt: skip
            other.stdout.readline()
            forget()
            assert traces() == 0
        assert other.returncode == 0
    finally:
        reports = [writer.communicate()[0] for writer in writers]
    for report in reports:
        kept |= {run_id: {"/a": text.encode()} for run_id, text in json.loads(report).items()}
    assert traces() == 0
    assert_whole(kept)


def kill_during(call, part, count):
    """Make the call in a process that dies on entering the function `part` for the `count`th time."""
    code = f"""
        import os
        from crewrt.memory import Memory, segments
        from crewrt.store import pages, scrubbing, sql_deleting
        from tests.system.test_erasing import forget
        real, calls = {part}, []

        def dying(*args):
            calls.append(args)
            if len(calls) == {count}:
                os._exit(9)
            return real(*args)

        {part} = dying
        {call}
    """
    assert subprocess.run(python(code), check=False).returncode == 9


@pytest.mark.parametrize(
    ("part", "count"),
    [
        ("sql_deleting._delete", 2),
        ("pages.Pages.wipe_all", 1),
        ("pages.Pages._wipe_trees", 9),
        ("pages.Pages.wipe", 1),
        ("scrubbing.empty_log", 1),
    ],
)
def test_a_second_call_finishes_one_that_was_killed(part, count):
    kept = asyncio.run(fill(0))
    before = asyncio.run(everything())
    kill_during("forget()", part, count)
    assert kept.items() <= asyncio.run(everything()).items() <= before.items()
    forget()
    assert traces() == 0
    assert_whole(kept)


def test_runs_are_recorded_while_the_file_is_being_cleared(monkeypatch):
    asyncio.run(fill(0, 30))
    wipe_all, crew, results = Pages.wipe_all, Stage().crew("A", store="runs.db"), []

    def run_first(pages):
        run = threading.Thread(target=lambda: results.append(crew.kickoff().raw))
        run.start()
        run.join()
        code = "from tests.kit import Stage; print(Stage().crew('B', store='runs.db').kickoff())"
        results.append(run_python(code).stdout.strip())
        wipe_all(pages)

    monkeypatch.setattr(Pages, "wipe_all", run_first)
    forget()
    assert results == ["out-A", "out-B"]


@pytest.mark.skipif(os.name != "posix", reason="is about POSIX locks")
def test_clearing_the_file_keeps_this_process_s_locks_on_it():
    asyncio.run(fill(0, 30))
    forget()
    run_python("import sqlite3; c = sqlite3.connect('runs.db'); c.execute('SELECT * FROM runs').fetchall(); c.close()")
    assert Path("runs.db-wal").exists()  # the last one to close removes it


async def test_a_scope_of_many_runs_is_left_whole_if_its_newest_is_in_progress():
    await fill(0)
    store = open_store("runs.db")
    await store.claim(RunRecord("live", "crew", GONE * 5), [])
    with pytest.raises(RunBusyError):
        await store.delete(scope=GONE * 5)
    assert len(await store.runs(limit=1000)) == 301


def test_a_damaged_page_is_reported_and_not_wiped():
    code = "import asyncio; from tests.system.test_erasing import fill; asyncio.run(fill(0, 30))"
    run_python(code)
    sql("PRAGMA wal_checkpoint(TRUNCATE)")
    [(size,)] = sql("PRAGMA page_size")
    data = bytearray(Path("runs.db").read_bytes())
    page = next(at for at in range(len(data) - size, 0, -size) if data[at] == 13 and KEPT.encode() in data[at:][:size])
    data[page + 5 : page + 7] = size.to_bytes(2)  # as if all of it were free
    Path("runs.db").write_bytes(data)
    with pytest.raises(StoreError, match="malformed"):
        asyncio.run(open_store("runs.db").delete(scope="nobody"))
    assert Path("runs.db").read_bytes()[page : page + size] == data[page : page + size]


def remember(seed, count=400):
    """Gives the memory, and a word from each of those that are to be kept."""
    chance, memory, kept = random.Random(seed), Memory(storage="notes.db"), []

    async def save(mark):
        # The index keeps only the end of a word that starts like the one before.
        words = [f"{chance.randrange(10**6)}{mark * 3}" for _ in range(chance.choice([1, 5, 40, 300]))]
        await memory.aremember(" ".join(words), mark * 5, [mark * 2], {mark * 2: mark * 2})
        if mark == KEPT:
            kept.append(words[0])

    async def main():
        share = chance.choice([0.05, 0.5, 0.9])
        for _ in range(count // 4):
            await asyncio.gather(*[save(GONE if chance.random() < share else KEPT) for _ in range(4)])

    asyncio.run(main())
    return memory, kept


def assert_recalled(memory, kept):
    assert all(word in memory.recall(word, KEPT * 5)[0].content for word in kept[:: len(kept) // 40 + 1])
    assert sql("PRAGMA integrity_check", "notes.db") == [("ok",)]
    sql("INSERT INTO words (words) VALUES ('integrity-check')", "notes.db")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_byte_of_a_forgotten_memory_stays_and_the_others_are_recalled(seed):
    memory, kept = remember(seed)
    assert memory.forget(GONE * 5) == 400 - len(kept)
    assert traces() == 0
    assert_recalled(memory, kept)
    memory.reset()
    assert on_disk(KEPT * 2) == [0]


@pytest.mark.parametrize("seed", SEEDS)
def test_memories_that_are_saved_during_a_forget_are_kept(seed):
    memory, kept = remember(seed)

    async def main():
        forgetting = asyncio.gather(memory.aforget(GONE * 5), memory.aforget(GONE * 5))
        while not forgetting.done():
            kept.append(f"new{len(kept)}word")
            await memory.aremember(kept[-1], KEPT * 5)
        await forgetting

    asyncio.run(main())
    assert traces() == 0
    assert_recalled(memory, kept)


@pytest.mark.parametrize(
    ("part", "count"),
    [("segments.merge_some", 2), ("segments.begin_full_merge", 1), ("segments._pack", 1), ("pages.Pages.wipe", 1)],
)
def test_a_second_forget_finishes_one_that_was_killed(part, count):
    memory, kept = remember(0)
    kill_during(f"Memory(storage='notes.db').forget({GONE * 5!r})", part, count)
    memory.forget(GONE * 5)
    assert traces() == 0
    assert_recalled(memory, kept)


def test_forgetting_again_and_again_does_not_wear_out_the_index():
    memory, kept = remember(0, 100)
    sizes = []
    for _ in range(30):
        memory.remember(GONE * 3, GONE * 5)
        memory.forget(GONE * 5)
        sizes += sql("SELECT length(block) FROM words_data WHERE id = 10", "notes.db")[0]
    assert sizes[-1] < sizes[0] + 10  # SQLite's own 'optimize' adds four bytes a time, until it cannot read them
    assert traces() == 0
    assert_recalled(memory, kept)


@pytest.mark.parametrize("release", [path for path in copies.STORES.iterdir() if path.is_dir()], ids=lambda p: p.name)
def test_nothing_is_left_of_the_runs_and_memories_of_a_released_version(release):
    copies.copy_sqlite(release)
    texts = sql("SELECT CAST(data AS TEXT) FROM entries") + sql("SELECT text FROM passages", "runs.memory.db")
    phrases = sorted({phrase for (text,) in texts for phrase in re.findall(r"[A-Z][a-z]+ [a-z]+ [a-z]+", text)})
    phrases += [run_id for (run_id,) in sql("SELECT id FROM runs") if len(run_id) > 11] + ["kettl"]
    assert len(phrases) > 20 and on_disk("kettl") != [0]
    asyncio.run(open_store("runs.db").delete())
    Stage().crew("A", name="knowledge", store="runs.db").reset_memories("knowledge")
    Memory(storage="runs.memory.db").reset()
    assert [phrase for phrase, count in zip(phrases, on_disk(*phrases), strict=True) if count] == []
