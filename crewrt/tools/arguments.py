"""Checking the arguments that a model wrote, with errors that it can act on."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import from_json, to_json

from crewrt.errors import ToolError
from crewrt.tools.spec import parameters

_MAX_PROBLEMS = 8


class ArgumentsError(ToolError, ValueError):
    """A tool was not run, because its arguments do not fit."""

    @classmethod
    def of(cls, problems: Iterable[str], schema: type[BaseModel]) -> "ArgumentsError":
        """An error that lists the first few `problems`, and what the tool takes."""
        listed = "; ".join([problem[:200] for problem in problems][:_MAX_PROBLEMS])
        takes = ", ".join(parameters(schema)["properties"]) or "no named arguments"
        return cls(f"Invalid arguments: {listed}. This tool takes: {takes}.")


def validate(schema: type[BaseModel], arguments: Any) -> BaseModel:
    """`arguments` as an instance of `schema`."""
    if arguments is None:
        arguments = {}
    if not isinstance(arguments, dict):
        raise ArgumentsError.of(["they must be one valid JSON object"], schema)
    # Dropping an unknown argument would run the tool on a request that the model did not make.
    known = _known(schema)
    problems = [f"{name}: no such argument" for name in arguments if name not in known] if known is not None else []
    try:
        if schema.model_config.get("strict"):  # only JSON mode lets a strict model read a date or an enum
            valid = schema.model_validate_json(to_json(arguments))
        else:
            valid = schema.model_validate(arguments)
    except ValidationError as error:
        found = error.errors(include_url=False)
        # Models often write null for an optional argument that they mean to leave out.
        nulls = {p["loc"][0] for p in found if p["loc"] and arguments.get(p["loc"][0], ...) is None}
        if nulls:
            return validate(schema, {name: value for name, value in arguments.items() if name not in nulls})
        problems += [f"{'.'.join(map(str, p['loc']))}: {p['msg']}".removeprefix(": ") for p in found]
    if problems:
        raise ArgumentsError.of(problems, schema)
    return valid


@lru_cache(maxsize=1024)
def _known(schema: type[BaseModel]) -> frozenset[str] | None:
    """The names that `schema` takes, or None if it has its own way with others."""
    reshapes = any(found.info.mode != "after" for found in schema.__pydantic_decorators__.model_validators.values())
    if reshapes or "extra" in schema.model_config:
        return None
    names = set(parameters(schema)["properties"])
    if schema.model_config.get("validate_by_name"):
        names.update(schema.model_fields)
    for field in schema.model_fields.values():
        names.update(name for name in getattr(field.validation_alias, "choices", ()) if isinstance(name, str))
    return frozenset(names)


def is_pydantic_1(schema: object) -> bool:
    """Tools that were written for older CrewAI and LangChain have such models."""
    return isinstance(schema, type) and not issubclass(schema, BaseModel) and hasattr(schema, "parse_obj")


@lru_cache(maxsize=1024)
def model_from_pydantic_1(old: Any) -> type[BaseModel]:
    """A model that shows the same schema, and leaves the values to `old` to check."""
    schema = dict(old.schema(ref_template="#/$defs/{model}"))
    if "definitions" in schema:
        schema["$defs"] = schema.pop("definitions")

    def given(cls: Any, arguments: dict[str, Any]) -> Any:
        try:
            return old.parse_obj(RawArguments.given.__func__(cls, arguments)).dict()  # type: ignore[attr-defined]
        except ValueError as error:
            raise ToolError(f"The arguments are not valid: {error}") from None

    return type("Arguments", (model_from_json_schema(schema),), {"given": classmethod(given), "__module__": __name__})


def as_model(schema: Any) -> Any:
    return model_from_pydantic_1(schema) if is_pydantic_1(schema) else schema


def model_from_json_schema(schema: dict[str, Any]) -> type[BaseModel]:
    """A model that shows `schema` and checks the arguments' names. Their values are for the tool's owner to check."""
    return _from_json_schema(to_json(schema))


@lru_cache(maxsize=1024)
def _from_json_schema(text: bytes) -> type[BaseModel]:
    schema = from_json(text)
    closed = "properties" in schema and not any(
        schema.get(key) for key in ("patternProperties", "anyOf", "oneOf", "allOf", "$ref")
    )
    closed = closed and schema.get("additionalProperties", False) is False

    class JsonArguments(RawArguments):
        model_config = ConfigDict() if closed else ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> Any:
            return from_json(text)

    required = schema.get("required") or ()
    fields: dict[str, Any] = {
        f"field_{index}": (Any, Field(... if name in required else None, alias=name))
        for index, name in enumerate(dict.fromkeys([*(schema.get("properties") or ()), *required]))
    }
    return create_model("Arguments", __base__=JsonArguments, **fields)


class RawArguments(BaseModel):
    """Arguments that go to the tool as the model wrote them."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def given(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """`arguments` without the nulls that can only mean "left out"."""
        schema = parameters(cls)

        def left_out(name: str) -> bool:
            about = schema["properties"].get(name)
            kind = about.get("type", "null") if isinstance(about, dict) else "null"
            return "null" not in kind and name not in schema.get("required", ())

        return {name: value for name, value in arguments.items() if value is not None or not left_out(name)}
