"""Seeing one run through: its progress, then its result, or else how to take it up again."""

from __future__ import annotations

import os
import sys
import textwrap
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TextIO

from crewrt.cli.exits import Exit, describe, report
from crewrt.cli.progress import Progress
from crewrt.cli.shell import Shell
from crewrt.cli.streams import is_live, say, write_json, write_text
from crewrt.crew import Crew
from crewrt.definitions.runnable import Runnable
from crewrt.errors import RunPaused
from crewrt.figures import counted, dollars, duration
from crewrt.outputs import CrewOutput
from crewrt.project import Loaded
from crewrt.runs.describing import result_data
from crewrt.runtime.crew.progress import OwnProgress
from crewrt.store import is_postgres
from crewrt.text import printable

if TYPE_CHECKING:
    from crewrt.cli.footer import Footer

_MOST_WRAPPED = 100_000


Resumer = Callable[..., str | None]
"""The command that resumes the run with this id, with any more options. None if the run ends with this process."""


def attend(
    loaded: Loaded, start: Callable[..., Any], out: TextIO, resumer: Resumer, *, as_json: bool, quiet: bool
) -> Exit:
    """Call `start`, a blocking kickoff or replay."""
    crew, began, live = loaded.crew, time.monotonic(), is_live() and not quiet
    if live or quiet:
        silence(crew)
    progress = Progress(quiet or crew.verbose)
    try:
        if live:
            from crewrt.cli.board import Board

            progress = board = Board()
            # The stream, unlike the chunk events, holds nothing that a guardrail or a hook has yet to pass.
            crew.stream = True
            ask_under(board.footer, crew)
            with board, start(listeners=[board.bus]) as stream:
                for chunk in stream:
                    board.add(chunk)
            result = stream.result
        else:
            result = start(listeners=[progress.bus])
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        return _stopped(error, progress.run_id, out if as_json else None, resumer)
    write_result(result, out, as_json)
    if not quiet:
        facts = [duration(time.monotonic() - began), counted(result.token_usage.total_tokens, "token")]
        facts += [dollars(result.cost)] if live else []  # loading the price list would slow every scripted run
        say("\n" * live + f"Done in {', '.join(facts)}. The run is {result.run_id}.")
    return Exit.OK


def write_result(result: CrewOutput, out: TextIO, as_json: bool) -> None:
    if as_json:
        write_json({"status": "completed", **result_data(result)}, out)
    else:
        write_text(_wrapped(result, out) if out.isatty() else result.raw, out)
    for failure in result.memory_errors:
        say(f"Note: {failure}")


def _wrapped(result: CrewOutput, out: TextIO) -> str:
    """Prose broken between words. Code and data keep their lines, so that they can be copied."""
    if "```" in result.raw or result.raw.lstrip().startswith(("{", "[")) or len(result.raw) > _MOST_WRAPPED:
        return result.raw
    width = os.get_terminal_size(out.fileno()).columns or 80
    lines = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(lines.fill, printable(result.raw).split("\n")))


def silence(crew: Runnable) -> None:
    """Switch `verbose` off, where its lines would repeat the live view or spoil --quiet."""
    crew.verbose = False
    if isinstance(crew, Crew):
        for agent in crew.members:
            agent.verbose = False
    else:  # a flow's crews are not known until it starts them
        crew.listeners = [*crew.listeners, OwnProgress()]


def ask_under(footer: Footer, crew: Runnable) -> None:
    """Have the live view make way for the crew's questions."""
    if crew.human_handler is None and sys.stdin and sys.stdin.isatty():
        from crewrt.run.questions import ask_at_terminal

        crew.human_handler = footer.making_room(ask_at_terminal)


def resumer_for(shell: Shell, loaded: Loaded, model: str | None = None, *, moved: bool = False) -> Resumer:
    """`model`, and the crew's place if it has `moved`, are what the run's record does not hold."""
    store = loaded.crew.run_store.location
    # A URL that the project gives may hold a password, so it is left to the project to give it again.
    own = is_postgres(store) and not (shell.typed_store or shell.finds(store))
    options = [*(["--model", model] if model else []), *["--target", shell.near(loaded.target)] * (moved or own)]

    def command(run_id: str, *more: str) -> str | None:
        return None if store == "memory" else shell.about("resume", run_id, None if own else store, *options, *more)

    return command


def _stopped(error: BaseException, run_id: str | None, out: TextIO | None, resumer: Resumer) -> Exit:
    code = report(error)
    questions = error.questions if isinstance(error, RunPaused) else []
    if isinstance(error, RunPaused):  # a crew in a before-kickoff callback can ask before the run is announced
        run_id = run_id or error.run_id
    resume = run_id and resumer(run_id, *["--json"] * bool(out))
    if resume:
        if questions:
            answer = '"your words"' if questions[0].kind == "text" else "yes"
            option = f"--answer {questions[0].id}={answer}"
            say(f"The run is paused. To answer, run this command at a terminal, or add {option} to it:")
        else:
            say("Finished work is kept. To go on:")
        say(f"  {resume}")
    elif run_id:
        say("This run cannot be resumed, because its store is 'memory'.")
    if out:
        status = "paused" if questions else "cancelled" if isinstance(error, KeyboardInterrupt) else "failed"
        details = {"error": None if questions else describe(error), "questions": [*map(asdict, questions)]}
        write_json({"status": status, "run_id": run_id, **details, "resume": resume}, out)
    return code
