"""Runs on many machines: Temporal hands them to workers, and the store holds everything else.

remote = Remote(crew)
run = await remote.asubmit({"topic": "tides"})
result = await run.aresult()
"""

from importlib.util import find_spec

from crewrt.errors import DefinitionError

if find_spec("temporalio") is None:
    raise DefinitionError("Workers need crewrt's `temporal` extra: pip install temporalio.")

from crewrt.temporal.failures import RemoteError, RunCancelledError, TemporalError
from crewrt.temporal.handles import RemoteBatch, RemoteRun
from crewrt.temporal.remote import Remote
from crewrt.temporal.worker import work

__all__ = ["Remote", "RemoteBatch", "RemoteError", "RemoteRun", "RunCancelledError", "TemporalError", "work"]
