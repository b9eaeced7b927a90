"""A run as the command line and the server both give it to other programs."""

from typing import TYPE_CHECKING, Any

from crewrt.errors import RunNotFoundError
from crewrt.runs.filters import State
from crewrt.store import RunRecord, Store
from crewrt.store.base import AFTER_ALL

if TYPE_CHECKING:  # slow to import, and listing runs needs none of it
    from crewrt.outputs import CrewOutput


async def state_of(store: Store, record: RunRecord) -> State:
    """The status in `record`, or "died" if that is "running" and no live process holds the run."""
    try:
        if record.status != "running" or await store.in_progress(record.id):
            return record.status
        now, _ = await store.read_after(record.id, AFTER_ALL)
    except RunNotFoundError:  # it was erased since it was listed
        return record.status
    # One that has been written to meanwhile was alive, and has simply ended.
    return "died" if (now.status, now.updated) == ("running", record.updated) else record.status


def result_data(result: "CrewOutput", *without: str) -> dict[str, Any]:
    return {"run_id": result.run_id, **result.model_dump(mode="json", exclude=set(without)), "cost": result.cost}
