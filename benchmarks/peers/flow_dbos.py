"""The flow benchmark in DBOS, on SQLite."""

import asyncio
import os

from dbos import DBOS, SetWorkflowID
from flow_sample import WORKLOAD, take_sample, work

# Under another executor's id, it does not recover the killed run as it launches, before the clock starts.
DBOS(
    config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "executor_id": WORKLOAD, "log_level": "ERROR"}
)
double = DBOS.step()(work)


@DBOS.step()
async def async_double(number: int) -> int:
    return work(number)


@DBOS.workflow()
def chain(steps: int) -> int:
    return sum(double(number) for number in range(steps))


@DBOS.workflow()
async def spread(steps: int) -> int:
    return sum(await asyncio.gather(*map(async_double, range(steps))))


def in_a_row(steps: int, run_id: str, resume: bool) -> int:
    if resume:  # what a launch does, without the wait for a queue that resume_workflow has
        (handle,) = DBOS._recover_pending_workflows(["crash"])
        return handle.get_result(polling_interval_sec=0.01)
    with SetWorkflowID(run_id):
        return chain(steps)


def fan_out(steps: int, run_id: str) -> int:
    with SetWorkflowID(run_id):
        return loop.run_until_complete(spread(steps))


loop = asyncio.new_event_loop()
DBOS.launch()
take_sample(in_a_row, fan_out)
os._exit(0)  # its threads would keep the process
