"""The chat command: each line of stdin is one turn of a conversation with a crew, a flow or an agent."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from crewrt.cli.exits import Exit, report
from crewrt.cli.options import Inputs, Model, StoreAt, find_store, parse_pairs
from crewrt.cli.streams import reserved_stdout, say, write_text
from crewrt.cli.target import inside_project, merge_inputs
from crewrt.errors import InputError, RunPaused
from crewrt.outputs import CrewOutput
from crewrt.project import Loaded
from crewrt.project.loading import load_agent
from crewrt.project.wanted import Wanted
from crewrt.run.options import RunOptions, check_name
from crewrt.run.questions import ask_at_terminal
from crewrt.run.run import new_id

Kickoff = Callable[[str, RunOptions], CrewOutput]
"""Takes the user's message."""

_USUAL_INPUT = "message"
_ENDINGS = ("/exit", "/quit")


def chat(
    target: Annotated[str, Parameter(help="What `run` takes, or file.py:name for an agent.")] = ".",
    /,
    *,
    conversation: Annotated[str | None, Parameter(help="The conversation to go on with, or a new one's name.")] = None,
    scope: Annotated[str | None, Parameter(help="Whose conversation it is: its memory_scope.")] = None,
    message_input: Annotated[str | None, Parameter(help="The input that each line is given as.")] = None,
    inputs: Inputs = None,
    model: Model = None,
    store: StoreAt = None,
) -> Exit:
    conversation = new_id() if conversation is None else conversation
    check_name("--conversation", conversation)
    if scope is not None:
        check_name("--scope", scope)
    code = Exit.OK
    with reserved_stdout() as stdout, _partner(target, parse_pairs(inputs), message_input, model, store) as kickoff:
        say(f"Type a message. /exit or Ctrl-D ends. To go on later, add --conversation {shlex.quote(conversation)}")
        for message in _messages():
            try:
                _take_turn(kickoff, message, {"conversation_id": conversation, "memory_scope": scope}, stdout)
            except RunPaused as pause:
                say(f"\nThe question has no answer, so run {pause.run_id} stays paused.")
                return Exit.PAUSED
            except BrokenPipeError:
                raise
            except Exception as error:  # it has left no trace in the conversation, which can go on
                code = report(error)
    return code


def _messages() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("\nYou: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip() in _ENDINGS:
            return
        if line.strip():
            yield line.strip()


def _take_turn(kickoff: Kickoff, message: str, options: RunOptions, stdout: TextIO) -> None:
    """The one who chats also answers the run's questions."""
    options["run_id"] = new_id()
    while True:
        try:
            return write_text(kickoff(message, options).raw, stdout)
        except RunPaused as pause:
            options["answers"] = answers = {question.id: ask_at_terminal(question) for question in pause.questions}
            if all(answer is None for answer in answers.values()):
                raise


@contextmanager
def _partner(
    target: str, typed: dict[str, str], message_input: str | None, model: str | None, store: str | None
) -> Iterator[Kickoff]:
    if model:
        os.environ["MODEL"] = model  # before the project is imported, which may read it
    if agent := load_agent(target):
        if typed or message_input:
            raise InputError("An agent takes no inputs. Leave out --input and --message-input.")
        agent.llm = model or agent.llm
        recorded_in: RunOptions = {"store": None if store is None else find_store(store)}
        yield lambda message, options: agent.kickoff(message, **(options | recorded_in))
        return
    with inside_project(target, model, store) as loaded:
        name = _input_for_messages(loaded, typed, message_input)
        merge_inputs(loaded.crew, loaded.inputs, {**typed, name: ""})  # a missing input is told before the first line

        def kickoff(message: str, options: RunOptions) -> CrewOutput:
            given: dict[str, Any] = merge_inputs(loaded.crew, loaded.inputs, {**typed, name: message})
            result: CrewOutput = loaded.crew.kickoff(given, **options)
            return result

        yield kickoff


def _input_for_messages(loaded: Loaded, typed: dict[str, str], named: str | None) -> str:
    wanted = Wanted.of(loaded.crew, ())
    if named is not None:
        if not wanted.open and wanted.spell(named) not in wanted.names:
            takes = ", ".join(sorted(wanted.names)) or "none"
            raise InputError(f"The {wanted.kind} has no input {named!r}. Its inputs are: {takes}.")
        return wanted.spell(named)
    free = wanted.names.difference(map(wanted.spell, typed))
    if _USUAL_INPUT in free:
        return _USUAL_INPUT
    for candidates in (loaded.crew.fetch_inputs().intersection(free).difference(loaded.inputs), free):
        if len(candidates) == 1:
            return min(candidates)
    if free:
        raise InputError(f"Say which input is the message, with --message-input: {', '.join(sorted(free))}.")
    if wanted.kind == "crew":
        return "trigger_payload"  # which its first task is shown
    if not wanted.open:
        raise InputError("The flow has no input left to take a message.")
    return _USUAL_INPUT
