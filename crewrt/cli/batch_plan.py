"""Working out, before any row runs, which batch a command goes on with and which of its rows are done."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from crewrt.cli.ledger import Result
from crewrt.cli.ledger_pruning import pruned_versions
from crewrt.cli.results import Results
from crewrt.crew import Crew
from crewrt.definitions.guardrails import as_guardrail
from crewrt.definitions.runnable import Runnable
from crewrt.errors import CrewChangedError, InputError
from crewrt.journal.places import digest
from crewrt.runtime.crew.batch_record import EarlierRow, Values, find_change, read_batch
from crewrt.runtime.crew.inputs import PlainInputs, as_files
from crewrt.runtime.crew.task_knowledge import crew_knowledge
from crewrt.runtime.task.fingerprints import fingerprint, has_new
from crewrt.runtime.task.typed_output import output_model
from crewrt.text import as_text

RESTART = "add --fresh or name another --out"


class Choices(NamedTuple):
    """What the command says about the batch as a whole."""

    defaults: Collection[str] = ()
    """The inputs whose values are the project's own."""
    batch_id: str | None = None
    fresh: bool = False
    keep_outputs: bool = False


class Version(NamedTuple):
    """What results depend on. It is written with each, to notice an edit once their runs are no longer stored."""

    prompts: str
    guardrails: list[str]
    knowledge: str | None = None

    def differs_from(self, recorded: Sequence[Any] | None) -> bool:
        if recorded is None:
            return False
        prompts, guardrails, knowledge = Version(*recorded)
        if None not in (knowledge, self.knowledge) and knowledge != self.knowledge:
            return True
        return prompts != self.prompts or has_new(self.guardrails, guardrails)


async def find_earlier(crew: Runnable, results: Results, choices: Choices, version: Version) -> list[EarlierRow]:
    """The rows that the store or the results know of. Raises if they are not this crew's, as it now stands."""
    if choices.fresh:
        results.restart(choices.batch_id)
    elif choices.batch_id not in (None, results.batch_id):
        if results.done and results.existed:
            raise InputError(f"{results.path} holds the results of the batch {results.batch_id!r}. Name another --out.")
        results.restart(choices.batch_id)
    if results.owner not in (None, "", crew.identity):
        if results.existed and results.done:
            raise InputError(
                f"{results.path} holds the results of the crew {results.owner!r}, not {crew.identity!r}. "
                "Name another --out."
            )
        if results.done and not choices.batch_id:
            raise InputError(
                f"{results.path} was last used by the crew {results.owner!r}. To start a batch, {RESTART}."
            )
        results.restart(choices.batch_id)
    stored = await read_batch(crew.run_store, results.batch_id, crew, None)
    known = {row.run_id for row in stored}
    unstored = [result for run_id, result in results.done.items() if run_id not in known]
    change = None
    finished = [row.run_id for row in stored if row.completed]
    if choices.keep_outputs:  # so that each row remembers that
        await find_change(crew, {"store": crew.run_store, "keep_outputs": True}, finished)
    else:
        change = await find_change(crew, {"store": crew.run_store}, finished)
        versions = [result.get("version") for result in unstored]
        if None in versions:
            versions += await pruned_versions(crew.run_store, results.batch_id)
        if not change and any(map(version.differs_from, versions)):
            change = "Its prompts, guardrails, knowledge or input files differ"
    if change:
        # With the results deleted too, starting again is what is meant. But that must not repeat a tool's work.
        if results.existed or choices.batch_id or unstored or any(row.used_tools for row in stored):
            raise CrewChangedError(
                f"The crew has changed since rows of this batch were finished. {change}. To keep their results and "
                f"do only the missing rows, add --keep-outputs. To do every row again, with its tools, {RESTART}."
            )
        results.restart()
        return []
    return [*stored, *map(_earlier_row, unstored)]


def _earlier_row(result: Result) -> EarlierRow:
    """A row that was pruned, or was recorded in another store."""
    data: dict[str, Any] = result.get("inputs") or result.get("cells") or {}
    texts = {name: str(value) for name, value in data.items()}
    files = result.get("files", ())
    texts.update((name, name) for name, _ in files)
    values, created = Values(data, texts, files=files), result.get("at", time.time())
    return EarlierRow(result["run_id"], values, created, completed=True, is_stored=False)


def version_of(crew: Runnable) -> Version:
    if not isinstance(crew, Crew):  # a flow's code may be edited around its finished work
        return Version("", [])
    parts: list[object] = [[as_text(text) for text in (a.role, a.goal, a.backstory)] for a in crew.members]
    checks = [agent.guardrail for agent in crew.members]
    for task in crew.tasks:
        model = output_model(task)
        parts += [as_text(task.description), as_text(task.expected_output), model and sorted(model.model_fields)]
        checks += [task.guardrail, *task.guardrails]
        with suppress(InputError):  # the rows themselves will say what is wrong
            parts.append(PlainInputs(as_files(task.input_files)).contents())
    guardrails = [fingerprint(as_guardrail(check)) for check in checks if check]
    return Version(digest(parts, size=5), guardrails, crew_knowledge(crew))
