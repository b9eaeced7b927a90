"""Runs in the background of this process. The store is the queue, so they outlast it, and processes can share them.

async with Runner(crew) as runner:
    run = await runner.asubmit({"topic": "tides"})
    result = await run.aresult()
"""

from crewrt.background.batches import BatchHandle
from crewrt.background.handles import RunHandle
from crewrt.errors import QueueFullError, RemoteError, RunCancelledError
from crewrt.runner.runner import Runner

__all__ = ["BatchHandle", "QueueFullError", "RemoteError", "RunCancelledError", "RunHandle", "Runner"]
