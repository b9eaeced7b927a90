"""Which recorded runs an evaluation may use: those of the very same prompts, models, tools, code and files."""

import os
import re
import sys
import time
from collections.abc import Iterable

import anyio

from crewrt.concurrency import in_thread
from crewrt.evaluation import records
from crewrt.evaluation.code import Ownership
from crewrt.evaluation.files import ReadFiles
from crewrt.evaluation.reach import Reach
from crewrt.journal.places import digest
from crewrt.run.run import new_id
from crewrt.store import Store

_ADDRESSES = re.compile(r"\w+_(BASE_URL|API_BASE|ENDPOINT)|OLLAMA_HOST")
_CHOICES = re.compile(r"(\w+_)?(MODEL|LLM|PROMPT|TEMPERATURE)(_\w+)?")
_SHELLS = re.compile(r"PROMPT(_COMMAND|_DIRTRIM)?|\w+_ENV_\w*PROMPT|CONDA_\w+|\w+_(KEY|TOKEN)")
_SAVE_SECONDS = 1

_before_use: dict[str, str] = {}
"""By the digest that something had after an evaluation, the one that it had before."""


class Fingerprint:
    """Of anything that runs depend on. Building one blocks.

    What the runs themselves change in it, such as a list of calls or a cache, is no edit: see `settle`.
    """

    def __init__(self, root: object, ownership: Ownership, *, skip_models: bool = False) -> None:
        self._root, self._skip_models = root, skip_models
        self.reach = Reach(root, ownership, skip_models=skip_models)
        self.digest = _before_use.get(self.reach.digest, self.reach.digest)

    def settle(self) -> None:
        """Have it known, as the runs have left it, for what it was. This blocks."""
        _before_use[Reach(self._root, self.reach.ownership, skip_models=self._skip_models).digest] = self.digest


def surroundings(*, has_model: bool) -> list[tuple[str, str]]:
    """The environment variables that choose a model, its server or a prompt."""
    found = [("python", sys.implementation.cache_tag)]
    for name, value in sorted(os.environ.items()):
        is_choice = _CHOICES.fullmatch(name) and not (_SHELLS.fullmatch(name) or (has_model and "MODEL" in name))
        if is_choice or _ADDRESSES.fullmatch(name):
            found.append((name, ascii(value)))
    return found


class Version:
    """The runs of one fingerprint are a batch. It gives way to a new one when a file that they read has changed."""

    def __init__(self, store: Store, key: str, batch_id: str, files: ReadFiles) -> None:
        self.store, self.key, self.batch_id, self.files = store, key, batch_id, files
        self._saved = 0.0
        self._saving = anyio.Lock()

    @classmethod
    async def open(cls, store: Store, key: str, project: str, attached: Iterable[str], *, fresh: bool) -> "Version":
        """`attached` are the cases' own files, each of which counts only for its case."""
        if not fresh and (known := await records.load(store, "version", key)):
            files = ReadFiles(project, known["read"], known["written"], attached)
            if not await in_thread(files.have_changed):
                return cls(store, key, known["batch"], files)
        version = cls(store, key, f"eval-{digest(new_id(), size=4)}", ReadFiles(project, {}, [], attached))
        await version._save()
        return version

    async def keep_current(self, *, now: bool = False) -> None:
        """Record the files that the runs have read so far."""
        if self.files.has_news and (now or time.monotonic() > self._saved + _SAVE_SECONDS):
            self._saved = time.monotonic()
            async with self._saving:
                await in_thread(self.files.catch_up)
                await self._save()

    async def _save(self) -> None:
        data = {"batch": self.batch_id, "read": self.files.contents, "written": sorted(self.files.written.copy())}
        await records.save(self.store, "version", self.key, data)
