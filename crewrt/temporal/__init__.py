"""Runs on many machines: Temporal hands them to workers, and the store holds everything else.

remote = Remote(crew)
run = await remote.asubmit({"topic": "tides"})
result = await run.aresult()
"""

from importlib.util import find_spec

from crewrt.errors import DefinitionError, RemoteError, RunCancelledError

if find_spec("temporalio") is None:
    raise DefinitionError("Workers need crewrt's `temporal` extra: pip install temporalio.")

from crewrt.background.batches import BatchHandle as RemoteBatch
from crewrt.temporal.failures import TemporalError
from crewrt.temporal.handles import RemoteRun
from crewrt.temporal.remote import Remote
from crewrt.temporal.worker import work

__all__ = ["Remote", "RemoteBatch", "RemoteError", "RemoteRun", "RunCancelledError", "TemporalError", "work"]
