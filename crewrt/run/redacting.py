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
from crewrt.run.run import Run

MARKER = "[redacted]"

_WORD = re.compile(r"\w+")
_JOINED_WORDS = re.compile(r"(?<!\w)\w+(?:[@.+-]\w+)+")  # such as an address, or a number in groups
_MOST_FRAGMENTS = 2000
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
    fragments: dict[str, None] = {}
    for is_kept, group in groupby(_WORD.finditer(before), lambda word: word[0].casefold() in words):
        if not is_kept and len(fragments) < _MOST_FRAGMENTS:
            gone = list(group)
            if "".join(word[0] for word in gone).casefold() not in letters:
                fragments[before[gone[0].start() : gone[-1].end()]] = None
    # Each word of an address may well be kept somewhere else.
    for joined in dict.fromkeys(_JOINED_WORDS.findall(before)):
        is_candidate = len(fragments) < _MOST_FRAGMENTS and _is_telling(joined)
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
    """Erase fragments from every entry at or beneath `outer`, but for short ones, which may be any common word."""
    telling = [fragment for fragment in fragments if _is_telling(fragment) and fragment not in kept]
    telling.sort(key=len, reverse=True)
    changes = []
    for located in _beneath(run.journal, outer) if telling else ():
        fields = {name: value for name, value in vars(located[2]).items() if name in _FIELDS and name != spared}
        if (masked := _mask(fields, telling)) != fields:
            if isinstance(entry := located[2], TaskStart):  # else the task would look edited on resume
                masked["original"] = entry.original or digest(entry.outline)
            changes.append((located, masked))
    _apply(run, changes)


def _mask(value: Any, fragments: Sequence[str]) -> Any:
    """A copy of JSON data, with a marker for each of the fragments."""
    if isinstance(value, str):
        for fragment in fragments:
            value = value.replace(fragment, MARKER)
        return value
    if isinstance(value, list):
        return [_mask(item, fragments) for item in value]
    if isinstance(value, dict):
        return {key: _mask(item, fragments) for key, item in value.items()}
    return value


def has_redactions(run: Run) -> bool:
    """Whether a kickoff that died may have left overwritten text in the store's files."""
    return any(vars(entry).get("redacted") for tree in run.journal.tree.walk() for entry in tree.entries.values())


def _is_telling(fragment: str) -> bool:
    return len(fragment) >= 12 or (len(fragment) >= 5 and re.search(r"[\d@]", fragment) is not None)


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
