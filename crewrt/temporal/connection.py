"""Reaching Temporal, and the names that runs and crews have there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from crewrt.concurrency import in_thread
from crewrt.definitions.runnable import Runnable
from crewrt.errors import DefinitionError
from crewrt.store import Store
from crewrt.temporal.failures import TemporalError
from crewrt.text import printable

DEFAULT_ADDRESS = "localhost:7233"


async def connect() -> Client:
    """A client from the SDK's own settings: its TEMPORAL_* variables and temporal.toml."""
    try:
        settings: dict[str, Any] = dict(await in_thread(ClientConfig.load_client_connect_config))
    except (RuntimeError, OSError) as error:
        raise DefinitionError(f"Temporal's settings cannot be read: {error}") from None
    address = settings.setdefault("target_host", DEFAULT_ADDRESS)
    try:
        return await Client.connect(**settings)
    except (RuntimeError, ValueError) as error:
        raise TemporalError(
            f"Temporal cannot be reached at {address}. Start it, or set TEMPORAL_ADDRESS. ({error})"
        ) from None


@contextmanager
def asking(what: str) -> Iterator[None]:
    """Turn the SDK's errors into one that says what was being done."""
    try:
        yield
    except RPCError as error:
        raise TemporalError(f"Temporal did not {what}: {error.message} ({error.status.name}).") from None


def workflow_id(run_id: str) -> str:
    return f"crewrt/{run_id}"


def queue_of(crew: Runnable, queue: str | None) -> str:
    """Each crew or flow has its own task queue, so that a worker gets only runs that it can do."""
    return queue or f"crewrt/{printable(crew.identity)[:200]}"


def check_shared(store: Store) -> None:
    if store.location == "memory":
        raise DefinitionError(
            "Submitted runs reach their workers through the store, which cannot be 'memory'. "
            "Set CREWRT_STORE to a postgresql:// URL."
        )
