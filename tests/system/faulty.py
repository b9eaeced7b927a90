"""A loopback chat-completions server that misbehaves on a share of its requests."""

import asyncio
import json
import random
import re
import socket
import struct
import threading
from collections import Counter
from contextlib import contextmanager, suppress

FAULTS = ("429", "500", "html", "reset", "stall", "trickle", "cut", "invalid", "empty")


def head(status, kind="application/json", *more):
    return "\r\n".join([f"HTTP/1.1 {status} X", f"content-type: {kind}", *more, "", ""]).encode()


def whole(status, body, kind="application/json", *more):
    return head(status, kind, f"content-length: {len(body)}", *more) + body


def completion(request, say):
    """Task <A> of input #7# is answered "A:7", after one call of its tool if it has one."""
    prompt = json.dumps(request["messages"])
    text = f"{re.search(r'<(.)>', prompt)[1]}:{prompt.split('#')[1]}" if say is None else say
    deltas, finish = [{"content": letter} for letter in text], "stop"
    message = {"content": text}
    if request.get("tools") and request["messages"][-1]["role"] != "tool" and say is None:
        call = {"index": 0, "id": "c", "function": {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}}
        message, finish = {"tool_calls": [call]}, "tool_calls"
        deltas = [message]
    if not request.get("stream"):
        return json.dumps({"choices": [{"message": message, "finish_reason": finish}]}).encode()
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return "".join(
        f"data: {data}\n\n" for data in [*(json.dumps({"choices": [c]}) for c in choices), "[DONE]"]
    ).encode()


class Faulty:
    def __init__(self, share, say):
        self.share, self.say, self.random = share, say, random.Random(0)
        self.served, self.waiting = Counter(), 0

    async def attend(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                length = int(re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1])
                if not await self.reply(json.loads(await reader.readexactly(length)), reader, writer):
                    break
        writer.close()

    async def reply(self, request, reader, writer):
        """Answer, and say whether the connection can be used again."""
        fault = self.random.choice(FAULTS) if self.random.random() < self.share else None
        self.served[fault] += 1
        body = completion(request, "" if fault == "empty" else self.say)
        kind = "text/event-stream" if request.get("stream") else "application/json"
        if fault == "reset":
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif fault == "stall" or "STALL" in str(request):
            self.waiting += 1
            try:
                await reader.read()
            finally:
                self.waiting -= 1
        elif "ENDLESS" in str(request):
            writer.write(head(200, kind) + (b"data: " if request.get("stream") else b"") + b'{"a": "')
            while True:
                writer.write(b"x" * 2**20)
                await writer.drain()
        elif fault == "trickle":
            writer.write(head(200, kind))
            while not reader.at_eof():
                writer.write(b" ")
                await writer.drain()
                await asyncio.sleep(0.05)
        elif fault == "cut":
            writer.write(head(200, kind) + body[: len(body) // 2])
        else:
            replies = {
                "429": whole(429, b'{"error": "slow down"}', "application/json", "retry-after: 0.001"),
                "500": whole(500, b'{"error": "oops"}'),
                "html": whole(502, b"<html><h1>Bad Gateway</h1></html>", "text/html"),
                "invalid": whole(200, b'{"choices": [{"mess', kind),
            }
            writer.write(replies.get(fault) or whole(200, body, kind))
            return True
        return False


@contextmanager
def serve(share=0.0, say=None):
    faulty, ready = Faulty(share, say), threading.Event()

    async def main():
        faulty.loop, faulty.stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(faulty.attend, "127.0.0.1", 0, backlog=4096)
        faulty.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        ready.set()
        await faulty.stop.wait()
        server.close()

    thread = threading.Thread(target=asyncio.run, args=(main(),))
    thread.start()
    ready.wait()
    try:
        yield faulty
    finally:
        faulty.loop.call_soon_threadsafe(faulty.stop.set)
        thread.join()
