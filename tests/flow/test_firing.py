import asyncio
import enum

import pytest

from crewrt.errors import DefinitionError
from crewrt.flow import Flow, and_, listen, or_, router, start
from tests.flow.kit import Boom, resumed


def flow_of(ran, base=Flow, **methods):
    """Each method is a decorator, or that and its results in turn. It notes its name and any argument."""

    def define(name, mark, *results):
        async def method(self, given=None):
            ran.append(name if given is None else f"{name}({given})")
            turn = self.state[name] = self.state.get(name, -1) + 1
            return results[min(turn, len(results) - 1)] if results else None

        method.__name__ = name
        return mark(method)

    parts = {name: define(name, *(each if isinstance(each, tuple) else (each,))) for name, each in methods.items()}
    return type("Made", (base,), parts)


class Label(enum.Enum):
    GO = "go"


def start_router(method):
    return start()(router()(method))


CASES = {
    "routers run one by one before listeners": (
        {"a": start(), "b": listen("a"), "r": (router("a"), "x"), "s": (router("a"), "y"), "c": listen("x")},
        "a r s b c(x)",
    ),
    "each of two routers reaches a further router": (
        {"a": start(), "r": (router("a"), "x"), "s": (router("a"), "y"), "t": router("x"), "u": router("y")},
        "a r s t(x) u(y)",
    ),
    "a router on or runs for every source": ({"a": start(), "b": listen("a"), "r": router(or_("a", "b"))}, "a r b r"),
    "an enum's value is a label": ({"r": (start_router, Label.GO), "a": listen(Label.GO)}, "r a(go)"),
    "none ends a branch": ({"r": start_router, "a": listen("None")}, "r"),
    "conditions nest": (
        {"a": start(), "b": listen("a"), "c": listen("b"), "d": listen(and_(or_("a", "b"), and_("b", "c")))},
        "a b c d",
    ),
    "a conditional start waits if another is plain": ({"b": start("a"), "a": start()}, "a b"),
    "or is armed again in each round": (
        {"a": start("again"), "b": listen("a"), "c": listen(or_("a", "b")), "r": (router("b"), "again", "end")},
        "a b c r a(again) b c r",
    ),
    "and forgets its sources once it fires": (
        {"a": start(), "b": listen(or_("a", "again")), "c": listen(and_("a", "b")), "r": (router("b"), "again", "x")},
        "a b r b(again) c r",
    ),
    "a method may be named after its label": (
        {"r": (start_router, "done"), "done": listen("done"), "also": listen("done")},
        "r done(done) also(done)",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_methods_fire_by_their_conditions(case, ran):
    methods, expected = CASES[case]
    flow_of(ran, **methods)().kickoff()
    assert sorted(ran) == sorted(expected.split()) and ran[:3] == expected.split()[:3]


def test_a_method_is_not_mistaken_for_the_label_that_it_is_named_after(ran):
    class Named(Flow):
        @start()
        @router()
        def decide(self):
            return "publish"

        @listen("publish")
        def publish(self):
            return "published"

        @listen(publish)
        def announce(self, result):
            ran.append(result)

    Named().kickoff()
    assert ran == ["published"]


@pytest.mark.parametrize(
    ("methods", "said"),
    [
        ({"a": listen("b")}, "no @start"),
        ({"begin": start(), "b": listen("begn")}, "mean 'begin'"),
        ({"r": (start_router, "x"), "draft": listen("x"), "b": listen("drafts")}, "mean 'draft'"),
        ({"r": (start_router, "x"), "a": (listen("x"), "done"), "b": listen("done")}, "is no router"),
        ({"a": listen}, "no flow method"),
    ],
)
def test_a_slip_in_the_wiring_does_not_end_the_flow_in_silence(methods, said, ran):
    with pytest.raises(DefinitionError, match=said):
        flow_of(ran, **methods)().kickoff()


def test_a_bare_start_and_inherited_methods_run(ran):
    flow_of(ran, flow_of(ran, a=start, b=listen("a")), b=(lambda method: method, "new"), c=listen("b"))().kickoff()
    assert ran == ["a", "b", "c(new)"]


def test_only_a_start_that_names_the_trigger_payload_gets_it(ran):
    class Triggered(Flow):
        @start()
        def begin(self, crewai_trigger_payload=None):
            ran.fail_once()
            return crewai_trigger_payload

    assert resumed(Triggered, {"crewai_trigger_payload": {"a": 1}}) == {"a": 1} and Triggered().kickoff() is None


async def test_an_error_beside_an_or_is_raised_and_no_branch_outlives_it(ran, monkeypatch):
    monkeypatch.setattr("crewrt.flow.classes.scheduler.GRACE_SECONDS", 0.01)

    class Fan(Flow):
        @start()
        async def quick(self):
            pass

        @start()
        async def broken(self):
            raise Boom

        @start()
        async def endless(self):
            try:
                await asyncio.Event().wait()
            finally:
                ran.append("stopped")

        @listen(or_(quick, broken))
        def either(self):
            pass

    with pytest.raises(Boom):
        await Fan().akickoff()
    assert ran == ["stopped"]


def test_a_resume_takes_the_branch_that_was_chosen_and_methods_that_were_added(ran):
    def failing(method):
        return listen("x")(lambda self: ran.fail_once("b"))

    with pytest.raises(Boom):
        flow_of(ran, r=(start_router, "x"), b=failing)(name="main").kickoff(run_id="r")
    flow_of(ran, r=(start_router, "y"), b=failing, added=listen("b"), c=listen("y"))(name="main").kickoff(run_id="r")
    assert ran == ["r", "b", "b", "added"]


def test_a_loop_that_was_stopped_goes_on_with_a_higher_limit(ran):
    looping = flow_of(ran, a=start("again"), r=(router("a"), "again", "again", "end"))
    with pytest.raises(RecursionError, match=r"Made\.a"):
        looping(max_method_calls=2).kickoff(run_id="r")
    main = looping()
    assert main.kickoff(run_id="r") == "end" and len(ran) == len(main.method_outputs) == 6


def test_a_router_with_no_condition_is_named_and_does_not_stop_the_rest_of_the_flow(caplog):
    class Spare(Flow):
        @start()
        def begin(self):
            return "begun"

        @router()
        def unused(self):
            return "never"

    assert Spare().kickoff() == "begun" and "Spare.unused would never run" in caplog.text
