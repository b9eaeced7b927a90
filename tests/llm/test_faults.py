"""Retries, fallbacks and cancellation, against a server that misbehaves."""

import asyncio
import gzip
import random
import threading
import traceback

import anyio
import pytest

from crewrt.errors import ContextOverflowError, IncompleteReplyError, ModelError, ModelTimeoutError
from crewrt.llm import Request, framing, http, sending
from tests.llm.provider import HELLO, Handler, Provider, as_bytes, chat, chat_stream, delta, error, sse, streamed

PAGE = b"<html><style>p {color: red}</style><h1>Bad\n gateway</h1></html>"


def cut(handler):
    handler.begin()
    handler.chunk(sse(delta(content="Wro")))


def stall_midway(handler):
    cut(handler)
    handler.stall()


def trickle(handler):
    handler.begin()
    while not handler.server.hung_up.wait(0.01):
        handler.chunk(b": wait\n")


def not_http(handler):
    handler.wfile.write(b"SSH-2.0\r\n\r\n")


FAULTS = [
    error(429),
    error(500),
    error(529),
    (502, PAGE, {}),
    PAGE,
    b"",
    b'{"choices": [',
    b"[" * 100_000,
    b"data: {oops}\n\n",
    sse(delta(content="Wro")),
    {"choices": []},
    (200, b"not gzip", {"content-encoding": "gzip"}),
    Handler.reset,
    cut,
    not_http,
]


@pytest.mark.parametrize("fault", FAULTS, ids=range(len(FAULTS)))
async def test_a_passing_fault_is_retried_and_a_lasting_one_is_a_model_error(server, fault):
    assert await server.llm(fault, fault, chat()).acall("?") == "Hi"
    assert len(server.requests) == 3
    with pytest.raises(ModelError, match=r"gpt-4o at 127\.0\.0\.1"):
        await server.llm(fault, max_retries=9).send(Request(HELLO, max_retries=1))
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    "fault",
    [
        error(400),
        error(401),
        error(404),
        error(429, code="insufficient_quota"),
        error(429, code="project_spend_limit_exceeded"),
        error(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "0s"}]),
        error(429, "", {"retry-after": "3600"}),
    ],
)
async def test_what_a_retry_cannot_mend_is_raised_at_once(server, fault):
    with pytest.raises(ModelError) as raised:
        await server.llm(fault).acall("?")
    assert (raised.value.status, len(server.requests)) == (fault[0], 1)


async def test_an_error_page_is_shown_as_plain_harmless_text(server):
    with pytest.raises(ModelError, match=r"status 502: Bad gateway \\x1b\[2J$"):
        await server.llm((502, PAGE + b"\x1b[2J", {}), max_retries=0).acall("?")


@pytest.mark.parametrize(
    "fault",
    [
        error(503, "", {"retry-after": "7"}),
        error(429, "", {"retry-after-ms": "7000"}),
        error(429, details=[{"retryDelay": "7s"}]),
        error(429, "", {"retry-after": "Thu, 01 Jan 1970 00:00:17 GMT"}),
    ],
)
async def test_the_wait_that_a_provider_asks_for_is_kept(server, monkeypatch, fault):
    class Waited(Exception):
        pass

    async def sleep(seconds):
        raise Waited(seconds)

    monkeypatch.setattr(sending, "sleep", sleep)
    monkeypatch.setattr("time.time", lambda: 10)
    with pytest.raises(Waited) as raised:
        await server.llm(fault).acall("?")
    assert 7 <= raised.value.args[0] <= 9


async def test_a_connection_that_was_closed_is_tried_again_at_once_but_only_once(server, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(sending, "sleep", sleep)
    llm = server.llm(chat(), lambda _: None, Handler.reset, chat())
    assert [await llm.acall("?") for _ in range(2)] == ["Hi", "Hi"]
    assert [wait > 0 for wait in waits] == [False, True]


async def test_the_reader_is_told_to_drop_what_a_failed_attempt_streamed(server):
    reply, deltas = await streamed(server.llm(sse(delta(content="Wro")), error(500), chat_stream("Ri", "ght")))
    assert (reply.text, deltas) == ("Right", ["Wro", None, "Ri", "ght"])


@pytest.mark.parametrize("fault", [Handler.stall, stall_midway, trickle])
async def test_a_stall_or_a_trickle_times_out(server, fault):
    await server.llm().acall("?")
    with pytest.raises(ModelTimeoutError, match=r"0\.1 s") as raised:
        await streamed(server.llm(fault, timeout=0.1, max_retries=0))
    assert raised.value.retryable


async def test_a_finished_stream_that_is_never_closed_is_an_answer(server, monkeypatch):
    def linger(handler):
        handler.begin()
        handler.chunk(chat_stream("Hi"))
        handler.stall()

    monkeypatch.setattr(http, "_LINGER", 0.01)
    assert (await streamed(server.llm(linger)))[0].text == "Hi"


@pytest.mark.parametrize(
    ("status", "start", "piece", "refusal"),
    [
        (200, b'{"a": "', b"x", "limit of 1 MiB"),
        (200, b"data: ", b"x", "limit of 1 MiB"),
        (200, b":\n", sse(delta(content="x")), "limit of 2 MiB"),
        (400, b"x", b"x", "status 400: x{500}$"),
    ],
)
async def test_an_endless_body_is_refused(server, monkeypatch, status, start, piece, refusal):
    def endless(handler):
        handler.begin(status)
        handler.chunk(start)
        while True:
            handler.chunk(piece * 1000)

    monkeypatch.setattr(framing, "MAX_JSON_BYTES", 2**20)
    monkeypatch.setattr(framing, "MAX_STREAM_BYTES", 2**21)
    with pytest.raises(ModelError, match=refusal):
        await server.llm(endless).acall("?")
    assert len(server.requests) == 1


async def test_a_compressed_reply_is_read(server):
    assert await server.llm((200, gzip.compress(as_bytes(chat())), {"content-encoding": "gzip"})).acall("?") == "Hi"


async def test_deltas_arrive_at_once_and_a_slow_reader_is_no_timeout(server, monkeypatch):
    read, batches, loop = threading.Event(), [], asyncio.get_running_loop()

    def paced(handler):
        handler.begin()
        handler.chunk(sse(delta(content="A"), delta(content="B")))
        read.wait(10)
        handler.chunk(chat_stream("C"))
        handler.chunk(b"")

    async def slowly(batch):
        batches.append(batch)
        monkeypatch.setattr(loop, "time", lambda now=loop.time: now() + 1000)
        await asyncio.sleep(0.001)
        read.set()

    await server.llm(paced, timeout=20, max_retries=0).send(Request(HELLO, on_delta=slowly))
    assert batches == [["A", "B"], ["C"]]


@pytest.mark.parametrize("problem", [OSError("Disk full"), ModelError("Mine", retryable=True), ValueError("Bad")])
async def test_the_readers_own_error_is_raised_untouched_and_closes_the_request(server, problem):
    async def fail(batch):
        raise problem

    said = str(problem)
    with pytest.raises(type(problem)) as raised:
        await server.llm(stall_midway, fallbacks=[server.llm(stall_midway)]).send(Request(HELLO, on_delta=fail))
    assert (raised.value, str(raised.value), len(server.requests)) == (problem, said, 1)
    assert await asyncio.to_thread(server.hung_up.wait, 10)


@pytest.mark.parametrize("fault", [Handler.stall, stall_midway])
@pytest.mark.parametrize("by_scope", [False, True])
async def test_cancelling_closes_the_connection_and_leaves_nothing(server, fault, by_scope):
    llm, scope, before = server.llm(fault, chat(), max_concurrency=1), anyio.CancelScope(), asyncio.all_tasks()

    async def ask():
        with scope:
            await streamed(llm)

    task = asyncio.create_task(ask())
    await asyncio.to_thread(server.stalled.wait, 10)
    (scope if by_scope else task).cancel()
    await asyncio.wait([task])
    assert scope.cancelled_caught if by_scope else task.cancelled()
    assert asyncio.all_tasks() == before
    assert await asyncio.to_thread(server.hung_up.wait, 10)
    assert await llm.acall("?") == "Hi"


async def test_concurrent_requests_get_their_own_answers_when_a_third_fail(server):
    luck = random.Random(0)

    def flaky(handler):
        step = luck.choice(FAULTS) if luck.random() < 0.3 else chat_stream(*handler.body["messages"][0]["content"])
        return step(handler) if callable(step) else step

    llm = server.llm(flaky, max_retries=20)
    replies = await asyncio.gather(*(llm.acomplete(str(number), stream=True) for number in range(200)))
    assert [reply.text for reply in replies] == [str(number) for number in range(200)]


async def test_a_fallback_takes_over_with_its_own_key_when_retries_are_used_up(server):
    with Provider() as other:
        spare = other.llm(api="anthropic", api_key="other-key")
        reply, deltas = await streamed(server.llm(sse(delta(content="Wro")), max_retries=1, fallbacks=[spare]))
    assert (reply.provider, reply.model, deltas) == ("anthropic", "claude-sonnet-4-5", ["Wro", None] * 2 + ["Hi"])
    assert (other.requests[0].headers["x-api-key"], other.requests[0].headers["authorization"]) == ("other-key", None)


async def test_when_all_fail_each_is_tried_once_and_named(server):
    first, second = server.llm(model="openai/first"), server.llm(error(401), model="openai/second")
    first.fallbacks, second.fallbacks = [second], [first]
    with pytest.raises(ModelError, match="second at") as raised:
        await first.acall("?")
    assert "first at" in raised.value.__notes__[0]
    assert len(server.requests) == 2


async def test_an_overflow_is_left_to_the_caller_and_not_to_a_fallback(server):
    spare = server.llm()
    with pytest.raises(ContextOverflowError):
        await server.llm(error(400, code="context_length_exceeded"), chat(), fallbacks=[spare]).acall("?")


def test_call_asks_again_after_an_empty_reply_and_continues_a_cut_off_one(server):
    assert server.llm(chat(""), chat("One, ", "length"), chat("two.")).call("Count") == "One, two."
    assert server.llm(chat("One", "length"), max_tokens=1).call("Count") == "One"
    with pytest.raises(IncompleteReplyError):
        server.llm(chat(None)).call("Count")


@pytest.mark.parametrize("fault", [error(401, "Bad key sk-test-0123456789 or token-abcdefgh"), not_http, Handler.reset])
async def test_keys_show_in_no_error_repr_or_dump(server, fault):
    address = server.url.replace("//", "//me:password-abc@") + "?key=query-abcdefgh"
    llm = server.llm(fault, max_retries=0, base_url=address, headers={"X-Token": "token-abcdefgh"})
    with pytest.raises(ModelError) as raised:
        await llm.acall("?")
    assert raised.value.__context__ is None
    shown = "".join([*traceback.format_exception(raised.value), repr(llm), str(llm), llm.model_dump_json()])
    assert not [it for it in ("0123456789", "password-abc", "query-abc", "token-abc") if it in shown]
    assert server.requests[0].path == "/chat/completions?key=query-abcdefgh"
