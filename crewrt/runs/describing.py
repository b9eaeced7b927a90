"""A run as the command line and the server both give it to other programs."""

from typing import Any

from crewrt.outputs import CrewOutput
from crewrt.store import RunRecord, Store


async def state_of(store: Store, record: RunRecord) -> str:
    """The run's status, or "died" if it is recorded as running and no live process holds it."""
    if record.status != "running" or await store.in_progress(record.id):
        return record.status
    status = (await store.read(record.id))[0].status  # it may simply have ended meanwhile
    return "died" if status == "running" else status


def result_data(result: CrewOutput, *without: str) -> dict[str, Any]:
    return {"run_id": result.run_id, **result.model_dump(mode="json", exclude=set(without)), "cost": result.cost}
