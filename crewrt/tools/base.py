"""The class that every tool is an instance of."""

import dis
import inspect
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from types import CodeType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

from crewrt.concurrency import call, run_sync
from crewrt.errors import DefinitionError
from crewrt.isolation import current_isolation
from crewrt.messages import ToolSpec
from crewrt.tools.arguments import RawArguments, as_model, validate
from crewrt.tools.signature import SignatureModel, local_names, model_of, wants_objects
from crewrt.tools.spec import make_spec
from crewrt.validation import Definition, Timeout, nearest

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_SAFETY_SWITCHES = ("requires_approval", "idempotent")
_SCALARS = (str, int, float, type(None))


@lru_cache(maxsize=1024)
def _is_placeholder(method: Any) -> bool:
    """Whether `method` only raises NotImplementedError or does nothing.

    Read from its code: calling it to find out could do part of the tool's work twice.
    """
    code = getattr(inspect.unwrap(getattr(method, "__func__", method)), "__code__", None)
    if code is None:
        return False
    steps = _steps(code)
    if "NotImplementedError" in code.co_names:
        return not any(name in ("RETURN_VALUE", "RETURN_CONST") for name, _ in steps)
    return steps in (_steps(_nothing.__code__), _steps((lambda: None).__code__))


def _steps(code: CodeType) -> list[tuple[str, Any]]:
    return [(step.opname, step.argval) for step in dis.get_instructions(code) if step.opname != "NOP"]


async def _nothing() -> None:
    """What doing nothing compiles to, which differs between versions of Python."""


@lru_cache(maxsize=1024)
def method_name(cls: type, *choices: str) -> str | None:
    """The first of `choices` that does real work, in the most derived class that has one."""
    for owner in cls.__mro__:
        for name in choices:
            if name in vars(owner) and owner is not BaseTool and not _is_placeholder(getattr(cls, name)):
                return name
    return None


class _ToolClass(ModelMetaclass):
    """Lets a subclass write `name = "..."` with no annotation, and use types that are local to a function."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **kwargs: Any) -> Any:
        inherited = {key: field for base in bases for key, field in getattr(base, "__pydantic_fields__", {}).items()}
        annotations = namespace.get("__annotations__", {})
        if sys.version_info >= (3, 14):
            import annotationlib

            if annotate := annotationlib.get_annotate_from_class_namespace(namespace):
                annotations = annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
        if bare := [key for key in namespace if key in inherited and key not in annotations]:
            namespace["__annotations__"] = annotations | {key: inherited[key].rebuild_annotation() for key in bare}
        if inherited:
            for key in namespace.keys() - inherited.keys():
                is_option = isinstance(namespace[key], bool) and not key.startswith("_")
                if is_option and (meant := nearest(key, _SAFETY_SWITCHES, 0.7)):
                    raise DefinitionError(f"{name}.{key} would have no effect on the runtime. Did you mean {meant!r}?")
        cls: Any = super().__new__(mcs, name, bases, namespace, **kwargs)
        for key, field in inherited.items():  # a new default does not change what a field is for
            if own := cls.__pydantic_fields__.get(key):
                own.description = own.description or field.description
        # Postponed annotations are read later, when the function that holds their types may have returned.
        names = local_names(cls.__qualname__, cls.__module__)
        if names:
            cls.model_rebuild(raise_errors=False, _types_namespace=names)
            text = str([getattr(namespace.get(key), "__annotations__", "") for key in ("_run", "_arun")])
            cls._local_types = cls._local_types | {key: value for key, value in names.items() if key in text}
        return cls


class BaseTool(Definition, metaclass=_ToolClass):
    """A tool. Subclass it with a `name`, a `description` and `_run` or `async _arun`.

    The arguments are those of `args_schema`, or else of that method.
    """

    # Users' own fields and validators are written for pydantic's default, which checks no assignment.
    model_config = ConfigDict(validate_assignment=False)

    name: str = Field(description="What the tool is called; the model sees it in snake case.")
    description: str = Field(description="What the model is told about the tool's purpose.")
    args_schema: Annotated[type[BaseModel] | None, BeforeValidator(as_model)] = Field(
        default=None, description="A pydantic model of the tool's arguments, made from its signature if not given."
    )
    result_as_answer: bool = Field(default=False, description="Whether the tool's result ends the task, as its answer.")
    max_usage_count: PositiveInt | None = Field(
        default=None, description="The most calls in one run, after which the model is told to go on without the tool."
    )
    cache_function: Callable[..., Any] | None = Field(
        default=None,
        description="With caching on, a function of a call's arguments and result that says whether to reuse it.",
    )
    idempotent: bool = Field(default=False, description="Whether a call that a crash cut off may be made again.")
    requires_approval: bool | Callable[..., Any] = Field(
        default=False,
        description="Whether a person is asked before each call, or a function of a call's arguments that says so.",
    )
    answer_timeout: Timeout = Field(default=None, description="Seconds after which an unanswered call is refused.")

    _ignored = frozenset({"env_vars", "description_updated", "current_usage_count", "result_schema"})
    _unsupported: ClassVar[dict[str, str]] = {"tool_failure_policy": "A tool's failure always goes back to the model."}
    _local_types: ClassVar[dict[str, Any]] = {}

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if self.args_schema is None:
            self.args_schema = self._infer_schema()

    @classmethod
    def _stray(cls, key: str, value: Any, known: dict[str, Any]) -> None:
        asks = "approv" in key.lower() or "confirm" in key.lower()
        if meant := "requires_approval" if asks else nearest(key, (*_SAFETY_SWITCHES, "max_usage_count"), 0.7):
            raise DefinitionError(f"{cls.__name__} has no argument {key!r}. Did you mean {meant!r}?")
        super()._stray(key, value, known)

    @property
    def spec(self) -> ToolSpec:
        """The name, description and JSON schema that go to the model."""
        return make_spec(self.name, self.description, as_model(self.args_schema) or self._infer_schema())

    def parse(self, arguments: Any) -> dict[str, Any]:
        """A model's parsed JSON as keyword arguments for `invoke`. Raises ToolError if it does not fit.

        Args:
            arguments: The arguments of a tool call, decoded from JSON.
        """
        valid = validate(as_model(self.args_schema) or self._infer_schema(), arguments)
        if isinstance(valid, SignatureModel):
            return valid.keywords()
        if isinstance(valid, RawArguments):
            return valid.given(arguments or {})
        keywords = dict(valid)
        for name, value in keywords.items():
            # As in CrewAI, the nested models of an args_schema arrive as dicts, unless the tool asks for them.
            if not isinstance(value, _SCALARS):
                plain = valid.model_dump(include={name}, by_alias=False, warnings=False).get(name, value)
                if plain is not value and plain != value and not wants_objects(self._target(), name):
                    keywords[name] = plain
        return keywords

    async def invoke(self, kwargs: dict[str, Any]) -> Any:
        """Run the tool on arguments from `parse`. A sync tool runs in a worker thread.

        Args:
            kwargs: The checked arguments, by name.
        """
        return await call(self._target(), **kwargs)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the tool yourself. Keyword arguments are checked as a model's are.

        Args:
            *args: Arguments by position. With any of these, nothing is checked.
            **kwargs: Arguments by name.
        """
        result = self._in_force()._target(blocking=True)(*args, **(kwargs if args else self.parse(kwargs)))
        if not inspect.iscoroutine(result):
            return result
        try:
            return run_sync(lambda: result)
        except DefinitionError:
            result.close()  # it may never have started
            raise

    async def arun(self, /, *args: Any, **kwargs: Any) -> Any:
        """As `run`, without blocking the event loop.

        Args:
            *args: Arguments by position. With any of these, nothing is checked.
            **kwargs: Arguments by name.
        """
        tool = self._in_force()
        return await (call(tool._target(), *args, **kwargs) if args else tool.invoke(self.parse(kwargs)))

    if not TYPE_CHECKING:  # hidden, so that type checkers let an override have any signature

        def _run(self, *args, **kwargs):
            """Lets a subclass of an async tool wrap it with `super()._run(...)`."""
            return run_sync(partial(self._arun, *args, **kwargs))

    def _in_force(self) -> "BaseTool":
        """This tool, or in an evaluation its stand-in."""
        isolation = current_isolation()
        return isolation.tools([self])[0] if isolation else self

    def _target(self, blocking: bool = False) -> Callable[..., Any]:
        """What does the tool's work."""
        name = method_name(type(self), *(("_run", "_arun") if blocking else ("_arun", "_run")))
        return getattr(self, name or _fallback(type(self)))  # type: ignore[no-any-return]

    def _infer_schema(self) -> type[BaseModel]:
        return _schema_of(type(self))


def _fallback(cls: type[BaseTool]) -> str:
    """The method of a class that has only placeholders."""
    if hasattr(cls, "_arun"):
        return "_arun"
    if cls._run is BaseTool._run:  # type: ignore[attr-defined]
        raise DefinitionError(f"{cls.__name__} does nothing: give it a _run or an async _arun method.")
    return "_run"


@lru_cache(maxsize=1024)
def _schema_of(cls: type[BaseTool]) -> type[BaseModel]:
    first = method_name(cls, "_arun", "_run") or _fallback(cls)
    schema = model_of(getattr(cls, first), cls.__name__, cls._local_types)
    other = method_name(cls, "_run" if first == "_arun" else "_arun")
    if other and not schema.model_fields and schema.model_config.get("extra"):
        # One method often just hands *args and **kwargs to the other.
        return model_of(getattr(cls, other), cls.__name__, cls._local_types)
    return schema
