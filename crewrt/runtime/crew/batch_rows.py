"""Telling which of a batch's rows an earlier try has already had.

Rows are paired from the surest likeness to the loosest, and an earlier run is given to one row at most. So rows
that look alike each keep a run of their own. What is left over is new, unless it is too like a leftover run to tell.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from crewrt.definitions.runnable import Runnable
from crewrt.documents.files import File
from crewrt.errors import InputError
from crewrt.journal.places import digest
from crewrt.runtime.crew.batch_record import EarlierRow, Values, without_addresses
from crewrt.runtime.crew.dates import changed_dates, is_present, undated
from crewrt.runtime.crew.inputs import PlainInputs, shown
from crewrt.text import as_text

Row = Mapping[str, Any]
Key = Callable[[Values], Hashable | None]
"""What two rows must have in common to be paired. None pairs with nothing."""

_PAYLOADS = ("trigger_payload", "crewai_trigger_payload")  # these reach a prompt with no placeholder


@dataclass(slots=True)
class PlannedRow:
    inputs: Row
    values: Values
    name: str
    """The run id of the first row with these very values."""
    old_name: str | None = None
    """That in 0.1.0, where it differs, because the fields that a model hides were recorded."""
    run_id: str = ""
    earlier: EarlierRow | None = None

    @property
    def completed(self) -> bool:
        return self.earlier is not None and self.earlier.completed


def plan_rows(
    crew: Runnable,
    batch_id: str,
    rows: Sequence[Row],
    earlier: Sequence[EarlierRow] = (),
    *,
    scope: str | None = None,
    defaults: Collection[str] = (),
    restart: str = "use a new batch_id",
) -> list[PlannedRow]:
    """Give each row its run. This blocks, and raises InputError if it cannot tell whether a row is new.

    Args:
        defaults: Inputs that the project gives every row, which say nothing about which row it is.
        restart: How the user starts another batch.
    """
    planned = [_planned(batch_id, scope, row, index) for index, row in enumerate(rows)]
    if earlier:
        pairing = _Pairing(crew, planned, earlier, defaults, restart)
        pairing.pair_by_id(partial(_name, batch_id, scope))
        pairing.pair_by_values()
        pairing.refuse_lookalikes()
        pairing.keep_defaults()
    taken = {row.run_id for row in earlier}
    numbered: dict[str, Iterator[str]] = {}
    for row in planned:
        if row.earlier:
            row.run_id = row.earlier.run_id
        else:
            ids = numbered.setdefault(row.name, _numbered(row.name))
            row.run_id = next(run_id for run_id in ids if run_id not in taken)
    return planned


def _planned(batch_id: str, scope: str | None, row: Row, index: int) -> PlannedRow:
    plain = PlainInputs(row, f"Row {index}")
    data, objects, files = plain.data or {}, plain.objects(), plain.contents()
    texts = {
        as_text(name): as_text(name if isinstance(value, File) else shown(value)) for name, value in (row or {}).items()
    }
    values = Values(data, without_addresses(texts), objects, files)
    planned = PlannedRow(row, values, _name(batch_id, scope, values))
    if plain.hides_fields:
        whole = PlainInputs(row, whole=True)
        planned.old_name = _name(batch_id, None, values._replace(data=whole.data or {}, objects=whole.objects()))
    return planned


def _name(batch_id: str, scope: str | None, values: Values) -> str:
    parts: list[object] = [sorted(values.data.items()), values.objects, values.files]
    if scope is not None:
        parts.append(scope)
    return f"{batch_id}-{digest(*parts)}"


def _numbered(name: str) -> Iterator[str]:
    yield name
    for number in count(2):
        yield f"{name}-{number}"


class _Pairing:
    def __init__(
        self,
        crew: Runnable,
        rows: list[PlannedRow],
        earlier: Sequence[EarlierRow],
        defaults: Collection[str],
        restart: str,
    ) -> None:
        self.rows, self.defaults, self.restart = rows, defaults, restart
        self.free = {row.run_id: row for row in earlier}
        self.is_open = crew.sees_inputs
        self.placeholders = crew.fetch_inputs()
        self.used = self.placeholders.union(_PAYLOADS).difference(defaults)

    def pair_by_id(self, name_of: Callable[[Values], str]) -> None:
        """An id stands for a row's values as they were given, even where a hook has had their record erased."""
        self._pair_by_name((row, row.name) for row in self.rows)
        self._pair_by_name((row, row.old_name) for row in self._unpaired() if row.old_name)
        recorded = (row.values.data for row in self.free.values())
        earlier_defaults = [{name: data[name] for name in self.defaults if name in data} for data in recorded]
        for defaults in {repr(each): each for each in earlier_defaults if each}.values():
            self._pair_by_name(
                (row, name_of(row.values._replace(data={**row.values.data, **defaults}))) for row in self._unpaired()
            )

    def pair_by_values(self) -> None:
        self.free = {run_id: row for run_id, row in self.free.items() if row.begun}
        self._pair_by(self._everything)
        if self.is_open:  # the user's code may read any of it
            return
        # Where prompts are equal, the other columns that have stayed the same still say which row is which.
        then = {cell for row in self.free.values() for cell in self._cells(row.values).items()}
        steady = {name for row in self._unpaired() for name, _ in then.intersection(self._cells(row.values).items())}

        def prompt_and_steady(values: Values) -> Hashable | None:
            cells = frozenset(cell for cell in self._cells(values).items() if cell[0] in steady)
            return (self._prompt(values), cells) if cells else None

        for key in (prompt_and_steady, self._prompt):
            self._pair_by(key)
            self._pair_by(key, as_sent=True)

    def refuse_lookalikes(self) -> None:
        """A new row that has taken the place of nearly the same one would repeat that one's work."""
        changes: Counter[tuple[str, str]] = Counter()
        for row, old in self._pairs(self._undated):
            for name, text in self._read(row.values).items():
                was = self._read(old.values)[name]
                for change in changed_dates(was, text):
                    changes[change] += 1
                    if changes[change] > 1 or is_present(change[0], old.created):
                        raise self._unsure(old, f"the date or time in {name!r} ({change[0]} then, {change[1]} now)")
        if self.is_open:
            for key in (self._printed, self._whole_prompt):
                for row, old in self._pairs(key):
                    cells = self._cells(row.values).items() ^ self._cells(old.values).items()
                    names = ", ".join(sorted({repr(name) for (name, _), _ in cells}))
                    raise self._unsure(old, f"{names}, which a before_kickoff callback or an input hook may read")

    def keep_defaults(self) -> None:
        """A row keeps the day on which it began. Any other change of a default is a change of its prompts."""
        for row in self.rows:
            if not (row.earlier and row.earlier.begun):
                continue
            old = row.earlier.values.data
            for name in self.defaults:
                if name not in old or not (self.is_open or name in self.placeholders):
                    continue
                was, now = str(old[name]), str(row.values.data[name])
                if was == now:
                    continue
                is_clock = all(is_present(dated, row.earlier.created) for dated, _ in changed_dates(was, now))
                if not (is_clock and undated(was) == undated(now)):
                    raise InputError(
                        f"The default input {name!r} has changed since this batch began, from {was!r:.80} to "
                        f"{now!r:.80}. To finish the batch, give it the earlier value. "
                        f"To do every row again, {self.restart}."
                    )
                row.inputs = {**row.inputs, name: old[name]}

    def _unsure(self, old: EarlierRow, difference: str) -> InputError:
        return InputError(
            f"A row differs from the earlier run {old.run_id!r} only in {difference}. It may be the same row, and "
            "running it would repeat that work. To finish the batch, give its rows the values that they had. "
            f"If the row is new, list the earlier one too, or {self.restart}."
        )

    def _unpaired(self) -> list[PlannedRow]:
        return [row for row in self.rows if row.earlier is None]

    def _pair_by_name(self, named: Iterable[tuple[PlannedRow, str]]) -> None:
        numbered: dict[str, Iterator[str]] = {}
        for row, name in named:
            run_id = next(numbered.setdefault(name, _numbered(name)))
            row.earlier = self.free.pop(run_id, None)

    def _pair_by(self, key: Key, *, as_sent: bool = False) -> None:
        for row, old in self._pairs(key, as_sent=as_sent):
            row.earlier = self.free.pop(old.run_id)

    def _pairs(self, key: Key, *, as_sent: bool = False) -> list[tuple[PlannedRow, EarlierRow]]:
        """Unpaired rows, each with a free run of the same key. `as_sent` is for runs that a worker read from JSON."""
        waiting: dict[Hashable, deque[EarlierRow]] = defaultdict(deque)
        for old in self.free.values():
            if (found := key(old.values)) is not None:
                waiting[found].append(old)
        pairs = []
        for row in self._unpaired() if waiting else ():
            values = row.values
            if as_sent:
                values = values._replace(texts={name: str(value) for name, value in values.data.items()})
            if alike := waiting.get(key(values)):
                pairs.append((row, alike.popleft()))
        return pairs

    def _cells(self, values: Values) -> dict[tuple[str, str], str]:
        """Each input's data, and apart from that the state of its objects."""
        cells = {(name, "data"): repr(value) for name, value in values.data.items()}
        for name, fingerprint in values.objects:
            cells[name, "objects"] = cells.get((name, "objects"), "") + fingerprint
        return {cell: text for cell, text in cells.items() if cell[0] not in self.defaults}

    def _read(self, values: Values) -> dict[str, str]:
        """The inputs that can affect the run, as text."""
        if self.is_open:
            return {name: str(value) for name, value in values.data.items() if name not in self.defaults}
        return {name: text for name, text in values.texts.items() if name in self.used}

    def _everything(self, values: Values) -> Hashable:
        return _key(self._cells(values).items(), values)

    def _printed(self, values: Values) -> Hashable:
        return _key(self._read(values).items(), values)

    def _prompt(self, values: Values) -> Hashable | None:
        texts = self._read(values)
        return _key(texts.items(), values) if texts or values.files else None

    def _whole_prompt(self, values: Values) -> Hashable | None:
        """The placeholders' values, if the row itself has them all."""
        names = self.placeholders.difference(self.defaults)
        if not (names and names.issubset(values.data)):
            return None
        return _key(((name, str(values.data[name])) for name in names), values)

    def _undated(self, values: Values) -> Hashable:
        return _key(((name, undated(text)) for name, text in self._read(values).items()), values)


def _key(cells: Iterable[Hashable], values: Values) -> Hashable:
    """Files are attached whether or not a prompt names them, so they always count."""
    return frozenset(cells), tuple(map(tuple, values.files))
