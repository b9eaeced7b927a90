"""Erasing from the record what a guardrail, hook or callback took out of a text.

A text is recorded before such code sees it, so that a crash there loses nothing. So it is erased afterwards.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from crewrt.journal import places
from crewrt.journal.entries import Entry, ModelReply, TaskStart, ToolRun
from crewrt.journal.places import Place, digest
from crewrt.journal.writer import Journal
from crewrt.run.masking import Mask, is_telling
from crewrt.run.run import Run

_WORD = re.compile(r"\w+")
_JOINED_WORDS = re.compile(r"(?<!\w)\w+(?:[@.+-]\w+)+")  # such as an address, or a number in groups
_MOST_FRAGMENTS = 2000
_FEW_WORDS = 4
_FIELDS = {"text", "reason", "error", "message", "calls", "provider_state", "arguments", "changes", "data"}
_FIELDS |= {"inputs", "texts", "outline", "filled", "notes", "outside"}  # a child's
_FIELDS |= {"value", "change", "state_changes"}  # a step's
"""Those of any entry that can hold a user's or a model's words."""

Located = tuple[Journal, Place[Entry], Entry]


def removed(before: str, after: str) -> list[str]:
    """The stretches of `before` whose words are gone from `after`. A change of case or punctuation removes nothing."""
    if before in after:
        return []
    kept = _WORD.findall(after.casefold())
    words, letters = set(kept), "".join(kept)
    former_letters = "".join(_WORD.findall(before.casefold()))
    fragments: dict[str, None] = {}
    for is_kept, group in groupby(_WORD.finditer(before), lambda word: word[0].casefold() in words):
        if not is_kept and len(fragments) < _MOST_FRAGMENTS:
            gone = list(group)
            spelt = "".join(word[0] for word in gone).casefold()
            # It may only have been spaced in another way, or else be a part of some longer word that is kept.
            if spelt not in letters or letters.count(spelt) < former_letters.count(spelt):
                fragments[before[gone[0].start() : gone[-1].end()]] = None
                if len(gone) <= _FEW_WORDS:  # such as "PIN 4111", of which a tool may have given only the number
                    fragments.update((word[0], None) for word in gone if word[0].isdigit() and len(word[0]) > 2)
    # Each word of an address may well be kept somewhere else.
    for joined in dict.fromkeys(_JOINED_WORDS.findall(before)):
        is_candidate = len(fragments) < _MOST_FRAGMENTS and is_telling(joined)
        if is_candidate and "".join(_WORD.findall(joined.casefold())) not in letters:
            fragments[joined] = None
    return list(fragments)


def erase_removed(run: Run, place: Place[Entry], before: str, after: str) -> list[str]:
    """For a reply or result that a hook has edited, and that has been put again: erase the rest of its traces.

    A reply's tool calls have yet to be made, and so are spared. Returns the fragments, to erase from those later.
    """
    if fragments := removed(before, after):
        entry = run.journal.tree[place]
        assert isinstance(entry, ModelReply | ToolRun)
        entry.redacted = True
        run.journal.put(place, entry)
        erase(run, place, fragments, kept=after, spared="calls" if isinstance(entry, ModelReply) else "")
    return fragments


def overwrite(run: Run, texts: Iterable[tuple[Place[ModelReply | ToolRun], str]]) -> None:
    """Give replies or results other texts."""
    changes: list[tuple[Located, dict[str, Any]]] = []
    for place, text in texts:
        changes.append(((run.journal, place, run.journal.tree[place]), {"text": text, "redacted": True}))
    _apply(run, changes)


def erase(run: Run, outer: Place[Entry], fragments: Sequence[str], kept: str = "", spared: str = "") -> None:
    """Erase fragments from every entry at or beneath `outer`."""
    mask, changes = Mask(fragments, kept), []
    for located in _beneath(run.journal, outer) if mask else ():
        journal, _, entry = located
        # The task may yet go on, and needs the ordinary words of its own prompt.
        short = not (journal is run.journal and isinstance(entry, TaskStart))
        fields = {name: value for name, value in vars(entry).items() if name in _FIELDS and name != spared}
        masked = {name: mask.field(name, value, short=short) for name, value in fields.items()}
        if masked != fields:
            if isinstance(entry, TaskStart):  # else the task would look edited on resume
                masked["original"] = entry.original or digest(entry.outline)
            changes.append((located, masked))
    _apply(run, changes)


def has_redactions(run: Run) -> bool:
    """Whether a kickoff that died may have left overwritten text in the store's files."""
    return any(vars(entry).get("redacted") for tree in run.journal.tree.walk() for entry in tree.entries.values())


def _beneath(journal: Journal, outer: str) -> Iterator[Located]:
    """With the messages that those replies were sent, and the questions about those steps."""
    tree = journal.tree
    for place, entry in list(tree.entries.items()):
        if places.is_within(place, outer) or places.is_within(vars(entry).get("about", ""), outer):
            yield journal, Place(place), entry
            for part in (entry.prompt or ()) if isinstance(entry, ModelReply) else ():
                if isinstance(part, str):
                    yield journal, places.message(part), tree[places.message(part)]
    for place in list(tree.children):
        if places.is_within(place, outer):
            for child in journal.child(places.ChildPlace(place)).walk():
                yield from ((child, Place(inner), entry) for inner, entry in child.tree.entries.items())


def _apply(run: Run, changes: Sequence[tuple[Located, dict[str, Any]]]) -> None:
    writer = run.journal.writer
    writer.needs_scrub = True
    former = {vars(entry).get("text") for (_, _, entry), _ in changes}
    for (journal, place, entry), fields in changes:
        vars(entry).update(fields)
        journal.rewrite(place, entry)
    if shared := writer.stop_sharing(former):
        top = [each for each in run.lineage() if each.journal.writer is writer][-1]
        for journal in top.journal.walk():
            for known, entry in journal.tree.entries.items():
                if vars(entry).get("text") in shared:  # it may be stored as a reference to one that has changed
                    journal.rewrite(Place(known), entry)
