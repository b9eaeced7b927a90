import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest
from mcp import StdioServerParameters

from crewrt.errors import CrewError, DefinitionError, ToolError
from crewrt.testing import tool_call
from crewrt.tools import MCPServerAdapter, MCPServerHTTP, MCPServerSSE, MCPServerStdio, create_static_tool_filter
from crewrt.tools.mcp import as_server, connect
from tests.kit import Stage, run_python

SCRIPT = Path(__file__).with_name("mcp_server.py")
HEADERS = {"Authorization": "Bearer right-token"}
posix = pytest.mark.skipif(os.name != "posix", reason="looks for the process with signal 0")


def stdio(**options):
    return MCPServerStdio(command=sys.executable, args=[SCRIPT], **options)


@contextmanager
def http_server(path="mcp"):
    with subprocess.Popen([sys.executable, SCRIPT, path], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/{path}"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with http_server() as url:
        yield url


def by_name(tools):
    return {tool.spec.name: tool for tool in tools}


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_servers_tools_are_listed_and_called(transport, url):
    async with connect([stdio() if transport == "stdio" else {"url": url, "headers": HEADERS}]) as listed:
        tools = by_name(listed)
        assert tools["add_up"].spec.description == "Add two numbers."
        assert tools["add_up"].spec.parameters["properties"]["a"] == {"type": "integer"}
        assert [name for name, tool in tools.items() if tool.idempotent] == ["add_up", "about"]
        assert await asyncio.gather(*(tools["add_up"].arun(a=n, b=None) for n in range(20))) == [
            str(n + 1) for n in range(20)
        ]
        caption, picture = await tools["picture"].arun()
        assert (caption, picture.name, picture.source) == ("A dot.", "image.png", b"png")
        with pytest.raises(ToolError, match="Out of stock"):
            await tools["fail"].arun()
        with pytest.raises(ToolError, match="valid integer"):
            await tools["add_up"].arun(a="many")


async def test_a_server_is_reached_over_sse_and_leaves_no_task():
    before = asyncio.all_tasks()
    with http_server("sse") as url:
        async with connect([{"url": url, "transport": "sse", "headers": HEADERS}]) as tools:
            assert await asyncio.gather(*(by_name(tools)["add_up"].arun(a=n) for n in range(3))) == ["1", "2", "3"]
        with pytest.raises(CrewError, match="HTTP 401") as caught:
            async with connect([MCPServerSSE(url=f"{url}?key=s3cret-key")]):
                pass
    assert "s3cret" not in str(caught.value)
    assert asyncio.all_tasks() == before


@posix
async def test_the_child_gets_only_its_own_variables_and_an_error_in_the_body_stops_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    monkeypatch.setenv("SHARED", "given")
    error = TimeoutError("from the body")
    with pytest.raises(TimeoutError) as caught:
        async with connect([stdio(env={"TOKEN": "${SHARED}", "PORT": 80})]) as tools:
            child = json.loads(await by_name(tools)["about"].arun())
            raise error
    assert caught.value is error
    assert [child["env"].get(name) for name in ("TOKEN", "PORT", "OPENAI_API_KEY")] == ["given", "80", None]
    assert_gone(child["pid"])


@posix
@pytest.mark.parametrize("how", ["scope", "task"])
async def test_cancelling_in_a_call_leaves_no_process_or_task(how):
    scope, pid = anyio.CancelScope(), asyncio.Future()
    before = asyncio.all_tasks()

    async def work():
        with scope:
            async with connect([stdio()]) as tools:
                pid.set_result(json.loads(await by_name(tools)["about"].arun())["pid"])
                await by_name(tools)["hang"].arun()

    task = asyncio.create_task(work())
    await pid
    (scope if how == "scope" else task).cancel()
    await asyncio.wait([task])
    assert task.cancelled() if how == "task" else scope.cancelled_caught
    assert_gone(pid.result())
    assert asyncio.all_tasks() == before


@posix
async def test_a_server_that_never_answers_is_given_up_and_killed():
    code = "import os, sys, time; print(os.getpid(), file=sys.stderr, flush=True); time.sleep(60)"
    with pytest.raises(CrewError, match="connect_timeout") as caught:
        async with connect([{"command": sys.executable, "args": ["-Sc", code], "connect_timeout": 1.5}]):
            pass
    assert_gone(int(str(caught.value).split()[-1]))


async def test_concurrent_runs_share_a_definition(url):
    server = MCPServerHTTP(url=f"{url}#addUp", headers=HEADERS)

    async def run(n):
        async with connect([server]) as (add,):
            return await add.arun(a=n)

    assert await asyncio.gather(*map(run, range(10))) == [str(n + 1) for n in range(10)]


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_server_that_dies_fails_its_calls_and_not_the_caller(transport):
    with http_server() if transport == "http" else anyio.CancelScope() as url:
        async with connect([stdio() if transport == "stdio" else {"url": url, "headers": HEADERS}]) as tools:
            for name in ("die", "about"):
                with pytest.raises(ToolError, match="may or may not have taken effect"):
                    await by_name(tools)[name].arun()


async def test_a_slow_call_times_out(url):
    async with connect([MCPServerHTTP(url=f"{url}#hang", headers=HEADERS, timeout=0.1)]) as (hang,):
        with pytest.raises(ToolError, match=r"did not answer in 0\.1 s"):
            await hang.arun()


async def test_tools_are_chosen_guarded_and_kept_apart(url):
    keep = create_static_tool_filter(["fail", "about", "die"], blocked_tool_names=["die"])
    servers = [
        MCPServerHTTP(url=url, headers=HEADERS, name="shop", tool_filter=keep, requires_approval=["fail"]),
        MCPServerHTTP(url=url, headers=HEADERS, tools=["about"], requires_approval=True),
    ]
    async with connect(servers) as tools:
        guarded = {tool.spec.name: tool.requires_approval for tool in tools}
        assert guarded == {"shop_about": False, "fail": True, "server2_about": True}
        assert "pid" in await tools[2].arun()
    with pytest.raises(DefinitionError, match=r"no tool 'fial'.*'fail'"):
        async with connect([MCPServerHTTP(url=url, headers=HEADERS, requires_approval=["fial"])]):
            pass


async def test_a_server_that_cannot_be_used_is_a_clear_error_without_secrets(url):
    crash = ["-Sc", "import os, sys; sys.exit('bad token ' + os.environ['TOKEN'])"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = {
            "no-such-program": {"command": "./no-such-program", "env": {"TOKEN": "s3cret"}},
            r"bad token \*\*\*": {"command": sys.executable, "args": crash, "env": {"TOKEN": "s3cret"}},
            "NOT_SET is not set": {"url": url, "headers": {"Authorization": "Bearer ${NOT_SET}"}},
            "HTTP 401": {"url": f"{url}?key=s3cret", "headers": {"Authorization": "Bearer s3cret"}},
            "url and headers": {"url": url, "headers": {"Authorization": "Bearer s3cret\nx"}},
            "onnect": f"http://me:s3cret@127.0.0.1:{closed.getsockname()[1]}/s3cret",
        }
        for said, server in cases.items():
            with pytest.raises(CrewError, match=said) as caught:
                async with connect([server]):
                    pass
            assert "s3cret" not in f"{caught.value} {as_server(server)!r} {as_server(server).model_dump()}"


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("crewai-amp:finance", "http://"),
        (5, "Each entry"),
        ({"command": "x", "tool_filer": None, "tols": ["a"]}, "Did you mean 'tools'"),
        ({"command": "x", "tool_filter": lambda context, tool: True}, "one argument"),
    ],
)
def test_a_bad_entry_is_refused(entry, said):
    with pytest.raises(DefinitionError, match=said):
        as_server(entry)


async def test_a_missing_sdk_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "crewrt.tools.mcp.connection", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(DefinitionError, match="`mcp` extra"):
        async with connect([stdio()]):
            pass


@posix
def test_an_adapter_serves_several_runs_from_one_process_until_it_is_left():
    with MCPServerAdapter(StdioServerParameters(command=sys.executable, args=[str(SCRIPT)])) as tools:
        pid = json.loads(tools["about"].run())["pid"]
        for kickoff in (lambda crew: crew.kickoff(), lambda crew: asyncio.run(crew.akickoff())):
            stage = Stage(A=[tool_call("add_up", a=2), tool_call("about"), "done"])
            kickoff(stage.crew(stage.task("A", tools=tools)))
            assert stage.results("A")[0] == "3" and json.loads(stage.results("A")[1])["pid"] == pid
        assert tools["addUp"].idempotent and not tools["fail"].idempotent
        with pytest.raises(ToolError, match="Out of stock"):
            tools["fail"].run()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    with pytest.raises(ToolError, match="stopped"):
        tools[0].run(a=1)


def test_an_adapter_takes_crewais_dicts_and_names_of_tools(url):
    server = {"url": url, "transport": "streamable-http", "headers": HEADERS, "sse_read_timeout": 30}
    adapter = MCPServerAdapter(server, "add_up", connect_timeout=20)
    [add] = adapter.tools
    adapter.stop()
    with adapter:
        assert add.run(a=1) == adapter.tools[0].run(a=1) == "2"
    with pytest.raises(DefinitionError, match="no tool 'nothing'"):
        MCPServerAdapter(server, "nothing")
    with pytest.raises(CrewError, match="401"):
        MCPServerAdapter({**server, "headers": {}})
    with http_server("sse") as older, MCPServerAdapter({"url": older, "headers": HEADERS}) as tools:
        assert tools["addUp"].run(a=4) == "5"


def test_stopping_an_adapter_fails_the_calls_that_wait_on_it():
    async def stop_during_call(adapter):
        waiting = asyncio.create_task(adapter.tools["hang"].arun())
        await adapter.tools["addUp"].arun(a=1)
        await asyncio.to_thread(adapter.stop)
        await waiting

    with pytest.raises(ToolError, match="may or may not"):
        asyncio.run(stop_during_call(MCPServerAdapter(stdio())))


def test_a_program_that_never_stops_its_adapter_still_ends():
    code = "from crewrt.tools import MCPServerAdapter as A; A({'command': sys.executable, 'args': sys.argv[1:]})"
    done = run_python(code, str(SCRIPT))
    assert (done.returncode, done.stderr) == (0, "")
