"""Saying briefly how a request differs from the recorded one that is most like it."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from crewrt.testing.matching import Asked, Matcher
from crewrt.testing.tape import Call, Prompt, Said, Setup
from crewrt.text import printable

_MOST_LINES = 20
_WIDTH = 160
_LEAD = 40
_MOST_COMPARED = 2000


def difference(asked: Asked, calls: Sequence[Call], matcher: Matcher) -> str:
    readable = [call for call in calls if not call.digest]
    if not readable:
        start = [f"+ {line[:_WIDTH]}" for said in asked.prompt.messages() for line in _message_lines(said)]
        return _shortened(["It has no request to compare this one with:", *start])
    nearest = _nearest(asked, readable, matcher)
    recorded, now = nearest.prompt.messages(), asked.prompt.messages()
    for index, (old, new) in enumerate(zip(recorded, now, strict=False)):
        if matcher.gaps.is_same(old, new):
            now[index] = old
    changes = _diff(_lines(nearest.setup, recorded), _lines(matcher.as_recorded(nearest, asked), now))
    return _shortened(["The nearest recorded request (-), and this one (+):", *changes])


def text_difference(embedder: str, text: str, recorded: Sequence[tuple[str, str]]) -> str:
    """The same for a text that is to be embedded."""
    words = set(text.split())
    name, nearest = max(recorded, key=lambda known: _overlap(words, set(known[1].split())), default=("none", ""))
    changes = _diff([f"embedder: {name}", *nearest.split("\n")], [f"embedder: {embedder}", *text.split("\n")])
    return _shortened(["The nearest recorded text (-), and this one (+):", *changes])


def _overlap(words: set[str], others: set[str]) -> float:
    return len(words & others) / (len(words | others) or 1)


def _nearest(asked: Asked, calls: Sequence[Call], matcher: Matcher) -> Call:
    """Of those with as many messages, or nearly, the one that shares the most words."""
    closest = min(abs(call.prompt.length - asked.prompt.length) for call in calls)
    words = _words(asked.prompt)

    def likeness(call: Call) -> tuple[bool, bool, float, bool]:
        shared = _overlap(words, _words(call.prompt))
        is_unplayed = call not in matcher.played
        return call.prompt is asked.prompt, is_unplayed and shared > 0.5, shared, call.setup == asked.setup

    return max((call for call in calls if abs(call.prompt.length - asked.prompt.length) <= closest + 1), key=likeness)


def _words(prompt: Prompt) -> set[str]:
    return {word for said in prompt.messages() for word in said.text.split()}


def _lines(setup: Setup, messages: list[Said]) -> list[str]:
    lines = [f"model: {setup.model}"]
    lines += [f"{name}: {json.dumps(value)}" for name, value in sorted((setup.settings or {}).items())]
    for tool in setup.tools or ():
        lines += [f"tool {tool['name']}: {line}" for line in tool["description"].split("\n")]
        lines += _json_lines(f"tool {tool['name']} parameters", tool["parameters"])
    lines += _json_lines("schema", setup.schema) if setup.schema else ()
    return lines + [line for said in messages for line in _message_lines(said)]


def _json_lines(path: str, data: object) -> Iterator[str]:
    if isinstance(data, dict) and data:
        for key in sorted(data):
            yield from _json_lines(f"{path}.{key}", data[key])
    else:
        yield f"{path}: {json.dumps(data, ensure_ascii=False)}"


def _message_lines(said: Said) -> list[str]:
    lines = [f"[{said.role} {said.name}]" if said.name else f"[{said.role}]", *said.text.split("\n")]
    lines += [f"calls {name}({arguments})" for name, arguments in said.calls]
    return lines + [f"file: {file}" for file in said.files]


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    # SequenceMatcher is quadratic, and only the first few changes are shown.
    start = max(_shared(old, new) - 1, 0)
    old, new = old[start : start + _MOST_COMPARED], new[start : start + _MOST_COMPARED]
    for number, group in enumerate(SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1)):
        if number:
            yield "  ..."
        for kind, old_start, old_end, new_start, new_end in group:
            gone, come = old[old_start:old_end], new[new_start:new_end]
            if kind == "equal":
                yield from (f"  {_excerpt(line, 0)}" for line in gone)
                continue
            pairs = [_shared(*pair) for pair in zip(gone, come, strict=False)]
            for sign, lines in (("-", gone), ("+", come)):
                for index, line in enumerate(lines[: _MOST_LINES // 3]):
                    yield f"{sign} {_excerpt(line, pairs[index] if index < len(pairs) else 0)}"
                if len(lines) > _MOST_LINES // 3:
                    yield f"{sign} ... and {len(lines) - _MOST_LINES // 3:,} more"


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """The length of their common start."""
    differing = (index for index, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))


def _excerpt(line: str, change: int) -> str:
    """The part of a long line around its first change. Odd spaces, and any at its end, are made visible."""
    if len(line) > _WIDTH and change > _LEAD:
        line = "..." + line[change - _LEAD :]
    if len(line) > _WIDTH:
        return line[:_WIDTH] + "..."
    return repr(line) if line != line.rstrip() or not line.isprintable() else line


def _shortened(lines: list[str]) -> str:
    if len(lines) > _MOST_LINES:
        lines = [*lines[:_MOST_LINES], "  ..."]
    return printable("\n".join(lines))
