"""Finding a run in its store or in its parent's journal, or starting its record."""

import time
from collections.abc import Mapping

from crewrt.definitions.options import Budget
from crewrt.errors import InputError
from crewrt.hooks import process_hooks
from crewrt.journal import places
from crewrt.journal.entries import Entry, Kickoff, State
from crewrt.journal.places import ChildPlace, Place
from crewrt.journal.writer import Journal, Writer
from crewrt.run.budget import start_meter
from crewrt.run.children import place_again, place_child
from crewrt.run.late import open_past_stragglers
from crewrt.run.options import check_name
from crewrt.run.redacting import has_redactions
from crewrt.run.run import Run, UserCall
from crewrt.store import RunRecord, open_store

First = Mapping[Place[Entry], Entry]


def settle_in(run: Run, name: str) -> None:
    """Give the run its name, store and scope: its own, or else those of the run around it."""
    run.name = name
    store, run.scope = run.options.get("store"), run.options.get("memory_scope")
    check_name("run_id", run.own_id)
    if run.scope is not None:
        check_name("memory_scope", run.scope)
    elif run.outer:
        run.scope = run.outer.scope
    if run.caller:
        run.hooks = [
            *(hook for each in run.caller.run.lineage() for hook in each.source.hooks_for_children),
            *run.hooks,
        ]
    run.store = run.outer.store if run.outer and not store else open_store(store)


async def open_journal(run: Run, first: First, arguments: str = "", definition: str = "") -> None:
    """Give the run its journal: the one that it has if it is `resumed`, else a new one with the entries `first`.

    `arguments` and `definition` are digests that tell a child from others of its name.
    """
    is_named = run.options.get("run_id") is not None
    if call := run.caller:
        parent = call.run
        if run.must_exist and run.own_id == parent.id:
            place = place_again(run, call)
        else:
            # In the parent's journal, it would escape its own store, or the erasing of its own scope.
            separate = is_named or run.isolated or run.store is not parent.store or run.scope != parent.scope
            place = await place_child(run, call, run.own_id if is_named else arguments, definition, separate=separate)
        link = parent.journal.tree[place]
        run.own_id = link.id
        call.stops.pop(link.id, None)
        for stop in call.stops.values():
            raise stop
        if run.caller and not link.separate:
            return _open_beneath(run, call, place, first)
        if run.caller and not run.isolated:
            await parent.flush()
        await _open_alone(run, first, may_exist=True)
        run.link = place
    else:
        await _open_alone(run, first, may_exist=is_named)


def new_writer(run: Run) -> Writer:
    now = time.time()
    return Writer(run.store, RunRecord(run.own_id, run.name, run.scope, "running", now, now))


async def _open_alone(run: Run, first: First, may_exist: bool) -> None:
    run.journal = journal = Journal(run.writer or new_writer(run))
    if may_exist:
        run.resumed = await open_past_stragglers(journal, None if run.must_exist else first)
        run.finished = journal.writer.record.status == "completed"
    else:
        journal.put_all(first)


def _open_beneath(run: Run, call: UserCall, place: ChildPlace, first: First) -> None:
    link = call.run.journal.tree[place]
    run.journal, run.link = call.run.journal.child(ChildPlace(link.home or place)), place
    run.resumed, run.finished = places.RUN in run.journal.tree, link.state is State.DONE
    if not run.resumed:
        run.journal.put_all(first)


def enter_scope(run: Run, found: RunRecord, *, is_named: bool) -> None:
    """Take up a stored run's scope. With no scope of its own, a caller must have pointed at that very run."""
    if found.scope is None and run.options.get("memory_scope") is None:
        run.scope = None  # it holds nothing of the scope around it, and must be given none
    elif run.scope is None and is_named:
        run.scope = found.scope
    check_scope(found, run.scope)


def check_scope(found: RunRecord, scope: str | None) -> None:
    """No scope is a scope of its own, not a wildcard."""
    if scope == found.scope:
        return
    if scope is None:
        raise InputError(f"Run {found.id!r} belongs to a memory_scope. Pass that scope, or use another run_id.")
    raise InputError(f"Run {found.id!r} belongs to another memory_scope than {scope!r}. Use another run_id.")


async def take_up(run: Run) -> None:
    """Record this kickoff of a run that has been opened, and count what the earlier ones used."""
    if not run.finished:
        was_running = run.resumed and not run.is_shared and run.journal.writer.record.status == "running"
        kickoff = Kickoff(start=time.time())
        if process_hooks or run.hooks:
            kickoff.hooks = sorted({hook.point.value for hook in (*process_hooks, *run.hooks)})
        run.kickoff = record_kickoff(run.journal, kickoff, was_running=was_running)
    if run.resumed:
        if not run.is_shared:
            enter_scope(run, run.journal.writer.record, is_named=run.must_exist)
        run.journal.writer.needs_scrub |= has_redactions(run)
        run.charges[:] = [charge for _, charge in run.journal.tree.charges()]
    run.meters = run.outer.meters if run.outer else ()
    if run.batch_meter:
        run.meters = (*run.meters, run.batch_meter)
    if not run.finished and (budget := _settle_budget(run)):
        run.meters = (*run.meters, await start_meter(budget, run.charges))


def _settle_budget(run: Run) -> Budget | None:
    """One that a kickoff is given stays with the run, until a later kickoff is given another."""
    start, given = run.journal.tree[places.RUN], run.options.get("budget")
    if given is None:
        return Budget(**start.budget) if start.budget else run.source.budget
    start.budget = given.model_dump()
    run.journal.put(places.RUN, start)
    return given


def record_kickoff(journal: Journal, kickoff: Kickoff, *, was_running: bool) -> Place[Kickoff]:
    """Add a kickoff to a run's list. If the store said that it `was_running`, its last process died."""
    earlier = journal.tree.kickoffs()
    is_open = bool(earlier) and earlier[-1].status == "running"
    if is_open or was_running:
        if not is_open:  # that process recorded no start
            earlier.append(Kickoff())
        earlier[-1].status, earlier[-1].end = "crashed", journal.writer.record.updated
        journal.put(places.kickoff(len(earlier) - 1), earlier[-1])
    place = places.kickoff(len(earlier))
    journal.put(place, kickoff)
    return place
