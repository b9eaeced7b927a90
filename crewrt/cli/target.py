"""Loading the crew that a command names, and matching what the user typed to its inputs."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crewrt.cli.options import find_store
from crewrt.cli.streams import say
from crewrt.cli.visited import note_visit
from crewrt.crew import Crew
from crewrt.definitions.agent import AgentDefinition
from crewrt.definitions.guardrails import HallucinationGuardrail, LLMGuardrail
from crewrt.errors import InputError
from crewrt.project import Loaded, load
from crewrt.project.finding import find_crew
from crewrt.store import Store, is_postgres, locate
from crewrt.store.location import default_store, launched
from crewrt.validation import nearest

LAUNCH = "cli"
"""The key in a run's metadata under which the target, the model and the working folder are recorded."""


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
    if model:
        _use_model(crew, model)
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


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True, slots=True)
class Wanted:
    """The inputs that a crew takes. It is `open` if its own code sees them, and so may use or supply others."""

    names: frozenset[str]
    required: frozenset[str]
    open: bool

    @classmethod
    def of(cls, crew: Crew, supplied: Collection[str]) -> "Wanted":
        is_open, used = crew.sees_inputs, frozenset(crew.fetch_inputs())
        return cls(used.union(supplied), frozenset() if is_open else used.difference(supplied), is_open)

    def spell(self, typed: str) -> str:
        """The crew's spelling of a name that differs from it only in case, spaces, hyphens or underscores."""
        typed = typed.strip()
        alike = [] if typed in self.names else [name for name in self.names if _folded(name) == _folded(typed)]
        return alike[0] if len(alike) == 1 else typed

    def check(self, given: Iterable[str], where: str) -> None:
        """Refuse missing inputs, and a slip that would leave a default in place."""
        given = list(given)
        absent = {name.lower(): name for name in self.names.difference(given)}
        for name in given if absent and not self.open else ():
            if name not in self.names and (meant := nearest(name, absent)):
                raise InputError(
                    f"The crew has no input {name!r}, which {where} gives. Did you mean {absent[meant]!r}?"
                )
        if missing := sorted(self.required.difference(given)):
            listed = ", ".join(f"{{{name}}}" for name in missing)
            raise InputError(
                f"The crew needs {listed}, which {where} does not give (got: {', '.join(given[:20]) or 'nothing'}). "
                f"Add {'it' if len(missing) == 1 else 'each'}, for example as --input {missing[0]}=VALUE."
            )


def merge_inputs(
    crew: Crew, defaults: Mapping[str, Any], typed: Mapping[str, Any], *, whole: bool = True
) -> dict[str, Any]:
    """`defaults` with the --input values over them. Unless they are only a part, they must be all the crew needs."""
    wanted = Wanted.of(crew, defaults)
    given = {wanted.spell(name): value for name, value in typed.items()}
    if len(given) < len(typed):
        raise InputError(f"--input gives one input under two spellings, among: {', '.join(typed)}. Keep one.")
    checked = wanted if whole else Wanted(wanted.names, frozenset(), wanted.open)
    checked.check(given, "the command")
    for name in () if wanted.open else given.keys() - wanted.names:
        if not name.endswith("trigger_payload"):
            say(f"Note: no prompt has {{{name}}}. The crew's inputs are: {', '.join(sorted(wanted.names)) or 'none'}.")
    return {**defaults, **given}


def gather_inputs(loaded: Loaded, typed: Mapping[str, Any], files: Mapping[str, str], *, whole: bool) -> dict[str, Any]:
    """A new run's inputs. Placeholders that name a --file count as given, and are left for the runtime to fill."""
    given = merge_inputs(loaded.crew, {**loaded.inputs, **files}, typed, whole=whole)
    return {name: value for name, value in given.items() if name in typed or name not in files}
