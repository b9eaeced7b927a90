"""Types, defaults and signatures as a user would write them.

All of it comes from the source, not from `repr`, so it is the same on every machine and version of Python.
"""

import re
from enum import Enum

import griffe
from exports import KNOWN_AS, find
from pydantic.fields import FieldInfo

WRAPPERS = {"Annotated", "ClassVar", "Final", "InstanceOf", "NotRequired", "Required", "SkipValidation"}
SHOWN_DECORATORS = {"abstractmethod", "asynccontextmanager", "classmethod", "contextmanager", "staticmethod"}
LINE_WIDTH = 100

Piece = str | griffe.Object
"""Plain text, or one of crewrt's classes."""


def pieces(annotation: griffe.Expr | str, aliases: tuple[str, ...] = ()) -> list[Piece]:
    """A type, with its aliases spelt out and pydantic's wrappers taken off. `aliases` are those being spelt out."""
    if isinstance(annotation, str):
        return [annotation]
    if isinstance(annotation, griffe.ExprSubscript) and str(annotation.left) in WRAPPERS:
        inner = annotation.slice
        return pieces(inner.elements[0] if isinstance(inner, griffe.ExprTuple) else inner, aliases)
    if isinstance(annotation, griffe.ExprName | griffe.ExprAttribute):
        found = find(KNOWN_AS.get(annotation.canonical_path, annotation.canonical_path))
        if found and found.is_class:
            return [found]
        if found and is_type_alias(found) and found.path not in aliases:
            return pieces(found.value, (*aliases, found.path))
        if found and (stand_in := keywords(getattr(found, "value", None))).keys() >= {"bound", "default"}:
            return pieces(stand_in["bound"], aliases)  # a type variable that users need never name
        return [str(annotation).removeprefix("builtins.")]
    return [piece for part in annotation.iterate(flat=False) for piece in pieces(part, aliases)]


def keywords(call: griffe.Expr | str | None) -> dict[str, griffe.Expr | str]:
    """The arguments that a call passes by name."""
    arguments = call.arguments if isinstance(call, griffe.ExprCall) else []
    return {argument.name: argument.value for argument in arguments if isinstance(argument, griffe.ExprKeyword)}


def type_arguments(cls: griffe.Class, owner: griffe.Class) -> dict[str, griffe.Expr | str]:
    """What the type variables of `owner` stand for in its subclass: {"T": CrewOutput}, for `Kickoffs` in `Crew`."""
    variables, given = subscripts(owner, "typing.Generic"), subscripts(cls, owner.path)
    return dict(zip(map(str, variables), given, strict=False))


def subscripts(cls: griffe.Class, base_path: str) -> list[griffe.Expr | str]:
    for base in cls.bases:
        if isinstance(base, griffe.ExprSubscript) and base.canonical_path == base_path:
            return list(base.slice.elements) if isinstance(base.slice, griffe.ExprTuple) else [base.slice]
    return []


def is_type_alias(found: griffe.Object) -> bool:
    shapes = griffe.ExprBinOp | griffe.ExprSubscript | griffe.ExprName
    return found.is_attribute and found.parent.is_module and isinstance(found.value, shapes)


def type_text(annotation: griffe.Expr | str) -> str:
    return "".join(piece if isinstance(piece, str) else piece.name for piece in pieces(annotation))


def classes_in(annotation: griffe.Expr | str | None) -> list[griffe.Class]:
    return [piece for piece in pieces(annotation or "") if not isinstance(piece, str)]


def value_text(value: griffe.Expr | str) -> str:
    """A default, with a named constant replaced by its value."""
    if isinstance(value, griffe.ExprName):
        found = find(value.canonical_path)
        if found and found.is_attribute and isinstance(found.value, str):
            return found.value
    return str(value)


def default_of(attribute: griffe.Attribute, field: FieldInfo | None) -> str | None:
    """A field's default, or None if it has none. `field` is what pydantic knows of it."""
    value = attribute.value
    if field is not None and field.is_required():
        return None
    if (
        field is not None
        and isinstance(field.default, int | float | str | None)
        and not isinstance(field.default, Enum)
    ):
        return repr(field.default)
    if not (isinstance(value, griffe.ExprCall) and str(value.function) in ("Field", "field")):
        return None if value is None else value_text(value)
    given = keywords(value)
    if factory := given.get("default_factory"):
        if isinstance(factory, griffe.ExprLambda):
            return str(factory.body)
        return {"list": "[]", "dict": "{}"}.get(str(factory), f"{factory}()")
    return value_text(given["default"]) if "default" in given else None


def parameters(function: griffe.Function) -> list[griffe.Parameter]:
    """Those that a caller passes."""
    is_bound = function.parent.is_class and "staticmethod" not in function.labels
    return list(function.parameters)[is_bound:]


def signature(function: griffe.Function, name: str, variables: dict[str, griffe.Expr | str]) -> str:
    """`def name(...) -> ...`, or for `__init__`, the call that makes an instance."""
    kinds = griffe.ParameterKind
    parts: list[str] = []
    previous = None
    for parameter in parameters(function):
        if previous is kinds.positional_only and parameter.kind is not previous:
            parts.append("/")
        if parameter.kind is kinds.keyword_only and previous not in (kinds.keyword_only, kinds.var_positional):
            parts.append("*")
        parts.append(parameter_text(parameter))
        previous = parameter.kind
    if previous is kinds.positional_only:
        parts.append("/")

    start, end = f"{name}(", ")"
    if function.name != "__init__":
        start = f"async def {start}" if "async" in function.labels else f"def {start}"
        end += f" -> {type_text(function.returns)}" if function.returns else ""
    for variable, meaning in variables.items():
        end = re.sub(rf"\b{variable}\b", type_text(meaning), end)
    marks = [f"@{used.value}\n" for used in function.decorators if str(used.value) in SHOWN_DECORATORS]
    line = start + ", ".join(parts) + end
    if len(line) > LINE_WIDTH:
        line = start + "\n" + "".join(f"    {part},\n" for part in parts) + end
    return "".join(marks) + line


def parameter_text(parameter: griffe.Parameter) -> str:
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}.get(parameter.kind, "")
    text = stars + parameter.name
    if parameter.annotation:
        text += f": {type_text(parameter.annotation)}"
    if parameter.default and not stars:
        text += f" = {value_text(parameter.default)}"
    return text
