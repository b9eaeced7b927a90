"""How many small, checkable jobs a small model gets done under crewrt and under CrewAI, and for how many tokens.

    OLLAMA_HOST=localhost:11434 MODEL=ollama/smollm2 python benchmarks/small_models.py crewrt crewai

Change prompts against `--half tuning` only, so that the held-out half says how well they carry over.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import redirect_stdout
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any

from small_jobs import HALVES, Job, effects

sys.path.insert(0, str(Path(__file__).parent / "peers"))
import environments

# The same for both frameworks.
MAX_ITER = 4
MAX_TOKENS = 200
MAX_REPLIES = 8


class Meter(ThreadingHTTPServer):
    """Stands between a framework and the server. It counts tokens, and refuses a job that has used up its share."""

    def __init__(self, upstream: str, verbose: bool) -> None:
        super().__init__(("127.0.0.1", 0), Forward)
        self.upstream, self.verbose = upstream, verbose
        self.begin(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def begin(self, seconds: float) -> None:
        self.tokens = self.replies = 0
        self.deadline = time.monotonic() + seconds
        self.stopped = ""

    def count(self, reply: dict[str, Any]) -> None:
        """Of chat completions, or of Ollama's own API."""
        if "choices" in reply:
            message, tokens = reply["choices"][0]["message"], reply["usage"]["total_tokens"]
        elif "message" in reply:
            message, tokens = reply["message"], reply["prompt_eval_count"] + reply["eval_count"]
        else:
            return
        self.replies += 1
        self.tokens += tokens
        if self.verbose:
            print(f"    {message['content']!r}", file=sys.stderr)


class Forward(BaseHTTPRequestHandler):
    server: Meter

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        meter, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        if meter.replies >= MAX_REPLIES:
            meter.stopped = "out of replies"
        elif time.monotonic() > meter.deadline:
            meter.stopped = "out of time"
        status, reply = 400, json.dumps({"error": {"message": meter.stopped}}).encode()
        if not meter.stopped:
            status, reply = self.forward(body)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def forward(self, body: bytes) -> tuple[int, bytes]:
        meter, connection = self.server, HTTPConnection(self.server.upstream)
        connection.request("POST", self.path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        reply = response.read()
        connection.close()
        if response.status == 200:
            meter.count(json.loads(reply))
        return response.status, reply


def attempt(framework: str, job: Job, url: str) -> bool:
    library, tool = import_module(framework), import_module(f"{framework}.tools").tool

    def guardrail(output):  # CrewAI refuses most annotations here
        if job.rule(output.raw.strip()):
            return True, output.raw
        return False, job.feedback

    llm = library.LLM(model=os.environ["MODEL"], base_url=url, temperature=0, max_tokens=MAX_TOKENS)
    persona = {"role": "Assistant", "goal": "Do the task", "backstory": "You are careful and brief."}
    agent = library.Agent(**persona, llm=llm, tools=[tool(function) for function in job.tools], max_iter=MAX_ITER)
    tasks = []
    if job.before:
        tasks.append(library.Task(description=job.before, expected_output="One sentence.", agent=agent))
    checks = {"output_pydantic": job.output, "guardrail": guardrail if job.rule else None}
    tasks.append(library.Task(description=job.task, expected_output=job.expected, agent=agent, **checks))
    result = library.Crew(agents=[agent], tasks=tasks).kickoff()
    return job.passed(result.raw, result.pydantic)


def measure(framework: str, options: argparse.Namespace) -> None:
    meter = Meter(os.environ.get("OLLAMA_HOST", "localhost:11434").removeprefix("http://"), options.verbose)
    done, tried, tokens = Counter[str](), Counter[str](), 0
    for kind, job in HALVES[options.half]:
        if options.only and not {kind, job.name} & set(options.only):
            continue
        effects.clear()
        meter.begin(options.seconds)
        try:
            with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
                passed, note = attempt(framework, job, f"http://127.0.0.1:{meter.server_port}/v1"), ""
        except Exception as error:
            passed, note = False, meter.stopped or type(error).__name__
        done[kind] += passed
        tried[kind] += 1
        tokens += meter.tokens
        counts = f"{meter.tokens:>6} tokens {meter.replies} replies {len(effects)}/{len(job.effects)} effects"
        print(f"{'pass' if passed else 'FAIL'}  {kind:<10} {job.name:<17} {counts}  {note}", flush=True)
    kinds = ", ".join(f"{kind} {done[kind]}/{tried[kind]}" for kind in tried)
    print(f"{framework}, {options.half}: {done.total()} of {tried.total()} ({kinds}) in {tokens:,} tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frameworks", nargs="+", choices=["crewrt", "crewai"])
    parser.add_argument("--half", choices=list(HALVES), default="held-out")
    parser.add_argument("--only", nargs="+", help="kinds or names of jobs")
    parser.add_argument("--seconds", type=float, default=180, help="after which a job gets no more replies")
    parser.add_argument("--verbose", action="store_true", help="show each reply")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if "MODEL" not in os.environ:
        parser.error("Set MODEL to one that the server at OLLAMA_HOST has, such as ollama/smollm2.")
    if options.here:
        measure(options.here, options)
        return
    for framework in options.frameworks:
        python = sys.executable
        if framework == "crewai":
            folder = environments.install(("crewai",))
            python = str(folder / "bin" / "python")
            print(f"CrewAI {environments.versions(folder)['crewai']}", flush=True)
        with tempfile.TemporaryDirectory() as home:
            passed_on = {name: os.environ[name] for name in ("MODEL", "OLLAMA_HOST") if name in os.environ}
            variables = environments.variables(home) | passed_on
            if framework == "crewrt":
                variables["PYTHONPATH"] = str(environments.CHECKOUT)
            command = [python, str(Path(__file__).resolve()), *sys.argv[1:], "--here", framework]
            subprocess.run(command, env=variables, cwd=home, stdin=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
