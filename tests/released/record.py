"""Have a release write stores/VERSION/. From this repository's root, with a checkout of the release:

    git worktree add ../release COMMIT
    .ci/services --run python -m tests.released.record ../release

The scenarios come from here and `crewrt` from that checkout, which is left untouched. The release starts each
scenario in SQLite and in Postgres. It then finishes each on a copy, and expected.json gets what it asked and reported.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections import UserDict
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

import crewrt
from tests.released import batch_command, copies, views
from tests.released.play import Play
from tests.released.scenarios import SCENARIOS

THIS = [sys.executable, "-m", "tests.released.record"]


class Notes(UserDict):
    """Each note goes to a file at once, since the process may be killed next."""

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        Path("notes.json").write_text(json.dumps(self.data))


def run_on(checkout):
    """Record in a process that has the checkout's `crewrt` and this repository's `tests`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "crewrt").symlink_to(Path(checkout, "crewrt").resolve(strict=True))
        Path(folder, "tests").symlink_to(Path(__file__).resolve().parents[1])
        settings = {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1", "TZ": "UTC"}
        subprocess.run([*THIS, "--record"], cwd=folder, env=os.environ | settings, check=True)


def record():
    assert Path(crewrt.__file__).is_relative_to(os.environ["PYTHONPATH"]), "crewrt is not the checkout's"
    release = copies.STORES / crewrt.__version__
    release.mkdir(exist_ok=True)
    found = {}
    for kind in copies.KINDS:
        with scratch():
            store = os.path.abspath("runs.db") if kind == "sqlite" else new_database()
            os.environ["CREWRT_STORE"] = store
            notes = {name: start(scenario) for name, scenario in SCENARIOS.items()}
            start_batch_command(release / f"results.{kind}.jsonl")
            keep = keep_sqlite if kind == "sqlite" else keep_postgres
            keep(store, release)
        found[kind] = {"notes": notes, **observe(release, kind, notes)}
    for section, values in found["postgres"].items():
        common = found["sqlite"][section]
        found["postgres"][section] = {name: value for name, value in values.items() if common.get(name) != value}
    (release / "expected.json").write_text(as_lines(found, depth=3) + "\n", "utf-8")


@contextmanager
def scratch():
    """An empty working folder. It stays until the recording ends, so that no later file takes a store's place."""
    with chdir(tempfile.mkdtemp(dir=os.environ["PYTHONPATH"])):
        yield


def new_database():
    server, name = os.environ["CREWRT_TEST_POSTGRES"], f"record_{os.urandom(6).hex()}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(server)._replace(path=f"/{name}").geturl()


def start(scenario):
    """Run the scenario until it stops, and return its notes."""
    with scratch():
        Path("notes.json").write_text("{}")
        if scenario.status == "running":
            assert subprocess.run([*THIS, "--start", scenario.name]).returncode == -signal.SIGKILL, scenario.name
        else:
            act(scenario.name)
        if scenario.status:
            run = views.of_run(scenario.name)
            assert run["status"] == scenario.status, run
        return json.loads(Path("notes.json").read_text())


def act(name):
    with suppress(crewrt.CrewError, RuntimeError):
        SCENARIOS[name].act(Play(name, Notes(), recording=True))


def run_batch_command():
    batch_command.set_up()
    return subprocess.run([sys.executable, "-m", "crewrt", *batch_command.ARGUMENTS], capture_output=True, text=True)


def start_batch_command(kept):
    with scratch():
        Path("outage").touch()
        done = run_batch_command()
        assert len(batch_command.lines_of(batch_command.OUT)) == 2, done.stderr
        shutil.copy(batch_command.OUT, kept)


def keep_sqlite(store, release):
    for name in ("runs.db", "runs.memory.db"):
        (release / name).unlink(missing_ok=True)
        source = sqlite3.connect(Path(store).with_name(name))
        with closing(source), closing(sqlite3.connect(release / name)) as copy:
            source.backup(copy)


def keep_postgres(url, release):
    command = [Path(os.environ["CREWRT_TEST_PROGRAMS"], "pg_dump"), url, "--no-owner", "--no-privileges"]
    command += ["--schema=crewrt", "--schema=crewrt_memory", "--rows-per-insert=1000"]
    readable = os.environ | {"PGOPTIONS": "-c bytea_output=escape"}
    dump = subprocess.run(command, env=readable, capture_output=True, encoding="utf-8", check=True).stdout
    # Only psql knows the backslash commands, and only newer servers know that setting.
    dropped = ("\\restrict", "\\unrestrict", "SET transaction_timeout")
    lines = [line for line in dump.split("\n") if not line.startswith(dropped)]
    (release / "postgres.sql").write_text("\n".join(lines).strip() + "\n", "utf-8")


def observe(release, kind, notes):
    """What the release makes of its own store: each run's report, and how each scenario goes on."""
    seen = {"requests": {}, "results": {}, "finished": {}}
    with scratch():
        store = copies.copy_sqlite(release) if kind == "sqlite" else copies.copy_postgres(release, new_database())
        os.environ["CREWRT_STORE"] = store
        seen["reports"] = {run_id: views.of_run(run_id) for run_id in views.run_ids()}
        seen["runs"] = {"ids": list(seen["reports"])}
        for name, scenario in SCENARIOS.items():
            with scratch():
                play = Play(name, notes[name])
                seen["results"][name] = views.of_results(scenario.act(play))
                seen["requests"][name] = views.of_requests(play)
                if scenario.status:
                    seen["finished"][name] = views.of_run(name)
        shutil.copy(release / f"results.{kind}.jsonl", batch_command.OUT)
        run_batch_command().check_returncode()
        seen["command"] = {name: batch_command.lines_of(f"{name}.jsonl") for name in ("asked", "results")}
    return seen


def as_lines(value, depth):
    """JSON with a line for each value at `depth`, so that a diff names the runs that changed."""
    if depth == 0:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    items = ",\n".join(f"{json.dumps(key)}: {as_lines(item, depth - 1)}" for key, item in value.items())
    return f"{{\n{items}\n}}"


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--record"]:
            record()
        case ["--start", name]:
            act(name)
        case [checkout]:
            run_on(checkout)
        case _:
            sys.exit(__doc__)
