"""A worker: one crew, flow or agent, served from one task queue."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

import anyio
from pydantic import BaseModel
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from crewrt.background import working
from crewrt.background.served import Served, Startable, StoreSetting
from crewrt.background.working import CONCURRENCY, GRACE_SECONDS, MakeDeps
from crewrt.errors import DefinitionError
from crewrt.run.run import CLEANUP_SECONDS
from crewrt.store import is_postgres
from crewrt.temporal.activities import BEAT_SECONDS, Activities
from crewrt.temporal.connection import asking, check_shared, connect, queue_of
from crewrt.temporal.failures import TemporalError
from crewrt.temporal.workflow import RunWorkflow


async def work(
    crew: Startable[object],
    *,
    concurrency: int = CONCURRENCY,
    queue: str | None = None,
    one_machine: bool = False,
    grace: float = GRACE_SECONDS,
    deps: MakeDeps | None = None,
    store: StoreSetting = None,
    response_format: type[BaseModel] | None = None,
    client: Client | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Work on the runs of a crew, flow or agent, `concurrency` at a time, until cancelled. Then hand them back.

    Calls in flight get `grace` seconds to finish. `on_ready` is called with the task queue's name.
    `deps`, `store` and `response_format` are as for a `Runner`.
    """
    working.check_settings("A worker", concurrency, grace, deps)
    served = Served(crew, store, response_format)
    store = served.store
    check_shared(store)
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
    activities = Activities(working.Worker(served, deps))
    worker = Worker(
        client,
        task_queue=queue_of(served.target, queue),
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
        activities.worker.hand_back(grace)
        if not running.done():
            with anyio.CancelScope(shield=True):
                await worker.shutdown()
                await asyncio.wait([running])
    raise TemporalError(f"The worker has stopped: {running.exception()}") from running.exception()
