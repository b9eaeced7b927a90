"""The shared client: reuse, proxies, certificates, redirects, and its end."""

import asyncio
import gc
import os
import ssl
import subprocess
import sys
import threading
import traceback
import weakref
from contextlib import closing

import httpx
import pytest
import trustme

from crewrt import Agent, Crew, Task
from crewrt.errors import DefinitionError, ModelError
from crewrt.llm import LLM
from crewrt.llm.http import peek, post_json
from crewrt.llm.providers import find_route
from tests.kit import run_python
from tests.llm.provider import Provider, as_bytes, chat, chat_stream, error


async def test_one_connection_serves_request_after_request_and_keeps_no_cookie(server):
    cookie = {"set-cookie": "user=1"}
    llm = server.llm((200, chat(), cookie), chat_stream("Hi"), error(500), (200, chat(), cookie))
    for stream in (False, True, False):
        await llm.acomplete("?", stream=stream)
    assert len({it.port for it in server.requests}) == 1
    assert [it.headers["cookie"] for it in server.requests] == [None] * 4


async def test_a_reply_may_follow_hints_and_end_only_with_its_connection(server):
    def old_fashioned(handler):
        handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\n" + as_bytes(chat("First")))

    llm = server.llm(old_fashioned, chat("Second"), max_retries=0)
    assert [await llm.acall("?"), await llm.acall("?")] == ["First", "Second"]


def framed(status, body):
    return b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(as_bytes(body)), as_bytes(body))


def llm_at(listening, scheme="http"):
    url = f"{scheme}://127.0.0.1:{listening.sockets[0].getsockname()[1]}"
    return LLM("openai/x", base_url=url, max_retries=0, timeout=10)


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_connection_with_a_request_half_sent_is_not_used_again(scheme, tls, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    replies = [(413, error(413, "Too much")[1]), (200, chat())]
    writers = []

    async def answer_unread(reader, writer):
        writers.append(writer)
        await reader.readuntil(b"\r\n\r\n")
        writer.write(framed(*replies.pop(0)))

    async with await asyncio.start_server(answer_unread, "127.0.0.1", ssl={"https": tls}.get(scheme)) as listening:
        llm = llm_at(listening, scheme)
        with pytest.raises(ModelError, match="Too much"):
            await llm.acall("word " * 5_000_000)
        assert await llm.acall("?") == "Hi"
        for writer in writers:
            writer.transport.abort()


async def test_a_cancelled_request_is_not_sent_to_its_end():
    connections, prompt = asyncio.Queue(), "word " * 5_000_000
    async with await asyncio.start_server(lambda *pair: connections.put_nowait(pair), "127.0.0.1") as listening:
        asking = asyncio.create_task(llm_at(listening).acall(prompt))
        reader, writer = await connections.get()
        await reader.readuntil(b"\r\n\r\n")
        asking.cancel()
        await asyncio.wait([asking])
        received = await reader.read()
        writer.close()
    assert len(received) < len(prompt)


async def test_a_reply_that_came_to_an_idle_connection_answers_no_request():
    writers = []

    async def answer(reader, writer):
        writers.append(writer)
        await reader.readuntil(b"\r\n\r\n")
        writer.write(framed(200, chat(f"Reply {len(writers)}")))

    async with await asyncio.start_server(answer, "127.0.0.1") as listening:
        llm = llm_at(listening)
        assert await llm.acall("?") == "Reply 1"
        writers[0].write(framed(200, chat("Stray")))
        for _ in range(5):  # turns of the loop, in which the client reads it
            await asyncio.sleep(0)
        assert await llm.acall("?") == "Reply 2"
        for writer in writers:
            writer.close()


async def test_a_client_of_your_own_keeps_its_accept_header(server):
    async with httpx.AsyncClient(headers={"accept": "application/json"}) as client:
        await server.llm(client=client).acall("?")
    await server.llm().acall("?")
    assert [it.headers["accept"] for it in server.requests] == ["application/json", "*/*"]


async def test_a_look_at_a_server_outlasts_a_kept_connection_that_it_closes():
    async def answer_once(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\n[1]")
        writers.append(writer)
        await reader.read(1)
        writer.close()

    writers = []
    async with await asyncio.start_server(answer_once, "127.0.0.1") as listening:
        url = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/props"
        assert [await peek(url, {}, None), await peek(url, {}, None)] == [[1], [1]]
        for writer in writers:
            writer.close()
            await writer.wait_closed()


async def test_connections_are_not_capped(server):
    everyone = threading.Barrier(150, timeout=30)
    llm = server.llm(lambda _: chat(str(everyone.wait())), max_retries=0)
    assert len(set(await asyncio.gather(*(llm.acall("?") for _ in range(150))))) == 150


@pytest.mark.parametrize("own_client", [False, True])
async def test_a_redirect_is_not_followed(server, own_client):
    async with httpx.AsyncClient(follow_redirects=True, headers={"x-team": "blue"}) as client:
        with Provider() as other, pytest.raises(ModelError, match="redirect"):
            await server.llm((307, b"", {"location": other.url}), client=client if own_client else None).acall("?")
    assert other.requests == []
    assert server.requests[0].headers["x-team"] == ("blue" if own_client else None)


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", True), ("example.org, 127.0.0.1", False)])
async def test_the_environments_proxy_is_used(server, monkeypatch, no_proxy, proxied):
    with Provider() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "me:pw@"))
        monkeypatch.setenv("NO_PROXY", no_proxy)
        await server.llm().acall("?")
    seen = [(it.path, it.headers["proxy-authorization"]) for it in proxy.requests]
    assert seen == [(f"{server.url}/chat/completions", "Basic bWU6cHc=")] * proxied
    assert len(server.requests) == (not proxied)


@pytest.mark.parametrize(
    "address",
    ["http://me:hunter#2@{}", "http://me:hunter/2@{}", "http://me:hunter2@", "me:hunter€@{}", "m%3Ae:hunter2@{}"],
)
async def test_a_proxy_whose_address_is_not_valid_is_refused_without_showing_its_password(server, monkeypatch, address):
    monkeypatch.setenv("HTTP_PROXY", address.format(server.url.split("/")[2]))
    monkeypatch.setenv("NO_PROXY", "")
    with pytest.raises(DefinitionError, match="proxy") as raised:
        await server.llm(max_retries=0).acall("?")
    assert "hunter" not in "".join(traceback.format_exception(raised.value))


async def test_a_socks_proxy_is_not_silently_bypassed(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http", "socks5"))
    with pytest.raises(DefinitionError, match="socks"):
        await server.llm().acall("?")


@pytest.fixture
def tls(tmp_path):
    """A server's side of TLS, whose issuer is in cert.pem."""
    issuer, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.cert_pem.write_to_path(tmp_path / "cert.pem")
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    return context


async def test_https_goes_through_one_tunnel_and_the_proxys_login_stays_outside_it(tls, tmp_path, monkeypatch):
    asked, closed = [], asyncio.Event()

    async def copy(source, target):
        with closing(target):
            while data := await source.read(65536):
                target.write(data)

    async def tunnel(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", secure.server_port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer), return_exceptions=True)
        closed.set()

    with Provider(tls) as secure:
        async with await asyncio.start_server(tunnel, "127.0.0.1") as proxy:
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            monkeypatch.setenv("NO_PROXY", "")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
            llm = secure.llm(chat(), (200, chat(), {"connection": "close"}), api_key="sk-private")
            assert [await llm.acall("?"), await llm.acall("?")] == ["Hi", "Hi"]
            await closed.wait()
    [head] = asked
    assert head.startswith(f"CONNECT 127.0.0.1:{secure.server_port} ") and "Basic bWU6cHc=" in head
    assert "sk-private" not in head
    assert [(it.path, it.headers["proxy-authorization"]) for it in secure.requests] == [("/chat/completions", None)] * 2


def test_certificates_are_verified_against_the_environments_bundle(server, tls, tmp_path, monkeypatch):
    with Provider(tls) as secure:
        with pytest.raises(ModelError, match="SSL_CERT_FILE") as raised:
            asyncio.run(secure.llm().acall("?"))
        assert not raised.value.retryable
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        with pytest.raises(DefinitionError, match=r"missing\.pem"):
            asyncio.run(secure.llm().acall("?"))
        assert asyncio.run(server.llm().acall("?")) == "Hi"  # plain HTTP loads no certificates
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert asyncio.run(secure.llm().acall("?")) == "Hi"


@pytest.mark.parametrize(("bundle", "said"), [("cert.pem", "Hi"), ("missing.pem", "missing.pem cannot be loaded")])
def test_a_programs_first_request_can_be_over_tls(bundle, said, tls, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / bundle))
    script = """
        from crewrt import LLM, CrewError
        try:
            print(LLM("openai/x", base_url=sys.argv[1], max_retries=0).call("?"))
        except CrewError as error:
            print(error)
    """
    with Provider(tls) as secure:
        done = run_python(script, secure.url)
    assert said in done.stdout and done.stderr == ""


async def test_a_finished_run_is_not_kept_by_its_requests_time_limits(server):
    class Deps:
        pass

    crew = Crew(tasks=[Task(description="Greet.", agent=Agent(role="Host", llm=server.llm()))])
    await crew.akickoff()  # the connection and its timers belong to this run
    deps = Deps()
    seen = weakref.ref(deps)
    await crew.akickoff(deps=deps)
    del deps
    await crew.akickoff()  # so that it is not the latest
    gc.collect()
    assert seen() is None


async def test_post_json_retries_and_maps_errors(server):
    server.script = [error(503), {"data": [1]}, error(401, "Bad key")]
    endpoint = find_route("openai/embed", server.url).endpoint("embeddings")
    assert await post_json(endpoint, {"input": "a"}) == {"data": [1]}
    with pytest.raises(ModelError, match=r"Bad key\. No key was sent"):
        await post_json(endpoint, {})


ENDINGS = {
    "asyncio.run": "for _ in range(2): asyncio.run(llm.acall('?'))",
    "blocking": "llm.call('?')",
    "loop left open": "loop = asyncio.new_event_loop(); loop.run_until_complete(llm.acall('?'))",
    "loop closed by hand": """
for _ in range(2):
    loop = asyncio.new_event_loop(); loop.run_until_complete(llm.acall('?')); loop.close()
""",
    "fork": """
llm.call('?')
if os.fork() == 0:
    sys.exit(llm.call('?') != 'Hi')
assert os.wait()[1] == 0 and llm.call('?') == 'Hi'
""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_process_ends_in_silence(server, ending):
    if ending == "fork" and not hasattr(os, "fork"):
        pytest.skip("this system cannot fork")
    script = f"""
import asyncio, os, sys
from crewrt.llm import LLM
llm = LLM('openai/x', base_url={server.url!r}, timeout=20, max_retries=0)
llm.check()
assert not sys.modules.keys() & {{'httpx', 'aiohttp', 'genai_prices', 'crewrt.llm.codecs.chat'}}
{ENDINGS[ending]}"""
    # A loop that is mishandled warns about itself, and Python warns of any fork once there are threads.
    warnings = ["-Wdefault"] if ending in ("asyncio.run", "blocking") else ["-Wignore"]
    done = subprocess.run([sys.executable, *warnings, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    if ending == "fork":
        parent, child, again = (it.port for it in server.requests)
        assert parent == again != child
