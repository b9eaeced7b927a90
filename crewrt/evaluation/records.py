"""What evaluations keep in the run store beside their runs. It is digests and counts, and no case's text."""

from typing import Any

from crewrt.flow.classes import persistence
from crewrt.store import Store


async def load(store: Store, kind: str, name: str) -> dict[str, Any] | None:
    return await persistence.load(store, f"eval-{kind}", name, None)


async def save(store: Store, kind: str, name: str, data: dict[str, Any]) -> None:
    await persistence.save(store, f"eval-{kind}", name, None, data)
