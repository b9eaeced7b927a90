"""A hook's `agents=` and `tools=` must not switch it off unnoticed."""

import pytest

from crewrt.errors import DefinitionError, HookAborted
from crewrt.flow import flow
from crewrt.hooks import Hook, on
from crewrt.testing import tool_call
from crewrt.tools import tool
from tests.tools.test_mcp import stdio


def forbid(context):
    return False


def named(name):
    return tool(name)(lambda: "done")


@pytest.mark.parametrize(
    ("only", "meant"),
    [
        ({"tools": ["send_mail"]}, "send_email"),
        ({"tools": "sned_email"}, "send_email"),
        ({"tools": ["other", "sendEmail"]}, "send_email"),
        ({"tools": ["Delegate work to coworker"]}, "delegate_work_to_coworker"),
        ({"agents": ["Senior Reseacher"]}, "Senior Researcher"),
        ({"agents": ["Tide Wrietr"]}, "Tide Writer"),
    ],
)
@pytest.mark.parametrize("owner", ["crew", "flow", "process"])
def test_a_misspelt_name_is_refused_before_any_work(stage, only, meant, owner):
    first = stage.task("A", agent=stage.agent("Senior Researcher", allow_delegation=True))
    crew = stage.crew(first, stage.task("B", agent=stage.agent("{topic} Writer"), tools=[named("send_email")]))

    @flow
    async def outer(topic: str) -> str:
        return (await crew.akickoff({"topic": topic})).raw

    {"crew": crew.on, "flow": outer.on, "process": on}[owner]("pre_tool_call", **only)(forbid)
    with pytest.raises(DefinitionError, match=f"forbid.*Did you mean '{meant}'"):
        (outer if owner == "flow" else crew).kickoff({"topic": "Tide"})
    assert not stage.asked


@pytest.mark.parametrize(
    "only",
    [
        {"tools": ["read_email", "set_user", "search_v2", "search", "send_email_2"]},
        {"tools": ["get_users", "get_user"]},
        {"agents": ["Junior Analyst", "Worker C", "Tides Writer"]},
    ],
)
def test_a_name_that_is_only_like_another_is_no_slip(stage, only):
    tools = [named(name) for name in ("send_email", "get_user", "search_v1")]
    first = stage.task("A", agent=stage.agent("Senior Analyst"), tools=tools)
    crew = stage.crew(first, "B", stage.task("D", agent=stage.agent("{topic} Writer")))
    crew.on("pre_tool_call", **only)(forbid)
    assert crew.kickoff({"topic": "Tide"}).raw == "out-D"


def test_a_process_wide_hook_may_name_another_crews_tool_or_role_however_alike(stage):
    stage.script["B"] = [tool_call("drop_tables"), "done"]
    free = stage.crew(stage.task("A", agent=stage.agent("Writer"), tools=[named("drop_table")]))
    guarded = stage.crew(stage.task("B", agent=stage.agent("Waiter"), tools=[named("drop_tables")]))
    on("pre_tool_call", agents=["Waiter"], tools=["drop_tables"])(forbid)
    assert free.kickoff().raw == "out-A"
    with pytest.raises(HookAborted):
        guarded.kickoff()


def test_a_servers_tools_are_checked_once_it_has_listed_them(stage):
    def kickoff(name):
        task = stage.task("A", agent=stage.agent(mcps=[stdio()], tools=[named("pictures")]))
        return stage.crew(task, hooks=[Hook("pre_tool_call", forbid, tools=[name])]).kickoff()

    with pytest.raises(DefinitionError, match="Did you mean 'export'"):
        kickoff("exprot")
    assert not stage.asked
    assert kickoff("picture").raw == "out-A"


@pytest.mark.parametrize(
    ("point", "only"),
    [("pre_model_call", {"tools": ["a"]}), ("output", {"agents": ["a"]}), ("pre_tool_call", {"tools": [forbid]})],
)
def test_a_filter_that_cannot_apply_is_refused_when_the_hook_is_made(point, only):
    with pytest.raises(DefinitionError, match=f"{next(iter(only))}="):
        Hook(point, forbid, **only)
