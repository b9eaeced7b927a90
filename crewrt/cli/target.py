"""Loading the crew or flow that a command names, and matching what the user typed to its inputs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crewrt.cli.options import find_store
from crewrt.cli.streams import say
from crewrt.cli.visited import note_visit
from crewrt.crew import Crew
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.guardrails import HallucinationGuardrail, LLMGuardrail
from crewrt.errors import InputError
from crewrt.llm.resolve import FORCED_MODEL
from crewrt.project import Loaded, load
from crewrt.project.finding import find_crew
from crewrt.project.loading import LAUNCH
from crewrt.rows.wanted import Wanted
from crewrt.store import Store, is_postgres, locate
from crewrt.store.location import default_store, launched

if TYPE_CHECKING:
    from crewrt.targets import Target


def load_target(target: str, model: str | None = None, store: str | None = None) -> Loaded:
    """The project, with `model` and `store` in place of its own, and set to record how it can be loaded again."""
    if model is not None:
        if not model.strip():
            raise InputError("--model is empty. Name a model as provider/name, or leave the option out.")
        os.environ["MODEL"] = model  # for projects that read it themselves, and for crews that tools start
    return adapt(load(target), model, None if store is None else find_store(store))


@contextmanager
def inside_project(target: str, model: str | None, store: str | None) -> Iterator[Loaded]:
    """`load_target`, working in the folder of a Python project, where its code expects to find its files."""
    folder, typed_in = Path(target).expanduser().absolute(), os.getcwd()
    usual = default_store()
    with ExitStack() as stack:
        if folder.is_dir() and find_crew(folder)[0].suffix == ".py":
            target, store, here = str(folder), store and locate(store), locate()
            if os.environ.get("CREWRT_STORE") and not is_postgres(here):  # as text, a located URL has no password
                os.environ["CREWRT_STORE"] = here
            stack.enter_context(chdir(folder))
        loaded = load_target(target, model, store)
        stack.enter_context(launched(file_of(loaded.target), typed_in))
        if loaded.crew.run_store.location == default_store() != usual:
            note_visit(usual, default_store())
        yield loaded


def file_of(target: str) -> str:
    """The file in a `Loaded.target`."""
    return re.sub(r"(?<=\.py):[\w.]+$", "", target)


def seen_from(target: str, path: Path | None) -> Path | None:
    """A path that was typed, in a form that holds inside the project's folder too."""
    return path.absolute() if path and os.path.isdir(os.path.expanduser(target)) else path


def anchored(files: Mapping[str, str]) -> dict[str, str]:
    return {name: os.path.abspath(os.path.expanduser(path)) for name, path in files.items()}


def adapt(loaded: Loaded, model: str | None, store: Store | None) -> Loaded:
    crew = loaded.crew
    if model and isinstance(crew, Crew):
        _use_model(crew, model)
    elif model:
        os.environ[FORCED_MODEL] = model
    if store:
        crew.store, crew.checkpoint = store, None
    crew.stream = False
    crew.metadata = {**crew.metadata, LAUNCH: {"target": loaded.target, "model": model, "folder": os.getcwd()}}
    return loaded


def _use_model(crew: Crew, model: str) -> None:
    agents = crew.members
    checks = [agent.guardrail for agent in agents]
    checks += [check for task in crew.tasks for check in (task.guardrail, *task.guardrails)]
    crew.llm = model
    crew.manager_llm = crew.manager_llm and model
    crew.planning_llm = crew.planning_llm and model
    for user in (*agents, *checks):
        if isinstance(user, AgentDefinition | LLMGuardrail | HallucinationGuardrail):
            user.llm = model


def merge_inputs(
    crew: Target, defaults: Mapping[str, Any], typed: Mapping[str, Any], *, whole: bool = True
) -> dict[str, Any]:
    """`defaults` with the --input values over them. Unless they are only a part, they must be all the crew needs."""
    wanted = Wanted.of(crew, defaults)
    given = {wanted.spell(name): value for name, value in typed.items()}
    if len(given) < len(typed):
        raise InputError(f"--input gives one input under two spellings, among: {', '.join(typed)}. Keep one.")
    checked = wanted if whole else replace(wanted, required=frozenset())
    checked.check(given, "the command")
    for name in () if wanted.open else given.keys() - wanted.names:
        if name.endswith("trigger_payload"):
            continue
        takes = ", ".join(sorted(wanted.names)) or "none"
        if not isinstance(crew, Crew):
            raise InputError(f"The flow has no input {name!r}. Its inputs are: {takes}.")
        say(f"Note: no prompt has {{{name}}}. The crew's inputs are: {takes}.")
    return {**defaults, **wanted.convert(given)}


def gather_inputs(loaded: Loaded, typed: Mapping[str, Any], files: Mapping[str, str], *, whole: bool) -> dict[str, Any]:
    """A new run's inputs. Placeholders that name a --file count as given, and are left for the runtime to fill."""
    given = merge_inputs(loaded.crew, {**loaded.inputs, **files}, typed, whole=whole)
    return {name: value for name, value in given.items() if name in typed or name not in files}
