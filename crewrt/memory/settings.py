"""The types and defaults of memory settings. Every program imports this, so it imports nothing of crewrt."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

EmbedderSetting: TypeAlias = str | Mapping[str, Any] | Callable[[list[str]], Any]
"""A name such as "provider/model", a {"provider", "config"} dict, or a sync or async function from texts to vectors."""

PASSAGES = 8
CHUNK_SIZE = 1000
CHUNK_OVERLAP = 150
