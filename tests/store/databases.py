"""Fixtures for tests on PostgreSQL, and a proxy that loses what it is told to."""

import os
import selectors
import socket
import threading
from contextlib import closing, contextmanager, suppress
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest

from crewrt.store.database import _databases
from tests.store.servers import Postgres


def needed(name):
    return os.environ.get(f"CREWRT_TEST_{name}") or pytest.skip(f"needs CREWRT_TEST_{name}; run .ci/services")


def query(url, sql, *parameters):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def stores_left_idle():
    """Afterwards no store renews a lease on a database that is gone, or keeps one of the server's few connections."""
    from crewrt.store.postgres import PostgresStore

    stores, build, earlier = [], PostgresStore.__init__, set(_databases)
    with patch.object(PostgresStore, "__init__", lambda self, *a, **k: stores.append(self) or build(self, *a, **k)):
        yield
    for store in stores:
        store.held.clear()
        store._abandoned.clear()
    for database in set(_databases) - earlier:
        with database._working:
            database.disconnect()


@pytest.fixture
def database():
    """The URL of a new, empty database."""
    server, name = needed("POSTGRES"), f"test_{os.urandom(6).hex()}"
    query(server, f"CREATE DATABASE {name}")
    with stores_left_idle():
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    query(server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def own_server():
    """A server that the test may stop."""
    with Postgres(needed("PROGRAMS")) as server, stores_left_idle():
        yield server


class Proxy:
    """Stands before the database at `url`. Its own `url` leads there through it.

    The next request that commits a write meets `fault`: "request" loses it, "reply" loses its reply, and
    "hold" keeps its reply back, with `holding` set, until `release` is.
    """

    def __init__(self, url):
        self.fault, self.holding, self.release = None, threading.Event(), threading.Event()
        parts = urlsplit(url)
        self._server = (parts.hostname, parts.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        address = f"{parts.netloc.rpartition('@')[0]}@127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = parts._replace(netloc=address, query="sslmode=disable").geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.release.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=self._listener.accept()[:1], daemon=True).start()

    def _relay(self, client):
        both = selectors.DefaultSelector()
        with suppress(OSError), both, client, socket.create_connection(self._server) as server:
            both.register(client, selectors.EVENT_READ, server)
            both.register(server, selectors.EVENT_READ, client)
            self._pass(both, client)

    def _pass(self, both, client):
        writing, fault = False, None
        while True:
            for key, _ in both.select():
                data = key.fileobj.recv(1 << 16)
                if key.fileobj is client:
                    writing |= b"make_interval" in data
                    if writing and data.endswith(b"COMMIT\0"):
                        writing, fault, self.fault = False, self.fault, None
                elif fault == "hold":
                    self.holding.set()
                    self.release.wait()
                    fault = None
                if not data or fault == "request" or (fault == "reply" and key.fileobj is not client):
                    return
                key.data.sendall(data)


@pytest.fixture
def proxy(database):
    with closing(Proxy(database)) as proxy, stores_left_idle():
        yield proxy
