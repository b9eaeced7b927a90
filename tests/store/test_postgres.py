"""What Postgres adds: other machines, leases, and a server or a network that fails."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import subprocess
import time
import traceback
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from crewrt.errors import CrewError, DefinitionError, RunBusyError, StoreError
from crewrt.runs import spending
from crewrt.store import locate, open_store, postgres_schema
from crewrt.store.postgres import MIGRATIONS, PostgresStore
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.kit import Stage, python, raws, run_python
from tests.store.databases import needed, query
from tests.store.servers import PASSWORD, Server, wait_until
from tests.store.test_contract import FIRST, ended, ids, record

LEASE = 1.0


@contextmanager
def process(code, *arguments):
    with subprocess.Popen(python(code, *arguments), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


async def until_free(store, run_id="r"):
    async with asyncio.timeout(30):
        while await store.in_progress(run_id):
            await asyncio.sleep(0.05)


HOLDER = """
    import asyncio, sys, time
    from crewrt.errors import RunBusyError
    from crewrt.store import RunRecord
    from crewrt.store.postgres import PostgresStore

    def stall(connection, store, claim):
        store._write(connection, claim, [("late", b"1")], "running")
        if stalls:
            print("in a transaction", flush=True)
            stalls.remove(sys.stdin.readline().strip())

    async def main():
        store = PostgresStore(sys.argv[1], lease=1)
        claim = await store.claim(RunRecord("r", "crew"), [("/run", b"{}")])
        print("held", flush=True)
        sys.stdin.readline()
        try:
            await store.database.submit(stall, store, claim)
        except RunBusyError:
            print("refused", flush=True)
        else:
            print("written", flush=True)

    stalls = sys.argv[2:]
    asyncio.run(main())
"""


def tell(child, line="go"):
    print(line, file=child.stdin, flush=True)
    return child.stdout.readline().strip()


async def test_a_live_process_keeps_its_run_past_its_lease_even_with_its_loop_blocked(database):
    store = open_store(database)
    with process(HOLDER, database) as holder:
        assert holder.stdout.readline() == "held\n"
        deadline = time.monotonic() + 2.5 * LEASE
        while time.monotonic() < deadline:
            with pytest.raises(RunBusyError, match="free within 10 s"):
                await store.claim(record(), None)
            await asyncio.sleep(0.05)
        assert tell(holder) == "written"


@pytest.mark.parametrize("in_transaction", [False, True])
async def test_a_frozen_process_loses_its_run_and_cannot_write_when_it_wakes(database, in_transaction):
    store = open_store(database)
    with process(HOLDER, database, *["go"] * in_transaction) as holder:
        assert holder.stdout.readline() == "held\n"
        if in_transaction:
            assert tell(holder) == "in a transaction"
        holder.send_signal(signal.SIGSTOP)
        await until_free(store)
        claim = await store.claim(record(), None)
        holder.send_signal(signal.SIGCONT)
        assert tell(holder) == "refused"
    await store.write(claim, [], "completed")
    assert (await store.read("r"))[1] == FIRST


async def test_a_frozen_process_whose_run_nobody_took_goes_on(database):
    with process(HOLDER, database) as holder:
        assert holder.stdout.readline() == "held\n"
        holder.send_signal(signal.SIGSTOP)
        await until_free(open_store(database))
        holder.send_signal(signal.SIGCONT)
        assert tell(holder) == "written"


async def test_a_tool_does_not_start_on_an_acknowledgement_that_came_after_the_run_was_taken(database, proxy):
    used = []

    @tool
    def pay() -> str:
        """Send the money."""
        used.append("pay")
        return "paid"

    def ask_for_it(_):
        proxy.fault = "hold"  # the next write is the one that says that the tool has started
        return tool_call("pay")

    stage = Stage(A=[ask_for_it, "done"])
    crew = stage.crew(stage.task("A", tools=[pay]), store=PostgresStore(proxy.url, LEASE))
    stalled = asyncio.ensure_future(crew.akickoff(run_id="r"))
    assert await asyncio.to_thread(proxy.holding.wait, 30)
    other = open_store(database)
    await until_free(other)
    claim = await other.claim(record(), None)
    assert b'"ran":true' in dict(claim.entries)["A/0/0/0"]
    proxy.release.set()
    with pytest.raises(RunBusyError, match="taken over"):
        await stalled
    assert used == []
    await other.write(claim, [], "failed")


@pytest.mark.parametrize("fault", ["request", "reply"])
async def test_a_commit_or_its_reply_that_is_lost_takes_effect_once(proxy, fault):
    store = open_store(proxy.url)

    async def despite_it(call):
        proxy.fault = fault
        outcome = await call
        assert proxy.fault is None
        return outcome

    claim = await despite_it(store.claim(record(), FIRST))
    assert claim.entries == []
    await despite_it(store.write(claim, [("a", b"1")]))
    await despite_it(store.write(claim, [("b", b"2")], "paused"))
    claim = await despite_it(store.claim(record(), None))
    assert (claim.record.status, sorted(dict(claim.entries))) == ("paused", ["/run", "a", "b"])
    await despite_it(store.write(claim, [], "completed"))
    assert await despite_it(store.delete()) == 1


async def test_runs_go_on_through_a_crash_of_the_server(own_server):
    restarting = []

    async def crash(_):
        await asyncio.to_thread(own_server.crash)
        restarting.append(asyncio.ensure_future(asyncio.to_thread(own_server.start)))
        return "out-B"

    stage = Stage(B=crash)
    result = await stage.crew("A", "B", "C", store=own_server.url).akickoff()
    await restarting[0]
    assert raws(result) == ["out-A", "out-B", "out-C"]
    assert [stage.count(name) for name in "ABC"] == [1, 1, 1]


async def test_a_run_that_could_not_be_let_go_is_freed_when_the_server_is_back(own_server, monkeypatch):
    monkeypatch.setattr(postgres_schema, "RETRY_SECONDS", 0.2)
    store = PostgresStore(own_server.url, LEASE)
    claim, kept = await store.claim(record(), FIRST), await store.claim(record("kept"), FIRST)
    own_server.stop()
    with pytest.raises(StoreError, match="cannot be used"):
        await store.write(claim, [], "failed")
    own_server.start()
    await store.write(kept, [])
    other = open_store(own_server.url)
    await until_free(other)
    assert await other.in_progress("kept")
    await store.write(kept, [], "completed")


async def test_a_server_that_went_back_in_time_gets_no_journal_with_a_hole_and_no_two_writers(own_server):
    store, other = PostgresStore(own_server.url), PostgresStore(own_server.url)
    holed = await store.claim(record("holed"), FIRST)
    await ended(store, "shared", "paused")
    own_server.stop()
    subprocess.run(["cp", "-a", own_server.folder / "data", own_server.folder / "earlier"], check=True)
    own_server.start()
    await store.write(holed, [("lost", b"1")])
    forgotten = await store.claim(record("shared"), None)
    own_server.stop()
    shutil.rmtree(own_server.folder / "data")
    os.rename(own_server.folder / "earlier", own_server.folder / "data")
    own_server.start()
    taken = await other.claim(record("shared"), None)
    for claim in (holed, forgotten):
        with pytest.raises(RunBusyError, match="lost its latest writes"):
            await store.write(claim, [("later", b"2")], "failed")
        assert (await store.read(claim.record.id))[1] == FIRST
    await other.write(taken, [], "completed")
    await store.write(await store.claim(record("holed"), None), [], "completed")
    await asyncio.to_thread(wait_until, lambda: not store._abandoned, "the store to tidy up")


async def test_processes_that_start_together_make_one_schema(database):
    stores = [PostgresStore(database) for _ in range(8)]
    await asyncio.gather(*(ended(store, f"r{index}") for index, store in enumerate(stores)))
    assert len(await stores[0].runs()) == 8
    assert query(database, "SELECT number FROM crewrt.version") == [(len(MIGRATIONS),)]


async def test_processes_that_start_together_migrate_once(database, monkeypatch):
    await ended(PostgresStore(database), "old")
    newer = [*MIGRATIONS, ["ALTER TABLE runs ADD COLUMN later text"]]
    monkeypatch.setattr("crewrt.store.postgres.MIGRATIONS", newer)
    assert await asyncio.gather(*(ids(PostgresStore(database)) for _ in range(6))) == [["old"]] * 6
    monkeypatch.undo()
    with pytest.raises(StoreError, match=rf"version {len(newer)}, newer .* Upgrade crewrt"):
        await PostgresStore(database).runs()


async def test_processes_that_race_for_the_same_runs_get_each_once(database):
    stores, names = [PostgresStore(database) for _ in range(3)], [f"r{number}" for number in range(40)]
    await asyncio.gather(*(ended(stores[0], name, "paused") for name in names[::2]))
    asked = [(store, name) for store in stores for name in (names[::-1] if store is stores[1] else names)]
    outcomes = await asyncio.gather(*(s.claim(record(name), FIRST) for s, name in asked), return_exceptions=True)
    won = [(s, claim) for (s, _), claim in zip(asked, outcomes, strict=True) if not isinstance(claim, RunBusyError)]
    assert sorted(claim.record.id for _, claim in won) == sorted(names)
    await asyncio.gather(*(store.write(claim, [], "completed") for store, claim in won))


async def test_a_role_needs_rights_to_its_own_schema_only_and_others_tables_are_left_alone(database):
    role = urlsplit(database).path[1:]
    query(database, f"CREATE ROLE {role} LOGIN PASSWORD 'x'; CREATE SCHEMA crewrt AUTHORIZATION {role}")
    query(database, f"ALTER ROLE {role} SET default_transaction_isolation = serializable")
    query(database, "CREATE TABLE public.runs (mine int)")
    store = open_store(database.replace(f"crewrt:{PASSWORD}", f"{role}:x"))
    await ended(store, "r")
    assert (await ids(store), query(database, "SELECT * FROM public.runs")) == (["r"], [])


async def test_a_write_that_the_server_refuses_fails_alone(database):
    store = open_store(database)
    claims = [await store.claim(record(name), FIRST) for name in "abc"]
    places = ["fine", os.urandom(8000).hex(), "fine"]
    writes = (store.write(claim, [(place, b"1")]) for claim, place in zip(claims, places, strict=True))
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [type(None), StoreError, type(None)]
    await asyncio.gather(*(store.write(claim, [], "completed") for claim in claims))


def test_a_forked_child_is_another_owner(database):
    done = run_python(
        """
        import asyncio, os, sys, warnings
        from crewrt.store import RunRecord, open_store

        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        store = open_store(sys.argv[1])
        claim = asyncio.run(store.claim(RunRecord("r", "crew"), [("/run", b"{}")]))
        if not os.fork():
            print(asyncio.run(store.in_progress("r")), flush=True)
            os._exit(0)
        os.wait()
        asyncio.run(store.write(claim, [], "completed"))
        """,
        database,
    )
    assert (done.returncode, done.stdout) == (0, "True\n"), done.stderr


class Pooler(Server):
    stop_signal = signal.SIGTERM

    def serve(self, url):
        parts = urlsplit(url)
        (self.folder / "users").write_text(f'"{parts.username}" "{parts.password}"\n')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host={parts.hostname} port={parts.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self.port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
            "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
        )
        self.launch([shutil.which("pgbouncer"), "ini"], ["pg_isready", "-h", "127.0.0.1", "-p", self.port])
        return url.replace(f":{parts.port}/", f":{self.port}/")

    def start(self):
        pass


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="needs pgbouncer on PATH")
async def test_crews_run_through_a_pooler_that_shares_sessions(database):
    with Pooler(needed("PROGRAMS")) as pooler:
        url = pooler.serve(database)
        crews = [Stage().crew("A", "B", store=PostgresStore(url), memory=True) for _ in range(4)]
        batches = await asyncio.gather(*(crew.akickoff_for_each([{"n": n} for n in range(15)]) for crew in crews))
    assert [raws(result) for batch in batches for result in batch] == [["out-A", "out-B"]] * 60


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="needs pgbouncer on PATH")
async def test_limits_are_counted_and_runs_are_found_through_a_pooler(database):
    with Pooler(needed("PROGRAMS")) as pooler:
        url = pooler.serve(database)
        crews = [Stage().crew("A", store=PostgresStore(url), name="desk", max_rpm=100) for _ in range(4)]
        await asyncio.gather(*(crew.akickoff_for_each([{"n": n} for n in range(5)]) for crew in crews))
        assert [total.requests for total in await spending(PostgresStore(url), by="target")] == [20]
    assert query(database, "SELECT sum(amount) FROM crewrt.rate_counts GROUP BY name") == [(20,)]


async def test_nothing_is_left_on_the_session_for_a_pooler_to_lose_or_pass_on(database):
    store = open_store(database)
    for number in range(10):
        await ended(store, f"r{number}")

    def leftovers(connection):
        connection.execute("COMMIT")
        return connection.execute(
            "SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT name FROM pg_prepared_statements "
            "UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        ).fetchall()

    assert await store.database.submit(leftovers, writes=False) == []


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


async def shown_by_failing(url, kind):
    stage = Stage()
    with pytest.raises(kind) as raised:
        await stage.crew("A", store=url).akickoff()
    assert stage.count("A") == 0
    return "".join(traceback.format_exception(raised.value, limit=0)) + repr(vars(raised.value))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{}/db",
        " postgres://me:hunter2%40@127.0.0.1:{}/db\n",
        "postgresql://127.0.0.1:{}/db?user=me@cloud&password=hunter2&sslpassword=hunter2",
    ],
)
async def test_a_server_that_is_not_there_is_named_at_once_without_the_password(url, closed_port):
    url = url.format(closed_port)
    shown = await shown_by_failing(url, StoreError)
    assert f"127.0.0.1:{closed_port}/db cannot be used" in shown
    store = open_store(url)
    assert "hunter2" not in f"{shown} {store!r} {store.location!r} {store.database.name} {locate(url)}"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:x@hunter2@127.0.0.1:{}/db",
        "postgresql://me:x/hunter2@127.0.0.1:{}/db",
        "postgresql://me:hunter2%@127.0.0.1:{}/db",
        "postgresql://me:hunter2@127.0.0.1:{}/db?no_such_option=1",
        "postgresql+psycopg://me:hunter2@127.0.0.1:{}/db",
        "postgresql:/me:hunter2@127.0.0.1:{}/db",
        "host=127.0.0.1 port={} password=hunter2",
    ],
)
async def test_a_mistyped_url_is_refused_without_being_quoted(url, closed_port, tmp_path):
    assert "hunter2" not in await shown_by_failing(url.format(closed_port), DefinitionError)
    assert list(tmp_path.iterdir()) == []


async def test_the_password_is_in_no_record_or_log_and_a_wrong_one_is_not_mended_by_a_right_one(database, caplog):
    caplog.set_level(logging.DEBUG)
    crew = Stage(B=RuntimeError("down")).crew("A", "B", store=database, memory=True)
    with pytest.raises(RuntimeError):
        await crew.akickoff(run_id="r")
    with pytest.raises(CrewError) as missing:
        await crew.akickoff(from_checkpoint="other")
    refused = await shown_by_failing(database.replace(PASSWORD, f"not-{PASSWORD}"), StoreError)
    assert "password authentication failed" in refused
    assert PASSWORD not in f"{crew!r} {await crew.run_store.read('r')} {missing.value} {refused} {caplog.text}"
