"""What a request may give for a flow's input, going by its type."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, FileUrl, ImportString
from typing_extensions import is_typeddict

from crewrt.documents.files import File

Way = Literal["json", "file", "files", "either", "never"]
"""As JSON; as one upload, or several; as JSON or an upload, since it has no type; or not at all."""

_IMPORTS: Any = ImportString
_ON_THE_SERVER = (os.PathLike, FileUrl, _IMPORTS, File)


def way_in(annotation: Any) -> Way:
    """A path or the name of an import would be the server's own, however deep in a model it lies."""
    choices = list(_choices(annotation))
    if any(_is_a(choice, File) for choice in choices):
        return "file"
    for choice in choices:
        if get_origin(choice) in (list, Sequence) and any(way_in(item) == "file" for item in get_args(choice)):
            return "files"
    if any(_is_a(part, _ON_THE_SERVER) for part in _parts(annotation, {})):
        return "never"
    return "either" if Any in choices else "json"


def file_class(annotation: Any) -> type[File]:
    """The one kind of file that an input takes, if it is particular."""
    kinds = {part for part in _parts(annotation, {}) if isinstance(part, type) and issubclass(part, File)}
    return kinds.pop() if len(kinds) == 1 else File


def _is_a(part: Any, kinds: Any) -> bool:
    """Annotated's metadata are instances."""
    return issubclass(part if isinstance(part, type) else type(part), kinds)


def _choices(annotation: Any) -> Iterator[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _choices(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for choice in get_args(annotation):
            yield from _choices(choice)
    elif hasattr(annotation, "__value__") and origin is None:  # an alias
        yield from _choices(annotation.__value__)
    else:
        yield annotation


def _parts(annotation: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if id(annotation) in seen:
        return
    seen[id(annotation)] = annotation
    yield annotation
    inner = [get_origin(annotation), *get_args(annotation)]
    inner += [getattr(annotation, name, None) for name in ("__value__", "__supertype__", "__bound__")]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner += [field.rebuild_annotation() for field in annotation.model_fields.values()]
    elif is_dataclass(annotation) or is_typeddict(annotation) or hasattr(annotation, "_fields"):
        with suppress(NameError, TypeError):  # then pydantic cannot build one either
            inner += get_type_hints(annotation, include_extras=True).values()
    for part in inner:
        yield from _parts(part, seen)
