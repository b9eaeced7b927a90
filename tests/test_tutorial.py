"""The tutorial works as written: its files are saved, and its commands typed into one shell, in the page's order.

A block with a `title` is that file, or a diff of it. An `sh` block is run, and a `text` block is what it must print.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.kit import ROOT

pytestmark = pytest.mark.skipif(
    os.name != "posix" or not (shutil.which("bash") and shutil.which("curl")), reason="it needs bash and curl"
)

FENCE = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)
QUESTION_ID = re.compile(r"\b[0-9a-f]{12}\b")
VARYING = re.compile(
    r"""\b[0-9a-f]{12}\b | \be-[0-9a-f]{8}\b        # ids
      | \d{4}-\d\d-\d\d\ [\d:]{8} | \d{10}\.\d+     # dates
      | [\d.]+\ ?s\b                                # durations
      | (,\ )?([\d,]+\ tokens | <?\$\d+\.\d+ | cost\ unknown)
      | "status":"(queued|running|paused|completed)"  # a served run goes on while the server replies
      | scripted | gpt-6-luna""",
    re.VERBOSE,
)


@dataclass
class Block:
    language: str
    file: str
    text: str


def blocks_of(text):
    return [Block(*found) for found in FENCE.findall(text)]


def save(block, folder):
    file = folder / block.file
    if block.language != "diff":
        file.write_text(block.text)
        return
    lines = block.text.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if not line.startswith("+"))
    new = "".join(line[1:] for line in lines if not line.startswith("-"))
    assert file.read_text().count(old) == 1, block.text
    file.write_text(file.read_text().replace(old, new))


def steady(output):
    return VARYING.sub("", output).split()


@contextmanager
def shell():
    """A function that types commands into bash, and returns what they print. Nothing outlives the block."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["bash"], text=True, start_new_session=True, **pipes) as bash:

        def stop():
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)

        def run(commands):
            bash.stdin.write(f"{{ {commands}}} < /dev/null 2>&1\necho END-OF-BLOCK\n")
            bash.stdin.flush()
            printed = ""
            while (line := bash.stdout.readline()) != "END-OF-BLOCK\n":
                assert line, f"These never finished:\n{commands}\n{printed}"
                printed += line
            return re.sub(r"(?m)^bash: line \d+: +\d+ Killed .*\n", "", printed)

        watchdog = threading.Timer(120, stop)  # the page's `until` loops have no limit of their own
        watchdog.start()
        try:
            yield run
        finally:
            watchdog.cancel()
            stop()


@contextmanager
def hosted_model(answer):
    """A chat-completions server that replies as `answer` does. It keeps the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request)
            if self.headers["authorization"] != "Bearer your-key":
                self.send_error(401)
                return
            reply = answer(SimpleNamespace(messages=request["messages"], tools=request.get("tools")))
            kind, body = completion(reply, f"call-{len(requests)}", request.get("stream"))
            self.send_response(200)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
            thread.join()


def completion(reply, call_id, is_streamed):
    if isinstance(reply, str):
        message, finish = {"content": reply}, "stop"
    else:
        [call] = reply.tool_calls
        function = {"name": call.name, "arguments": call.arguments}
        message, finish = {"tool_calls": [{"index": 0, "id": call_id, "function": function}]}, "tool_calls"
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    choice = {"delta" if is_streamed else "message": message, "finish_reason": finish}
    body = json.dumps({"choices": [choice], "usage": usage})
    if is_streamed:
        return "text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n"
    return "application/json", body


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def follow(blocks):
    """Do as the blocks say. As a reader does, answer a question by the id that was really printed."""
    port, ids, printed = free_port(), {}, ""
    with shell() as run:
        for block in blocks:
            if block.file:
                save(block, Path("refunds"))
            elif block.language == "sh":
                commands = QUESTION_ID.sub(lambda shown: ids[shown[0]], block.text)
                printed = run(re.sub(r"\b8000\b", port, commands))
            else:
                assert steady(printed) == steady(block.text), printed
                ids.update(zip(QUESTION_ID.findall(block.text), QUESTION_ID.findall(printed), strict=True))
    assert Path("refunds/ledger.txt").read_text() == "A1 40\nA2 450\nA3 60\nA4 300\n"


@pytest.fixture
def page(monkeypatch):
    """The blocks of the numbered steps, and those for a reader with no key."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a reader has none of this project's plugins
    steps, keyless = (ROOT / "docs/tutorial.md").read_text("utf-8").split("\n## Without a key\n")
    return blocks_of(steps), blocks_of(keyless)


def test_the_tutorial_works_with_a_hosted_model(page, monkeypatch):
    steps, (script, _) = page
    stand_in = {}
    exec(script.text, stand_in)

    with hosted_model(stand_in["answer"]) as (url, requests):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        follow(steps)

    killed_run = [request for request in requests if "is jammed" in str(request) and request.get("tools")]
    assert len(killed_run) == 4  # one for each tool and one for the report, so the resume repeated none


def test_the_tutorial_works_with_no_key(page):
    steps, keyless = page
    steps = [block for block in steps if block.file != ".env"]
    after_crew = [block.file for block in steps].index("crew.yaml") + 1

    follow(steps[:after_crew] + keyless + steps[after_crew:])
