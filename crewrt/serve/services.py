"""The targets that are served, and finding the run that a request names."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from crewrt.background.handles import OPEN, RunHandle
from crewrt.background.served import StoreSetting
from crewrt.background.stored import StoredRun
from crewrt.background.submitting import Submitter
from crewrt.concurrency import in_thread
from crewrt.errors import DefinitionError, InputError, RunNotFoundError, StoreError
from crewrt.journal.places import digest
from crewrt.journal.reader import Tree, read
from crewrt.project import Loaded
from crewrt.report.masking import Masking
from crewrt.report.names import plain_name
from crewrt.run.options import check_name
from crewrt.runner import Runner
from crewrt.serve.inputs import Inputs
from crewrt.serve.refusals import Refusal, no_such
from crewrt.serve.shapes import Action, User
from crewrt.store import RunRecord, Store, open_store
from crewrt.store.base import AFTER_ALL, NOT_RUNS

STORE_SECONDS = 10


class Service:
    """One crew, flow or agent, with the Runner or Remote that its runs go to."""

    def __init__(self, queue: Submitter[Any], defaults: Mapping[str, Any] | None = None, title: str = "") -> None:
        self.queue, self.served = queue, queue._served
        self.name = self.served.target.identity
        """What its runs are filed under. Users are shown `Services.shown` of it."""
        self.title = self.served.target.name or title or plain_name(self.name)
        self.kind: Literal["crew", "flow", "agent"] = "flow" if self.served.flow else "crew"
        if self.served.agent:
            self.kind, self.title = "agent", title or self.served.agent.role.strip()
        self.inputs = Inputs(self.served, defaults or {})
        self.is_remote = not isinstance(queue, Runner)


def as_service(given: Any, store: StoreSetting, temporal: bool) -> Service:
    if isinstance(given, Service):
        return given
    if isinstance(given, Submitter):
        return Service(given)
    target, defaults = (given.crew, given.inputs) if isinstance(given, Loaded) else (given, None)
    if temporal:
        from crewrt.temporal import Remote

        return Service(Remote(target, store=store), defaults)
    return Service(Runner(target, store=store), defaults)


@dataclass(slots=True)
class Found:
    """A run as it was read. It has a `service` only if that can go on with it."""

    store: Store
    record: RunRecord
    tree: Tree
    service: Service | None

    async def masking(self) -> Masking:
        return await in_thread(Masking.of, self.tree, self.record.status == "completed")

    def handle(self) -> RunHandle[Any]:
        """For following it. Only a Runner's own handle has its live text."""
        if self.service is None:
            return StoredRun(self.record.id, self.store)
        own = self.service.queue.run(self.record.id)
        return StoredRun(self.record.id, self.store, own) if self.service.is_remote else own

    def actions(self, user: User, state: str, *, has_questions: bool) -> list[Action]:
        possible: dict[Action, bool] = {
            "answer": has_questions,
            "cancel": self.record.status in OPEN,
            "resume": state in ("failed", "cancelled", "died") or (state == "paused" and not has_questions),
        }
        return [action for action, is_so in possible.items() if is_so and self.service and action in user.may]


class Services:
    def __init__(self, services: Sequence[Service], others: Sequence[Store]) -> None:
        self.by_name: dict[str, Service] = {}
        for service in services:
            if self.by_name.setdefault(service.name, service) is not service:
                raise DefinitionError(f"Two targets are called {service.name!r}. Give each a name of its own.")
        stores = [*(service.queue.store for service in services), *others] or [open_store()]
        self.stores = list({id(each): each for each in stores}.values())

    def choose(self, name: str | None) -> Service:
        services = list(self.by_name.values())
        if not services:
            raise Refusal(403, None, "This server only reads the store. To start runs, serve a crew, flow or agent.")
        if name is None:
            if len(services) > 1:
                raise Refusal(422, "target", f"Say which target to run: {', '.join(self._labels())}.")
            return services[0]
        if service := self.named(name):
            return service
        raise Refusal(422, "target", no_such("target", name, self._labels()))

    def _labels(self) -> list[str]:
        """What to call each target. One that was given no name is filed under a digest or a path."""
        services = self.by_name.values()
        return [each.title if self.named(each.title) is each else self.shown(each.name) for each in services]

    def shown(self, name: str) -> str:
        """A name without its folder, and with a digest if a served target would have the same."""
        plain = plain_name(name)
        if plain != name and any(other != name and plain_name(other) == plain for other in self.by_name):
            return f"{plain}-{digest(name, size=4)}"
        return plain

    def target_of(self, record: RunRecord, user: User) -> str:
        """Whoever sees every run gets the full name of a target that is not served, and can filter by it."""
        if user.memory_scope is None and record.crew not in self.by_name:
            return record.crew
        return self.shown(record.crew)

    def named(self, name: str) -> Service | None:
        for service in self.by_name.values():
            if name in (service.name, self.shown(service.name)):
                return service
        titled = [service for service in self.by_name.values() if service.title == name]
        return titled[0] if len(titled) == 1 else None

    async def locate(self, run_id: str) -> tuple[Store, RunRecord] | None:
        try:
            check_name("run_id", run_id)
        except InputError:
            return None
        for store in self.stores:
            try:
                with suppress(RunNotFoundError):
                    async with asyncio.timeout(STORE_SECONDS):
                        return store, (await store.read_after(run_id, AFTER_ALL))[0]
            except TimeoutError:
                raise StoreError(f"The store {store.location} has not answered in {STORE_SECONDS} s.") from None
        return None

    async def check_stores(self) -> None:
        """Raises if one is down. A store waits out an outage, which suits a run, but would pile up requests."""
        await self.locate("-")

    async def visible(self, run_id: str, user: User) -> tuple[Store, RunRecord]:
        """Another user's run is refused in the same words as one that does not exist."""
        if located := await self.locate(run_id):
            record = located[1]
            if record.crew not in NOT_RUNS and user.memory_scope in (None, record.scope):
                return located
        raise Refusal(404, "run_id", f"There is no run {run_id!r:.220}.")

    async def find(self, run_id: str, user: User) -> Found:
        return await self.read((await self.visible(run_id, user))[0], run_id)

    async def read(self, store: Store, run_id: str) -> Found:
        record, stored = await store.read(run_id)
        tree = await in_thread(read, stored)
        # One whose name is the run's comes first. An unnamed crew also knows runs from before its roles were edited.
        for service in sorted(self.by_name.values(), key=lambda service: service.name != record.crew):
            if service.queue.store is store and service.served.owns(record, tree):
                return Found(store, record, tree, service)
        return Found(store, record, tree, None)
