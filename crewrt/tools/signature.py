"""Reading a callable's parameters as a pydantic model."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import lru_cache, partial
from inspect import Parameter
from types import FrameType, SimpleNamespace
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from crewrt.errors import DefinitionError

_OWN_DEFAULT: Any = object()
"""Stands for a default that is neither shown to the model nor copied: the function supplies it."""

# Name, type, default, and the default's type, without which 1 and True would share a cache entry.
_Argument = tuple[str, Any, Any, type]


class SignatureModel(BaseModel):
    """Arguments that were read from a signature, so the function wants exactly these types."""

    model_config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, defer_build=True)

    def keywords(self) -> dict[str, Any]:
        """The values, under the function's own names for them."""
        fields = self.__pydantic_fields__
        return {
            (fields[name].serialization_alias or name) if name in fields else name: value
            for name, value in self
            if value is not _OWN_DEFAULT
        }


def innermost(function: Any) -> Any:
    """The function under any partials and decorators."""
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    return function


def bound_names(function: Any) -> frozenset[str]:
    """The arguments that a partial fixes. They are the user's, so the model neither sees nor sets them."""
    return frozenset(function.keywords) | bound_names(function.func) if isinstance(function, partial) else frozenset()


def local_names(qualname: str, module: str) -> dict[str, Any]:
    """The variables of the running functions that enclose `qualname`, which its annotations may mention."""
    names: dict[str, Any] = {}
    frame: FrameType | None = sys._getframe(1) if "." in qualname else None
    while frame:
        if qualname.startswith(f"{frame.f_code.co_qualname}.") and frame.f_globals.get("__name__") == module:
            names = {**frame.f_locals, **names}
        frame = frame.f_back
    return names


def resolve(annotation: Any, function: Any, names: dict[str, Any] | None = None) -> Any:
    """The type that one of `function`'s annotations means. Raises NameError if it is out of reach."""
    if annotation is Parameter.empty:
        return Any
    if type(annotation) is type:
        return annotation
    holder = SimpleNamespace(__annotations__={"it": annotation})
    function = innermost(function)
    function = function if inspect.isroutine(function) else innermost(type(function).__call__)
    scope = getattr(function, "__globals__", {})
    names = {**local_names(function.__qualname__, scope.get("__name__", "")), **(names or {})}
    if closure := getattr(function, "__closure__", None):
        for name, cell in zip(function.__code__.co_freevars, closure, strict=True):
            if name in str(annotation) and name not in names:
                names[name] = cell.cell_contents
    return get_type_hints(holder, scope, names, include_extras=True)["it"]


def model_of(function: Callable[..., Any], tool: str, names: dict[str, Any] | None = None) -> type[BaseModel]:
    """The model of `function`'s arguments. Functions of one shape, such as closures made per request, share it."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        raise DefinitionError(f"Tool {tool!r} has no signature to read. Give it an args_schema.") from None
    hidden = bound_names(function) | {"self"}
    arguments: list[_Argument] = []
    for name, parameter in parameters.items():
        if name in hidden or parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        try:
            kind = resolve(parameter.annotation, function, names)
        except (NameError, SyntaxError, AttributeError, TypeError, ValueError) as error:
            raise DefinitionError(
                f"Tool {tool!r}: the type of {name!r} cannot be found ({error}). "
                "Define or import it before the tool, outside `if TYPE_CHECKING`, or give the tool an args_schema."
            ) from None
        default = parameter.default
        if default is Parameter.empty:
            default = ...
        elif not isinstance(default, str | int | float | FieldInfo | None):
            default = _OWN_DEFAULT
        arguments.append((name, kind, default, type(default)))
    open_ended = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values())
    try:
        return _model(tuple(arguments), open_ended)
    except TypeError:  # an annotation that cannot be hashed
        return _model.__wrapped__(tuple(arguments), open_ended)


@lru_cache(maxsize=1024)
def _model(arguments: tuple[_Argument, ...], open_ended: bool) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, kind, default, _ in arguments:
        if default is _OWN_DEFAULT:
            default = Field(default_factory=lambda: _OWN_DEFAULT)
        field = f"field_{name}" if name.startswith(("_", "model_")) or hasattr(SignatureModel, name) else name
        alias = Field(serialization_alias=name) if field == name else Field(alias=name)
        fields[field] = (Annotated[kind, alias], default)
    options = {"extra": "allow"} if open_ended else {}
    return create_model("Arguments", __base__=SignatureModel, __cls_kwargs__=options, **fields)


def wants_objects(function: Callable[..., Any], name: str) -> bool:
    """Whether `function` annotates the parameter `name` with a model or dataclass, at any depth."""

    def mentions(kind: Any) -> bool:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        return is_model or is_dataclass(kind) or any(map(mentions, get_args(kind)))

    try:
        return mentions(resolve(inspect.signature(function).parameters[name].annotation, function))
    except NameError:  # only a class of the user's own can be out of reach
        return True
    except (KeyError, ValueError):
        return False
