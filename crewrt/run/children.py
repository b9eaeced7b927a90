"""Finding a child run's place beneath the step that started it.

A child is known by its name, its arguments, its definition and how many equal children came before it in that
step. So the order in which children start cannot swap their records.
"""

import time
from collections import Counter

from crewrt.errors import CrewChangedError, RunNotFoundError
from crewrt.journal.entries import Child, State, ToolRun
from crewrt.journal.places import ChildPlace, Place, digest
from crewrt.run.attending import catch_up, repeat_error
from crewrt.run.run import Run, UserCall


class Children:
    """The places of one run's children."""

    def __init__(self, run: Run) -> None:
        self.journal = run.journal
        self.by_step: dict[str, list[ChildPlace]] = {}
        self.claimed: set[ChildPlace] = set()
        """Those that a child has taken up in this kickoff."""
        self.unclaimed_names: Counter[tuple[str, str]] = Counter()
        """By step and name, how many of the others have had effects."""
        self._counted: set[str] = set()
        self._leftovers: dict[tuple[str | None, str], dict[ChildPlace, None]] = {}
        tree = run.journal.tree
        for place, link in tree.find(Child):
            self.by_step.setdefault(link.step, []).append(ChildPlace(place))
            if link.has_effect and not link.taken_over:
                self._counted.add(place)
                self.unclaimed_names[link.step, link.name] += 1
        for step in self.by_step:
            entry = tree.get(Place(step))
            failed = isinstance(entry, ToolRun) and (entry.end is None or entry.outcome != "ok")
            self.end_step(step, failed)

    def end_step(self, step: str, failed: bool) -> None:
        """If a step did not get all its work done, its next try goes on with its children, finished or not."""
        links = self.links(step)
        if failed or any(link.state is not State.DONE and not link.outlived for link in links.values()):
            for place in links:
                self.leave(place)

    def links(self, step: str) -> dict[ChildPlace, Child]:
        links = {place: self.journal.tree[place] for place in self.by_step.get(step, ())}
        return {place: link for place, link in links.items() if not link.taken_over}

    def leave(self, place: ChildPlace) -> None:
        """Offer a child to the next equal one in its task, or in its step if that is of no task."""
        self._equals(self.journal.tree[place])[place] = None

    def claim(self, place: ChildPlace) -> None:
        link = self.journal.tree[place]
        self.claimed.add(place)
        self._equals(link).pop(place, None)
        if place in self._counted:
            self._counted.remove(place)
            self.unclaimed_names[link.step, link.name] -= 1

    def add(self, place: ChildPlace, link: Child, instead_of: ChildPlace | None) -> None:
        """Record a new child. It goes on with the one `instead_of`, or else with an equal one that was left."""
        earlier_place = instead_of or next(iter(self._equals(link)), None)
        if earlier_place:
            self.claim(earlier_place)
            earlier = self.journal.tree[earlier_place]
            earlier.taken_over = True
            self.journal.put(earlier_place, earlier)
            link.home, link.id, link.state = earlier.home or earlier_place, earlier.id, earlier.state
            link.separate, link.has_effect = earlier.separate, earlier.has_effect
        self.by_step.setdefault(link.step, []).append(place)
        self.journal.put(place, link)

    def _equals(self, link: Child) -> dict[ChildPlace, None]:
        return self._leftovers.setdefault((link.task or link.step, _key(link)), {})


async def place_child(run: Run, call: UserCall, arguments: str, definition: str, *, separate: bool) -> ChildPlace:
    """The place of `run` beneath `call`, where its `Child` entry now is. `separate` makes it a run of its own."""
    children, tree = call.run.state_of(Children), call.run.journal.tree
    link = Child(name=run.name, id=run.own_id, step=call.place, arguments=arguments, definition=definition, at=0)
    link.at, link.task, link.separate, link.state = time.time(), call.origin.task_id, separate, State.STARTED
    key = _key(link)
    while True:
        place = call.place.child(key, call.count(key))
        if place not in tree:
            is_named = run.options.get("run_id") is not None
            children.add(place, link, None if is_named else await _edited_version(children, call, link))
        elif call.course and place.caught in tree:
            children.claim(place)
            if not tree[place].taken_over:
                children.leave(place)  # for the code's next try, if it makes one
            await repeat_error(call, place)
        if not tree[place].taken_over:
            children.claim(place)
            return place


def place_again(run: Run, call: UserCall) -> ChildPlace:
    """The child that user code means when it resumes, by the id on its error, one that it had started."""
    children = call.run.state_of(Children)
    for place, link in reversed(children.links(call.place).items()):
        if link.name == run.name and place in children.claimed and not link.separate:
            children.claim(place)
            return place
    raise RunNotFoundError(f"Run {call.run.id!r} is the one that this code is a part of, so it cannot be resumed here.")


async def _edited_version(children: Children, call: UserCall, link: Child) -> ChildPlace | None:
    """The recorded child, with effects, that a seemingly new one really is. Raises if its arguments have changed."""

    def unclaimed() -> dict[ChildPlace, Child]:
        links = children.links(call.place).items()
        return {p: old for p, old in links if p not in children.claimed and old.name == link.name and old.has_effect}

    if not children.unclaimed_names[call.place, link.name]:
        return None
    await catch_up(call, lambda: children.unclaimed_names[call.place, link.name])
    candidates = unclaimed()
    for place, old in candidates.items():
        if old.arguments == link.arguments:
            return place
    if candidates and not call.run.has_option("repeat_calls"):
        raise CrewChangedError(
            f"{link.name!r} was started with other inputs, or is another crew of that name, than when this run was "
            f"recorded ({call.run.call_id(call.place)}). It had already acted, and starting afresh could repeat that. "
            "Give it the same inputs as then, or pass repeat_calls=True to start it afresh."
        )
    return None


def _key(link: Child) -> str:
    return digest(link.name, link.arguments, link.definition)
