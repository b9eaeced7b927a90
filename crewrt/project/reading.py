"""Reading a YAML or JSONC file into plain data, within limits."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from crewrt.project.mistakes import PlacedError

MAX_BYTES = 5_000_000
"""Of a file, and of its text with every alias written out."""
MAX_VALUES = 200_000
MAX_DEPTH = 50

TEXT_KEYS = ("name", "role", "goal", "backstory", "description", "expected_output")

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_BRACKET = re.compile(rf"{_STRING}|([\[{{])|([\]}}])", re.DOTALL)
# Numbers and truth values that are written back just as they were typed, unlike 1.10, 007, 12:30 and NO.
_UNAMBIGUOUS = re.compile(r"true|false|null|0|-?[1-9]\d{0,17}|-?(?:0|[1-9]\d{0,7})\.\d{0,3}[1-9]|")
# The usual causes of a syntax error, which the parsers' own messages do not name.
_SLIPS = (
    (rb"^```", "Remove the ``` lines around it."),
    (rb"(?:^ *|:)\xc2\xa0", "It has non-breaking spaces, as text from a web page does. Type plain ones."),
    (rb"^ *\t", "Indent with spaces, not tabs."),
    (rb"", "Check the indentation, and put quotes around text that starts with { or [ or has a colon in it."),
)


def read_file(path: Path, *, repeats_allowed: bool = True) -> Any:
    """The file's content. CrewAI's formats let a repeated key replace the first, which here at least warns."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PlacedError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise _too_big(path)
    repeats: list[str] = []
    content = (_jsonc if path.suffix.lower() in (".json", ".jsonc") else _yaml)(path, data, repeats)
    if repeats and not repeats_allowed:
        raise PlacedError(f"{path}: the key {repeats[0]!r} is given twice in one mapping. Rename or remove one.")
    for key in repeats:
        warnings.warn(f"{path}: the key {key!r} is given twice in one mapping, and the last is used.", stacklevel=2)
    return content


def _too_big(path: Path) -> PlacedError:
    return PlacedError(
        f"{path} is too large for a crew file. With any aliases written out, the limits are {MAX_BYTES:,} bytes, "
        f"{MAX_VALUES:,} values and {MAX_DEPTH} levels of nesting. Give long text as an input or as knowledge."
    )


def _slip(data: bytes, slips: Iterable[tuple[bytes, str]]) -> str:
    return next((f" {advice}" for sign, advice in slips if re.search(sign, data, re.MULTILINE)), "")


def _repeated(keys: Iterable[str]) -> list[str]:
    return [key for key, count in Counter(keys).items() if count > 1 and key != "<<"]


def _jsonc(path: Path, data: bytes, repeats: list[str]) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        repeats.extend(_repeated(key for key, _ in pairs))
        return dict(pairs)

    try:
        text = data.decode("utf-8-sig")
        for extra in (_COMMENT, _LAST_COMMA):  # blanked, not cut, so that errors give the right line and column
            text = extra.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)
        depth = 0
        for count, found in enumerate(_BRACKET.finditer(text)):
            depth += bool(found[1]) - bool(found[2])
            if depth > MAX_DEPTH or count > MAX_VALUES:
                raise _too_big(path)
        return json.loads(text, strict=False, object_pairs_hook=mapping)
    except UnicodeDecodeError as error:
        raise PlacedError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise PlacedError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno}: {error.msg}.{_slip(data, _SLIPS[:2])}"
        ) from None


def _yaml(path: Path, data: bytes, repeats: list[str]) -> Any:
    loader = _Loader(data)
    try:
        _check_size(path, yaml.parse(data, _Loader))
        if (root := loader.get_single_node()) is None:
            return None
        _keep_text(root, repeats, in_inputs=False)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml's own limit, which it meets while reading ahead
            raise _too_big(path) from None
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise PlacedError(f"{path}{line}: not valid YAML: {error.problem}.{_slip(data, _SLIPS)}") from None
    except yaml.reader.ReaderError as error:
        raise PlacedError(f"{path} is not UTF-8 text: {error.reason} (byte {error.position}).") from None
    except PlacedError:
        raise
    except ValueError as error:  # a date or a number that is out of range
        raise PlacedError(f"{path}: a value cannot be read: {error}. Put quotes around it.") from None


def _check_size(path: Path, events: Iterable[yaml.Event]) -> None:
    """Measure the document as it would be with its aliases written out, before anything is built."""
    values = letters = 0
    sizes: dict[str | None, tuple[int, int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    deepest = [0]
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, letters))
            deepest.append(0)
            sizes[event.anchor] = (MAX_VALUES, 0, 0)  # an alias inside its own anchor is endless
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, letters_before = opened.pop()
            sizes[anchor] = (values - values_before, letters - letters_before, depth := deepest.pop() + 1)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            if isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = (1, len(event.value), 0)
            more_values, more_letters, depth = sizes.get(event.anchor, (0, 0, 0))
            values, letters, deepest[-1] = values + more_values, letters + more_letters, max(deepest[-1], depth)
        if values > MAX_VALUES or letters > MAX_BYTES or len(opened) + deepest[-1] > MAX_DEPTH:
            raise _too_big(path)


def _keep_text(node: yaml.Node, repeats: list[str], in_inputs: bool) -> None:
    """Stop YAML from reading keys, prompts and inputs as something other than what was typed."""
    if isinstance(node, yaml.ScalarNode):
        if in_inputs and not _UNAMBIGUOUS.fullmatch(node.value):
            node.tag = _Loader.DEFAULT_SCALAR_TAG
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_text(item, repeats, in_inputs)
    else:
        pairs = [(key, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)]
        repeats += _repeated(key.value for key, _ in pairs)
        for key, value in pairs:
            if key.value != "<<":
                key.tag = _Loader.DEFAULT_SCALAR_TAG
            if key.value in TEXT_KEYS and isinstance(value, yaml.ScalarNode) and not value.tag.endswith(":null"):
                value.tag = _Loader.DEFAULT_SCALAR_TAG
            _keep_text(value, repeats, in_inputs or key.value == "inputs")
