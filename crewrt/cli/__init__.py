"""The `crewrt` command. A command's module is imported only when it is called."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from crewrt import __version__
from crewrt.cli.exits import Exit, Terminated, report

_COMMANDS = {
    "Crews": {
        "new:new": "Start a project that runs as it is.",
        "run:run": "Run a crew or a flow, once or for each row of a file.",
        "evaluate:eval": "Check a crew or a flow against a file of cases.",
        "chat:chat": "Talk with a crew, a flow or an agent.",
        "migrate:migrate": "Move a CrewAI project to crewrt.",
        "serve:serve": "Serve crews and flows over HTTP, with a page to start, watch and approve runs.",
    },
    "Runs": {
        "listing:runs": "Find recorded runs, or add up what they spent.",
        "show:show": "Show a run: as text, as JSON or as a page.",
        "run:resume": "Continue a run from where it stopped.",
        "run:replay": "Start a new run from one of an old run's tasks.",
        "records:prune": "Delete recorded runs.",
    },
    "Temporal": {
        "remote:worker": "Work on submitted runs.",
        "remote:submit": "Hand a run to the workers.",
        "remote:follow": "Watch a submitted run to its end.",
        "remote:cancel": "Stop a submitted run.",
        "remote:answer": "Answer a submitted run's question.",
    },
}


def main() -> NoReturn:
    """The process's entry point."""
    signal.signal(signal.SIGTERM, _terminate)
    code = execute(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    os.dup2(2, 1)  # what the project's threads and exit handlers still print is no part of the result
    sys.exit(code)


def execute(arguments: Sequence[str]) -> int:
    """Carry out one command line, and return its exit code. A command returns an `Exit` or None, or raises."""
    try:
        return int(_app()(arguments) or Exit.OK)
    except CycloptsError:
        return Exit.USAGE
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return Exit.FAILED
    except (Exception, KeyboardInterrupt) as error:
        return report(error)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _app() -> App:
    app = App(
        "crewrt",
        "Run crews of LLM agents, and see what they did.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for group, commands in _COMMANDS.items():
        for order, (path, summary) in enumerate(commands.items()):
            app.command(f"crewrt.cli.{path}", help=summary, group=group, sort_key=order)
    app["--help"].group = app["--version"].group = "Version and help"
    return app
