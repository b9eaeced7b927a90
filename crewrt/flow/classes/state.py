"""A flow's state: a dict or a pydantic model, with an id. Either tells of each access by a method that has company."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError, create_model

from crewrt.errors import DefinitionError, InputError
from crewrt.flow.annotations import explain

on_access: ContextVar[Callable[[object, object], None] | None] = ContextVar("on_access", default=None)
"""Given the state or the flow's `__dict__`, and the key, before that is read or written."""


def _new_id() -> str:
    return str(uuid4())


class FlowState(BaseModel):
    """A base for a flow's state. Any other model is given an `id` too."""

    id: str = Field(default_factory=_new_id, description="What `persist` saves the state under.")


def _telling(name: str) -> Any:
    plain = getattr(dict, name)

    def method(self: "StateDict", key: Any, *rest: Any) -> Any:
        if tell := on_access.get():
            tell(self, key)
        return plain(self, key, *rest)

    return method


class StateDict(dict[Any, Any]):
    __getitem__, __setitem__, __delitem__ = map(_telling, ("__getitem__", "__setitem__", "__delitem__"))
    get, pop, setdefault = map(_telling, ("get", "pop", "setdefault"))

    def update(self, *other: Any, **values: Any) -> None:
        for key, value in dict(*other, **values).items():
            self[key] = value


class _TellingModel:
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if name[0] != "_" and (tell := on_access.get()):
            tell(self, name)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if tell := on_access.get():
            tell(self, name)
        super().__setattr__(name, value)


class TellingAttributes:
    """A base for flows. Type checkers are not shown its methods, which would have them allow any attribute."""

    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            if (tell := on_access.get()) and name in (attributes := super().__getattribute__("__dict__")):
                tell(attributes, name)
            return super().__getattribute__(name)

        def __setattr__(self, name, value):
            if tell := on_access.get():
                tell(vars(self), name)
            super().__setattr__(name, value)


State = StateDict | BaseModel


def new_state(model: type[BaseModel] | None, initial: object) -> State:
    """`initial` is a dict, a model, a model's class or None. Required fields stay unset until the inputs come."""
    if isinstance(initial, type) and issubclass(initial, BaseModel):
        model, initial = initial, None
    elif isinstance(initial, BaseModel):
        model = type(initial)
    elif not (initial is None or initial is dict or isinstance(initial, Mapping)):
        raise DefinitionError(f"initial_state is a dict, a pydantic model or a model's class, not {initial!r:.60}.")
    values = own_copy(dict(initial)) if isinstance(initial, Mapping | BaseModel) else {}
    if model is None:
        return StateDict({"id": _new_id(), **values})
    state = _with_id(model).model_construct(**(values if isinstance(initial, BaseModel) else {}))
    if isinstance(initial, Mapping):
        take_inputs(state, values, "initial_state", whole=False)
    return state


def copy_of(state: State) -> State:
    """With a new id, unless the model gives one of its own."""
    values = {name: own_copy(value) for name, value in parts_of(state).items() if name != "id"}
    if isinstance(state, BaseModel):
        return type(state).model_construct(state.model_fields_set - {"id"}, **values)
    return StateDict({"id": _new_id(), **values})


def own_copy(value: Any) -> Any:
    """What cannot be copied, such as a lock or a client, is shared."""
    if type(value) is dict:
        return {key: own_copy(item) for key, item in value.items()}
    if type(value) is list:
        return [own_copy(item) for item in value]
    with suppress(Exception):
        return deepcopy(value)
    return value


def parts_of(state: State) -> dict[Any, Any]:
    """Its values by key, without telling of it."""
    if isinstance(state, BaseModel):
        return {**vars(state), **(state.__pydantic_extra__ or {})}
    return dict.copy(state)


def set_part(state: State, key: Any, value: Any) -> None:
    """A model's field that is gone is passed over."""
    if not isinstance(state, BaseModel):
        state[key] = value
    elif key in type(state).model_fields:
        vars(state)[key] = value
    elif state.__pydantic_extra__ is not None:
        state.__pydantic_extra__[key] = value


def take_inputs(state: State, inputs: Mapping[str, Any], owner: str, *, whole: bool = True) -> None:
    """Merge inputs into the state. A model validates them, and drops those that it has no field for."""
    if not isinstance(state, BaseModel):
        state.update(inputs)
        return
    model, current = type(state), parts_of(state)
    names = {field.alias or name: name for name, field in model.model_fields.items()}
    given = {names.get(key, key): value for key, value in inputs.items()}
    missing = model.model_fields.keys() - current.keys() - given.keys()
    if not (given or whole):
        return
    # Defaults are left to the model, so that its validators can derive those fields from the others.
    kept = {name: current[name] for name in state.model_fields_set if name in current and name not in given}
    try:
        checked = _validated(model, kept, given)
    except ValidationError as error:
        if whole or not missing:
            raise InputError(f"The state of {owner} is not valid: {explain(error)}.") from None
        values = given  # they are checked with the kickoff's inputs
    else:
        taken = checked.model_fields_set - kept.keys()
        values = {name: value for name, value in parts_of(checked).items() if name in taken}
    for name, value in values.items():
        set_part(state, name, value)
    state.model_fields_set.update(values.keys() & model.model_fields.keys())


def take_saved(state: State, saved: dict[str, Any]) -> None:
    """Merge in a saved state. A value that does not fit its field comes back as a method had left it."""
    for name, value in saved.items():
        set_part(state, name, value)
    if isinstance(state, BaseModel):
        state.model_fields_set.update(saved.keys() & type(state).model_fields.keys())
        with suppress(ValidationError):
            checked = _validated(type(state), saved, {})
            for name in checked.model_fields_set & saved.keys():
                set_part(state, name, parts_of(checked)[name])


def _validated(model: type[BaseModel], kept: dict[str, Any], given: dict[str, Any]) -> BaseModel:
    """Methods may have put anything in a field. That is no fault of the inputs, so such a field is left out."""
    options = {"by_name": True, "by_alias": False, "extra": _extra_of(model)}
    try:
        return model.model_validate(kept | given, **options)
    except ValidationError as error:
        unfit = {problem["loc"][0] for problem in error.errors() if problem["loc"]} & kept.keys()
        if not unfit:
            raise
    return model.model_validate({name: kept[name] for name in kept.keys() - unfit} | given, **options)


def _extra_of(model: type[BaseModel]) -> Any:
    return "allow" if model.model_config.get("extra") == "allow" else "ignore"


@lru_cache(maxsize=1024)
def _with_id(model: type[BaseModel]) -> type[BaseModel]:
    if issubclass(model, _TellingModel):
        return model
    fields: dict[str, Any] = {} if "id" in model.model_fields else {"id": (str, Field(default_factory=_new_id))}
    bases: Any = (_TellingModel, model)
    made: type[BaseModel] = create_model(model.__name__, __base__=bases, __module__=model.__module__, **fields)
    return made
