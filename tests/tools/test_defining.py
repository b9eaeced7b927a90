from __future__ import annotations

import asyncio
import enum
import functools
import re
import subprocess
import sys
import threading
from datetime import date
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import BaseTool, as_tool, idempotency_key, tool


async def use(obj, **arguments):
    made = as_tool(obj)
    return await made.invoke(made.parse(arguments))


def add(a: int, b: int = 2) -> int:
    """Add two numbers."""
    return a + b


class Node(BaseModel):
    title: str
    children: list[Node] = []


class Echo(BaseTool):
    name = "Echo"
    description = "Say it back."

    def _run(self, text: str) -> str:
        return text


def test_a_function_is_described_by_its_name_docstring_and_signature():
    properties = {"a": {"type": "integer"}, "b": {"type": "integer", "default": 2}}
    expected = ("add", "Add two numbers.", {"type": "object", "properties": properties, "required": ["a"]})
    assert as_tool(add).spec == tool(add).spec == tool()(add).spec == tool("Add")(add).spec == expected


async def test_a_decorated_tool_can_still_be_called_and_run():
    made = tool(add)
    assert [made(1), made.run(1, 3), made.run(a="1"), await made.arun(a=1), await made.arun(1)] == [3, 4, 3, 3, 3]
    with pytest.raises(ValueError, match="a: Field required"):
        made.run()


def test_an_async_tool_can_be_run_from_blocking_code():
    @tool
    async def double(n: int):
        return n * 2

    assert (double.run(n=2), asyncio.run(double(3))) == (4, 6)


@pytest.mark.parametrize(
    ("name", "wire"),
    [
        ("AlphaVantage Data", "alpha_vantage_data"),
        ("Read a file's content", "read_a_files_content"),
        ("HTTPGet", "http_get"),
        ("Café-Menü!", "cafe_menu"),
        ("3d print", "_3d_print"),
    ],
)
def test_names_go_out_in_snake_case(name, wire):
    assert Echo(name=name).spec.name == wire


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(max_size=200))
def test_any_name_is_valid_for_every_provider(name):
    assert re.fullmatch("[a-z_][a-z0-9_]{0,63}", Echo(name=name).spec.name)


def test_names_that_lose_letters_stay_apart():
    names = ["搜索", "计算", "搜索 api", "计算 api", "x" * 80 + "a", "x" * 80 + "b"]
    assert len({Echo(name=name).spec.name for name in names}) == len(names)


def test_the_spec_is_shared_and_follows_edits():
    echo = Echo()
    assert echo.spec is Echo().spec
    echo.name, echo.description, echo.args_schema = "Tree", "New.", Node
    assert echo.spec[:2] == ("tree", "New.")
    assert list(echo.spec.parameters["properties"]) == ["title", "children"]
    assert Echo().spec.name == "echo"


def test_closures_of_one_shape_share_a_schema_but_not_their_defaults():
    def make(default):
        return tool(lambda n=default: n, name="n")

    assert make(1).args_schema is make(1).args_schema
    assert [repr(make(value).run()) for value in (1, True, 1.0, [1], [2])] == ["1", "True", "1.0", "[1]", "[2]"]


def test_the_schema_keeps_what_helps_the_model_and_drops_the_rest():
    @tool
    def find(title: Annotated[str, Field(description="Exact")], year: int | None = None, n: int = Field(5, le=9)):
        return n

    assert find.spec.parameters["properties"] == {
        "title": {"type": "string", "description": "Exact"},
        "year": {"type": "integer"},
        "n": {"type": "integer", "default": 5, "maximum": 9},
    }
    assert find.run(title="x", year=None) == 5


async def test_postponed_annotations_find_local_types_after_their_function_returns():
    def make():
        class Colour(enum.Enum):
            RED = "red"

        class Point(BaseModel):
            x: int

        @tool
        def paint(at: list[Point], colour: Colour) -> Unresolved:  # noqa: F821
            return at[0].x, colour.name

        def plain(at: Point):
            return isinstance(at, Point)

        class Move(BaseTool):
            name: str = "move"
            description: str = "Move."
            origin: Point = Point(x=1)

            def _run(self, to: Point):
                return to.x - self.origin.x

        return paint, plain, Move

    paint, plain, move = make()
    assert await use(paint, at=[{"x": 1}], colour="red") == (1, "RED")
    assert await use(plain, at={"x": 1}) is True
    assert await use(move(origin={"x": 2}), to={"x": 5}) == 3


def test_types_that_cannot_work_are_refused_by_name():
    def lost(x: Missing): ...  # noqa: F821
    def opaque(lock: threading.Thread): ...

    with pytest.raises(DefinitionError, match=r"'x'.*Missing"):
        as_tool(lost)
    with pytest.raises(DefinitionError, match=r"opaque.*JSON"):
        as_tool(opaque)


async def test_a_subclass_can_have_fields_private_state_and_its_own_init():
    class Lookup(BaseTool):
        name: str = "Lookup"
        description: str = "Look up."
        table: dict = Field(default_factory=dict)
        lock: threading.Event | None = None
        _prefix: str = PrivateAttr("")

        def __init__(self, prefix, **kwargs):
            super().__init__(**kwargs)
            self._prefix, self.lock = prefix, threading.Event()

        def _run(self, key: str):
            return self._prefix + self.table[key]

    assert await use(Lookup(">", table={"a": "b"}), key="a") == ">b"


async def test_nested_models_of_an_args_schema_arrive_as_the_method_asks():
    class Arguments(BaseModel):
        typed: Node
        plain: list[Node]
        day: date = date(2020, 1, 2)

    class Both(Echo):
        args_schema = Arguments

        def _run(self, typed: Node, plain, day):
            return typed.title, plain[0]["title"], day.year

    assert await use(Both(), typed={"title": "a"}, plain=[{"title": "b"}]) == ("a", "b", 2020)


def test_an_args_schema_keeps_its_own_rules():
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True, extra="ignore")
        day: date = Field(alias="from")

    class Renaming(BaseModel):
        text: str

        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"text": data["said"]}

    assert Echo(args_schema=Strict).parse({"from": "2020-01-02", "other": 1}) == {"day": date(2020, 1, 2)}
    assert Echo(args_schema=Renaming).parse({"said": "hi"}) == {"text": "hi"}


async def test_methods_callable_objects_and_wrapped_functions_are_tools():
    class Bank:
        rate = 3

        def convert(self, amount: int):
            return amount * self.rate

        @tool("Fee")
        def fee(self, amount: int):
            return amount + self.rate

        @tool
        def static(amount: int):
            return amount

        async def __call__(self, node: Node):
            return node.title

    bank = Bank()
    assert [await use(each, amount=2) for each in (bank.convert, bank.fee, bank.static)] == [6, 5, 2]
    assert await use(bank, node={"title": "t"}) == "t"
    assert await use(functools.cache(add), a="1") == 3
    with pytest.raises(DefinitionError, match="instance"):
        as_tool(Bank.fee)


async def test_what_a_partial_binds_is_hidden_from_the_model_and_cannot_be_changed():
    def fetch(db: Unresolved, path: str, token: str, **extra):  # noqa: F821
        """Fetch."""
        return db, path, token, extra

    made = as_tool(functools.partial(fetch, "db", token="s3cret"))
    assert made.spec[:2] == ("fetch", "Fetch.")
    assert "s3cret" not in f"{made.spec} {made!r}"
    assert await use(made, path="p", more=1) == ("db", "p", "s3cret", {"more": 1})
    with pytest.raises(ToolError, match="token cannot be set"):
        made.parse({"path": "p", "token": "mine"})


async def test_any_parameter_name_or_kind_works():
    def odd(first: int, /, json: str, _id: int, model_config: int, keywords: int, *rest, function: int = 0, **more):
        return first, json, _id, model_config, keywords, function, more

    arguments = {"first": 1, "json": 2, "_id": 3, "model_config": 4, "keywords": 5, "function": 6, "self": 7}
    assert await use(odd, **arguments) == (1, "2", 3, 4, 5, 6, {"self": 7})


async def test_a_default_object_is_the_functions_own():
    seen = []
    await use(lambda item, into=seen: into.append(item), item=1)
    assert seen == [1]


async def test_arun_is_used_only_when_it_does_something():
    class Real(Echo):
        async def _arun(self, *args, **kwargs):
            return "async"

    class Raises(Echo):
        async def _arun(self, text):
            raise NotImplementedError(f"{self.name} is sync")

    class Empty(Echo):
        async def _arun(self, text):
            """Not needed."""

    class SyncAgain(Real):
        def _run(self, text: str):
            return "child"

    assert [await use(kind(), text="x") for kind in (Real, Raises, Empty, SyncAgain)] == ["async", "x", "x", "child"]
    assert Real().spec.parameters["required"] == ["text"]


async def test_a_subclass_can_wrap_an_async_tool_with_super_run():
    class Parent(BaseTool):
        async def _arun(self, text: str):
            return text

    class Child(Parent):
        def _run(self, **kwargs: Any):
            return super()._run(**kwargs).upper()

    child = Child(name="c", description="d")
    assert await use(child, text="x") == "X"
    assert child.spec.parameters["required"] == ["text"]


async def test_a_sync_tool_runs_off_the_loop_and_its_error_comes_out_as_itself():
    assert await use(lambda: threading.get_ident()) != threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        await use(lambda: 1 / 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ('{"a": ', "valid JSON object"),
        ([1], "valid JSON object"),
        ({}, "a: Field required"),
        ({"a": None}, "a: Field required"),
        ({"a": "many"}, "a: Input should be a valid integer"),
        ({"a": 1, "c": 2}, "c: no such argument. This tool takes: a, b."),
        ({str(n) * 999: n for n in range(999)}, "This tool takes"),
    ],
)
def test_bad_arguments_get_a_short_error_that_says_what_to_change(arguments, said):
    with pytest.raises(ToolError, match=said) as caught:
        as_tool(add).parse(arguments)
    assert len(str(caught.value)) < 2000


def test_null_for_an_optional_argument_means_its_default_unless_none_is_allowed():
    @tool
    def pick(size: Literal["s", "m"] = "m", limit: int | None = 5):
        return size, limit

    assert pick.run(size=None, limit=None) == ("m", None)
    assert pick.parse(None) == {"size": "m", "limit": 5}


@pytest.mark.parametrize("option", ["require_approval", "needs_approval", "confirm", "idempotant", "max_usage"])
def test_a_misspelt_safety_option_is_an_error(option):
    with pytest.raises(DefinitionError, match=option):
        tool(**{option: True})
    with pytest.raises(DefinitionError, match=option):
        Echo(**{option: True})
    with pytest.raises(ValueError, match=option):
        setattr(Echo(), option, True)


def test_a_misspelt_safety_option_on_a_class_is_an_error():
    with pytest.raises(DefinitionError, match="Did you mean 'requires_approval'"):

        class Pay(Echo):
            require_approval: bool = True


def test_options_reach_the_tool():
    options = {"result_as_answer": True, "max_usage_count": 2, "idempotent": True, "requires_approval": True}
    assert tool("Sum", **options)(add).model_dump(include=set(options)) == options
    with pytest.raises(DefinitionError, match="max_usage_count"):
        tool(max_usage_count=0)(add)


def test_what_is_no_tool_is_refused():
    for obj, said in [("add", "this is a str"), (Echo, r"Write Echo\(\)"), ([add], "this is a list")]:
        with pytest.raises(DefinitionError, match=said):
            as_tool(obj)
    with pytest.raises(DefinitionError, match="_run"):
        BaseTool(name="n", description="d")


def test_the_idempotency_key_is_an_error_outside_a_call():
    with pytest.raises(DefinitionError, match="only inside a step, or a tool"):
        idempotency_key()


def test_importing_tools_loads_no_optional_library():
    code = "import sys; from crewrt.tools import MCPServerStdio; assert not {'mcp', 'httpx', 'lxml'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_choice_of_shapes_is_offered_as_one_set_of_arguments():
    by_name = {"properties": {"kind": {"const": "name"}, "name": {"type": "string"}}, "required": ["name"]}
    by_place = {"properties": {"kind": {"const": "place"}, "at": {"type": "array", "items": [{"type": "number"}]}}}
    schema = {"oneOf": [by_name, {"$ref": "#/definitions/place"}], "definitions": {"place": by_place}}
    find = as_tool(SimpleNamespace(name="find", description="Find", args_schema=schema, func=lambda **given: given))
    assert find.spec.parameters.keys() == {"type", "properties", "$defs"}
    assert find.spec.parameters["properties"] == {
        "kind": {"anyOf": [{"const": "name"}, {"const": "place"}]},
        "name": {"type": "string"},
        "at": {"type": "array", "prefixItems": [{"type": "number"}], "items": {}},
    }
    assert find.run(kind="place", at=[1]) == {"kind": "place", "at": [1]}
