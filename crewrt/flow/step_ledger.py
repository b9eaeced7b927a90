"""What one run's steps have in common: their places, their results, and the records that no call has claimed yet."""

from copy import copy

from crewrt.errors import CrewChangedError, DefinitionError
from crewrt.journal import places
from crewrt.journal.entries import Caught, Child, State, StepRun
from crewrt.journal.places import Place
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results, with_result
from crewrt.run.attending import catch_up
from crewrt.run.run import Run, UserCall


class StepLedger:
    """A step is known by its name, its arguments, and how many equal calls came before it under the same parent."""

    def __init__(self, run: Run) -> None:
        self.run, self.results = run, Results(run.journal.tree)
        self._sources: dict[str, object] = {}
        self._unclaimed: dict[tuple[str, str], dict[str, None]] = {}
        """By parent and name, the places of recorded calls that have had effects, oldest first."""
        for place, entry in _with_effects(run.journal.tree) if run.resumed else ():
            self._unclaimed.setdefault((places.parent_of(place), entry.name), {})[place] = None

    def next_place(self, parent: UserCall, name: str, source: object, key: str) -> Place[StepRun]:
        """`source` is the function's code."""
        if self._sources.setdefault(name, source) is not source:
            raise DefinitionError(f"Two steps of this run are named {name!r}. Give one another, with @step(name=...).")
        place = parent.place.step(key, parent.count(key))
        if self._unclaimed:
            self._unclaimed.get((parent.place, name), {}).pop(place, None)
        return place

    async def stand_in(self, parent: UserCall, place: Place[StepRun], name: str) -> bool:
        """A call that looks new may be a recorded one whose arguments have changed. True if that now stands for it."""
        journal, left = self.run.journal, self._unclaimed.get((parent.place, name))
        if not left or place in journal.tree:
            return False
        if self.run.has_option("repeat_calls"):
            for old in list(left):
                self._supersede(left, Place(old))
        await catch_up(parent, left.__len__)
        if not left:
            return False
        if not self.run.has_option("keep_outputs"):
            raise CrewChangedError(
                f"The step {name!r} is called with other arguments than in the recorded run, where it had already "
                "acted. An argument such as the time or a random id must come from a step. To go on with the "
                "recorded result, pass keep_outputs=True; if this really is another call, pass repeat_calls=True "
                "(--keep-outputs and --repeat-calls on the command line)."
            )
        kept = Place[StepRun](next(iter(left)))
        entry = copy(journal.tree[kept])
        self._supersede(left, kept)
        if entry.state is State.DONE:
            entry.base = entry.change = None
            with_result(entry, self.results.at(kept))
        return journal.put(place, entry).state is State.DONE

    def _supersede(self, left: dict[str, None], place: Place[StepRun]) -> None:
        del left[place]
        entry = self.run.journal.tree[place]
        entry.superseded = True
        self.run.journal.put(place, entry)


def _with_effects(tree: Tree) -> list[tuple[str, StepRun]]:
    """The steps that acted, or beneath which something did. Less those that only handled an error which is retried."""
    steps = {str(place): entry for place, entry in tree.find(StepRun) if entry.role == "step"}
    acted = [place for place, entry in steps.items() if not entry.idempotent and entry.state is not State.WAITING]
    acted += [link.step for _, link in tree.find(Child) if link.has_effect]
    found: dict[str, StepRun] = {}
    for place in acted:
        while place in steps and place not in found:
            found[place] = steps[place]
            place = places.parent_of(place)
    handling: dict[str, list[Caught]] = {}
    for place, caught in tree.find(Caught):
        if caught.state is State.WAITING:
            handling.setdefault(places.parent_of(places.parent_of(place)), []).append(caught)

    def counts(place: str, entry: StepRun) -> bool:
        errors = handling.get(places.parent_of(place), ())
        return not (entry.superseded or any(caught.at <= entry.start <= (caught.until or 0) for caught in errors))

    return sorted((item for item in found.items() if counts(*item)), key=lambda item: item[1].start)
