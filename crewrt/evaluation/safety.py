"""Keeping an evaluation from calling, many times over, tools, steps and other code that act on the world."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from pydantic import Field

from crewrt.concurrency import call
from crewrt.errors import InputError, UnsafeToolsError
from crewrt.evaluation.acts import act_of
from crewrt.evaluation.code import Ownership
from crewrt.evaluation.effects import may_act
from crewrt.evaluation.fields import MISSING, data_in
from crewrt.evaluation.own_code import OwnCode
from crewrt.flow.step_call import Step
from crewrt.messages import ToolSpec
from crewrt.run.run import calling
from crewrt.runtime.agent.tool_call import RuntimeTool
from crewrt.tools import BaseTool, as_tool
from crewrt.tools.spec import wire_name
from crewrt.validation import nearest

OUTPUT_FILE = "output_file"


class StandIn(BaseTool):
    """The model is offered the very same tool. Since it has no effect, nobody is asked to approve it."""

    original: BaseTool = Field(description="The tool that it stands for.")
    function: Callable[..., Any] = Field(description="What is called in its place.")

    @classmethod
    def of(cls, original: BaseTool, given: Any) -> "StandIn":
        kept = {name: getattr(original, name) for name in BaseTool.model_fields}
        kept |= {"idempotent": True, "requires_approval": False}
        return cls(original=original, function=_as_function(given, original._target()), **kept)

    @property
    def spec(self) -> ToolSpec:
        return self.original.spec

    def parse(self, arguments: Any) -> dict[str, Any]:
        return self.original.parse(arguments)

    def _target(self, blocking: bool = False) -> Callable[..., Any]:
        return self.function


def _as_function(given: Any, original: Callable[..., Any]) -> Callable[..., Any]:
    """A stand-in is a function, or else the result itself. Code that awaits the original can await it."""

    def constant(*args: Any, **kwargs: Any) -> Any:
        return given

    function = constant
    if isinstance(given, BaseTool):
        function = given._target()
    elif callable(given):
        function = given

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await call(function, *args, **kwargs)

    return awaited if inspect.iscoroutinefunction(original) else function


class Screen:
    """Decides for each tool, step, callback and method whether it is called, stood in for, or stops the evaluation."""

    def __init__(self, allow: bool | Collection[str], stand_ins: Mapping[str, Any], ownership: Ownership) -> None:
        self._allows_all = allow is True or (allow is not False and "*" in allow)
        self._allowed = {} if isinstance(allow, bool) else {wire_name(name): name for name in allow}
        self._stand_ins = {wire_name(name): given for name, given in stand_ins.items()}
        self._ownership = ownership
        self._may_act: dict[object, bool] = {}
        self._acts: dict[object, str | None] = {}
        self.doubtful: dict[str, None] = {}
        """The callbacks, methods and flows that really run, though they are not known to be harmless."""
        self.seen: dict[str, str] = {}
        """The tools and steps that have been met, by the name that a model would see."""
        self.refusal: UnsafeToolsError | None = None
        self.writes_files = OUTPUT_FILE in self._allowed

    def check(
        self, tools: Iterable[BaseTool], steps: Iterable[Step], code: Iterable[OwnCode], named: Iterable[str]
    ) -> None:
        """Before any work, with all that can be found by then. `named` are those that the checks name."""
        unsafe = [tool.name for tool in tools if self._is_unsafe_tool(tool)]
        unsafe += [step.name for step in steps if self._is_unsafe_step(step)]
        acting = [(each, act) for each in code if (act := self._act(each))]
        for name in (*self._allowed.values(), *self._stand_ins, *named):
            if wire_name(name) not in self.seen and (meant := nearest(wire_name(name), self.seen, 0.85)):
                raise InputError(f"There is no tool or step {name!r}. Did you mean {self.seen[meant]!r}?")
        if unsafe or acting:
            self._refuse(unsafe, "Nothing has run.", acting)

    def tools(self, offered: Sequence[Any]) -> list[BaseTool]:
        tools = [tool if isinstance(tool, BaseTool) else as_tool(tool) for tool in offered]
        if unsafe := [tool.name for tool in tools if self._is_unsafe_tool(tool)]:
            self._refuse(unsafe, "The evaluation stopped as soon as a run came upon them, and before any call.")
        return [self._in_place_of(tool) for tool in tools]

    def step(self, step: Step, arguments: Sequence[Any]) -> Callable[..., Any]:
        if self._is_unsafe_step(step, arguments):
            self._refuse([step.name], "The evaluation stopped as soon as a run came upon it, and before any call.")
        given = self._stand_ins.get(wire_name(step.name), MISSING)
        if given is MISSING:
            return step.function
        returns = step.annotations.hints.get("return", str)
        if isinstance(given, str) and returns is not str and (data := data_in(given)) is not MISSING:
            given = data  # a command line has only text
        return _as_function(inspect.unwrap(given) if callable(given) else given, step.function)

    def own_code(self, code: OwnCode, function: Callable[..., Any]) -> Callable[..., Any]:
        """What to call for a callback or a method."""
        if act := self._act(code):
            outcome = "The evaluation stopped as soon as a run came upon it, and before any call."
            self._refuse([], outcome, [(code, act)])
        given = self._stand_ins.get(wire_name(code.name), MISSING)
        if given is MISSING:
            return function
        if code.kind == "callback" and not callable(given):
            given = None  # which leaves the inputs or the output as they are
        return _as_function(given, function)

    def _act(self, code: OwnCode) -> str | None:
        wire = wire_name(code.name)
        if code.kind == "flow" and wire in self._stand_ins:
            raise InputError(f"A whole flow cannot have a stand-in. Move what {code.name!r} does into a @step.")
        if self._is_settled(code.name):
            return None
        key = code.key()
        if key not in self._acts:
            self._acts[key] = act_of(code.function, code.owner, self._ownership)
            if may_act(code.function, self._ownership, [code.owner]):
                self.doubtful[code.name] = None
        return self._acts[key]

    def _in_place_of(self, tool: BaseTool) -> BaseTool:
        given = self._stand_ins.get(tool.spec.name, MISSING)
        return tool if given is MISSING or isinstance(tool, StandIn | RuntimeTool) else StandIn.of(tool, given)

    def _is_unsafe_tool(self, tool: BaseTool) -> bool:
        return not (self._is_settled(tool.name) or tool.idempotent)

    def _is_unsafe_step(self, step: Step, arguments: Sequence[Any] = ()) -> bool:
        if self._is_settled(step.name) or step.idempotent:
            return False
        key = (step.source or step, *map(type, arguments))
        if key not in self._may_act:
            self._may_act[key] = may_act(step.function, self._ownership, [*step.annotations.hints.values(), *arguments])
        return self._may_act[key]

    def _is_settled(self, name: str) -> bool:
        wire = wire_name(name)
        self.seen[wire] = name
        return self._allows_all or wire in self._allowed or wire in self._stand_ins

    def _refuse(self, unsafe: list[str], outcome: str, acting: Sequence[tuple[OwnCode, str]] = ()) -> NoReturn:
        """`acting` has callbacks, methods and flows, each with the call by which it acts."""
        names, found = list(dict.fromkeys([*unsafe, *(code.name for code, _ in acting)])), []
        first = wire_name(names[0])
        ways = f"allow the real one (--allow {first}), or "
        if unsafe or acting[0][0].kind != "flow":
            ways = f"give a stand-in (--stand-in {first}=RESULT), {ways}"
        if unsafe:
            listed = ", ".join(dict.fromkeys(unsafe))
            found.append(f"These tools or steps are not idempotent, and any case could call them: {listed}.")
            ways += "declare it idempotent=True if it only reads"
        else:
            ways += "move the call into a @step and give that a stand-in"
        if acting:
            acts = dict.fromkeys(f"the {code.kind} {code.name} calls {act}" for code, act in acting)
            found.append(f"This code could act in any case: {'; '.join(acts)}.")
        error = UnsafeToolsError(
            f"{' '.join(found)} {outcome}\nFor each, {ways}. In Python, the options are stand_ins= and allow=."
        )
        error.names = names
        self.refusal = self.refusal or error
        if caller := calling.get():  # the run must stop even if its code catches this
            caller.stops[None] = error
        raise error
