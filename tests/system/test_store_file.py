"""The default store as a file: its permissions, its faults, and files from released versions."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import anyio
import pytest

from crewrt.errors import StoreError
from crewrt.store import RunRecord, open_store
from tests.kit import Stage, python, raws, run_python
from tests.released import small

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


@posix
def test_the_store_is_private_and_git_ignores_it():
    subprocess.run(["git", "init", "-q"], check=True)
    Stage().crew("A").kickoff()
    assert not [path for path in (Path(".crewrt"), *Path(".crewrt").glob("runs.db*")) if path.stat().st_mode & 0o77]
    assert subprocess.run(["git", "status", "--porcelain"], capture_output=True, check=True).stdout == b""


def sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return damage


def scramble(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda path: path.write_text("a shopping list " * 99), "not a database"),
        (scramble, "malformed"),
        (sql("PRAGMA user_version = 99"), "Upgrade crewrt"),
        (sql("PRAGMA application_id = 1"), "another kind"),
    ],
)
def test_a_store_that_cannot_be_used_is_named_before_any_model_call_and_left_untouched(damage, said):
    path, stage = Path(shutil.copy(small.FOLDER / "0.1.0.db", "runs.db")), Stage()
    damage(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=rf"runs\.db.*{said}"):
        stage.crew("A", store=path).kickoff()
    assert (stage.asked, path.read_bytes()) == ({}, before)


def test_a_store_that_a_newer_version_migrates_under_a_live_process_is_refused():
    stage = Stage()
    stage.crew("A").kickoff()
    run_python("import sqlite3; sqlite3.connect('.crewrt/runs.db').execute('PRAGMA user_version = 99')")
    with pytest.raises(StoreError, match="Upgrade crewrt"):
        stage.crew("B").kickoff()
    assert list(stage.asked) == ["A"]


def test_a_damaged_entry_is_a_store_error():
    path = shutil.copy(small.FOLDER / "0.1.0.db", "runs.db")
    sql("UPDATE entries SET data = substr(data, 1, 9) WHERE place = '/prepared'")(path)
    with pytest.raises(StoreError, match="damaged"):
        small.build(Stage(), path).kickoff(from_checkpoint="paused")


@pytest.mark.parametrize("place", [".", "file/runs.db"])
def test_a_place_that_cannot_hold_a_store_is_named(place):
    Path("file").touch()
    with pytest.raises(StoreError, match="cannot be used"):
        Stage().crew("A", store=place).kickoff()


def test_a_store_that_is_deleted_under_a_live_process_is_made_again():
    crew = Stage().crew("A")
    crew.kickoff()
    shutil.rmtree(".crewrt")
    crew.kickoff(run_id="r")
    code = "from tests.kit import Stage; print(Stage(A='again').crew('A').kickoff(from_checkpoint='r'))"
    assert run_python(code).stdout == "out-A\n"


@posix
def test_a_full_disk_stops_the_run_and_loses_nothing_recorded():
    code = """
        import resource
        from crewrt.errors import StoreError
        from tests.kit import Stage
        stage = Stage(**{name: name * 50_000 for name in "ABCDEFGHIJ"})
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
        try:
            stage.crew(*"ABCDEFGHIJ").kickoff(run_id="r")
        except StoreError:
            print(len(stage.asked), flush=True)
            sys.stdin.read()
    """
    stage = Stage(**{name: name * 50_000 for name in "ABCDEFGHIJ"})
    with subprocess.Popen(python(code), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        asked = int(child.stdout.readline())
    assert 2 < asked < 10
    assert raws(stage.crew(*"ABCDEFGHIJ").kickoff(from_checkpoint="r")) == list(stage.script.values())
    assert len(stage.asked) - (10 - asked) in (0, 1)  # at most the reply that there was no room for


async def test_a_store_that_another_process_has_locked_holds_up_the_run_but_not_the_event_loop():
    stage = Stage()
    await stage.crew("A").akickoff()
    code = """
        import sqlite3
        store = sqlite3.connect(".crewrt/runs.db", isolation_level=None)
        store.execute("BEGIN IMMEDIATE")
        print("locked", flush=True)
        sys.stdin.read()
    """
    async with await anyio.open_process(python(code)) as other:
        await other.stdout.receive()
        run = asyncio.create_task(stage.crew("B").akickoff())
        await anyio.wait_all_tasks_blocked()
        assert not run.done() and stage.count("B") == 0
        await other.stdin.aclose()
        assert (await run).raw == "out-B"


def test_the_log_is_kept_short_however_many_runs_are_recorded():
    crew = Stage().crew("A", "B", "C")

    async def main():
        for _ in range(1200):  # these write about 100 MB to it
            await crew.akickoff()

    asyncio.run(main())
    assert os.path.getsize(".crewrt/runs.db-wal") < 45_000_000


async def test_the_log_is_used_again_early_where_runs_wait_for_the_disk():
    store = open_store()
    claim, sizes = await store.claim(RunRecord("r", "crew"), []), []
    for _ in range(4):
        for number in range(100):
            await store.write(claim, [("/a", b"%03d" % number)])
            await store.sync()
        sizes.append(await asyncio.to_thread(os.path.getsize, ".crewrt/runs.db-wal"))
    assert sizes[-1] < sizes[0] * 2


def test_processes_that_start_together_share_one_new_file():
    code = "from tests.kit import Stage; Stage().crew('A', 'B').kickoff_for_each([{}] * 25)"
    children = [subprocess.Popen(python(code)) for _ in range(4)]
    assert [child.wait() for child in children] == [0] * 4
    assert len(asyncio.run(Stage().crew("A").run_store.runs(status="completed", limit=999))) == 100


@pytest.mark.parametrize("file", sorted(small.FOLDER.glob("*[0-9].db")), ids=lambda file: file.stem)
def test_a_store_written_by_a_released_version_opens_whole(file):
    stage = Stage()
    crew = small.build(stage, shutil.copy(file, "runs.db"))
    done = crew.kickoff(from_checkpoint="completed")
    assert (raws(done), done.tasks_output[0].pydantic, stage.asked) == (small.RAWS, small.CITY, {})
    assert "rude" in str(done.tasks_output[1].messages) and done.token_usage.successful_requests == 7

    crew.human_handler = lambda question: question.output == small.RAWS[1]
    assert raws(crew.kickoff(from_checkpoint="paused")) == small.RAWS
    assert list(stage.asked) == ["D"] and "Ærø" in stage.prompt("D") and "the attached notes" in stage.prompt("D")
    assert crew.replay("D", run_id="completed").raw == "out-D"

    shutil.copy(file.with_suffix(".memory.db"), "runs.memory.db")
    crew = small.remembering(stage, "runs.db")
    assert crew.kickoff(from_checkpoint="edited").raw == "THE KETTLE WAS REFUNDED."
    crew.kickoff(memory_scope="ann")
    assert "The kettle was refunded." in stage.prompt("M")


def holding(text):
    # In another process, since closing a database's file would drop this one's locks on it.
    code = f"""
        from pathlib import Path
        print(*[p.name for p in Path().rglob("*.db*") if p.is_file() and {text!r}.encode() in p.read_bytes()])
    """
    return run_python(code).stdout.split()


async def test_scrubbing_drops_replaced_entries_from_the_files():
    store = open_store()
    claim = await store.claim(RunRecord("r", "crew"), [("/a", b'"kestrel"')])
    await store.write(claim, [("/a", b'"****"')], "completed")
    assert await asyncio.to_thread(holding, "kestrel") == ["runs.db-wal"]
    await asyncio.gather(*[store.scrub() for _ in range(20)])
    assert await asyncio.to_thread(holding, "kestrel") == []


async def test_a_deleted_run_leaves_no_text_while_the_store_is_open():
    crew = Stage(A="kestrel").crew("A")
    await crew.run_store.delete(run_id=(await crew.akickoff()).run_id)
    assert await asyncio.to_thread(holding, "kestrel") == []


def test_forgetting_succeeds_beside_a_process_that_keeps_making_checkpoints():
    crew = Stage(A="kestrel").crew("A", memory=True)
    for number in range(10):
        crew.kickoff(memory_scope=f"user-{number}")
    code = """
        import sqlite3, time
        files = [sqlite3.connect(f".crewrt/{name}.db") for name in ("runs", "runs.memory")]
        print(flush=True)
        while True:
            for file in files:
                file.execute("PRAGMA wal_checkpoint(FULL)").fetchall()
            time.sleep(0.001)
    """
    with subprocess.Popen(python(code), stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            for number in range(10):
                crew.forget(f"user-{number}")
            assert holding("kestrel") == []
        finally:
            other.kill()
