"""A worker: one crew, served from one task queue."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

import anyio
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from crewrt.crew import Crew
from crewrt.errors import DefinitionError
from crewrt.run.run import CLEANUP_SECONDS
from crewrt.store import is_postgres
from crewrt.temporal.activities import BEAT_SECONDS, Activities
from crewrt.temporal.connection import asking, connect, queue_of, shared_store
from crewrt.temporal.failures import TemporalError
from crewrt.temporal.workflow import RunWorkflow

CONCURRENCY = 100
GRACE_SECONDS = 5.0


async def work(
    crew: Crew,
    *,
    concurrency: int = CONCURRENCY,
    queue: str | None = None,
    one_machine: bool = False,
    grace: float = GRACE_SECONDS,
    client: Client | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Work on the crew's submitted runs, `concurrency` at a time, until cancelled. Then hand them back.

    Calls in flight get `grace` seconds to finish. `on_ready` is called with the task queue's name.
    """
    if concurrency < 1 or not 0 <= grace <= 86400:
        raise DefinitionError("A worker's concurrency must be 1 or more, and its grace from 0 to 86,400 seconds.")
    store = shared_store(crew)
    if not (one_machine or is_postgres(store.location)):
        raise DefinitionError(
            f"Other machines cannot share the store {store.location}, so a run that moved to one would be lost. "
            "Set CREWRT_STORE to a postgresql:// URL, or say that there is only this machine with --one-machine "
            "(one_machine=True)."
        )
    await store.runs(limit=1)  # a worker that cannot reach its store would use up the retries of every run
    client = client or await connect()
    with asking(f"find the namespace {client.namespace!r}"):
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    activities = Activities(crew)
    worker = Worker(
        client,
        task_queue=queue_of(crew, queue),
        workflows=[RunWorkflow],
        activities=[activities.advance, activities.settle],
        workflow_runner=UnsandboxedWorkflowRunner(),
        # A workflow's next step waits this long for the worker that did its last one, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=BEAT_SECONDS),
        max_concurrent_activities=concurrency,
        max_heartbeat_throttle_interval=timedelta(seconds=BEAT_SECONDS),
        graceful_shutdown_timeout=timedelta(seconds=grace + CLEANUP_SECONDS),
    )
    running = asyncio.create_task(worker.run())
    try:
        if on_ready:
            on_ready(worker.task_queue)
        await asyncio.wait([running])
    finally:
        activities.hand_back(grace)
        if not running.done():
            with anyio.CancelScope(shield=True):
                await worker.shutdown()
                await asyncio.wait([running])
    raise TemporalError(f"The worker has stopped: {running.exception()}") from running.exception()
