"""A crew, a flow or a lone agent, as something whose runs are submitted in one place and worked on in another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from crewrt.agent import Agent
from crewrt.crew import Crew
from crewrt.errors import DefinitionError, InputError
from crewrt.flow.definition import FlowDefinition
from crewrt.flow.output import FlowOutput
from crewrt.journal import places
from crewrt.journal.changes import is_same
from crewrt.journal.entries import Json
from crewrt.journal.places import digest
from crewrt.journal.reader import Tree
from crewrt.journal.values import decode, encode_whole, lost_parts
from crewrt.messages import Message
from crewrt.outputs import CrewOutput
from crewrt.runtime.crew.arguments import Arguments, Given, Inputs, check_owner, has_begun, read_given
from crewrt.runtime.crew.inputs import PlainInputs, revive
from crewrt.runtime.crew.ownership import is_own
from crewrt.store import RunRecord, Store, open_store
from crewrt.targets import Target, as_target

T_co = TypeVar("T_co", covariant=True)

StoreSetting = str | Path | Store | None
Submitted = Inputs | str | Sequence[Message]
"""The inputs of a crew or a flow, or an agent's messages."""


class Startable(Protocol[T_co]):
    """A crew, a `@flow` function, an instance of a `Flow`, or an agent."""

    def kickoff(self, *args: Any, **kwargs: Any) -> T_co: ...


class Served:
    """An agent is served as a crew of one task, which is made for each run from its recorded messages."""

    def __init__(
        self, given: object, store: StoreSetting = None, response_format: type[BaseModel] | None = None
    ) -> None:
        self.agent = given if isinstance(given, Agent) else None
        self._response_format = response_format
        if response_format and not self.agent:
            raise DefinitionError("response_format is for a lone agent. In a crew, give a task an output_pydantic.")
        target = self._alone("-") if self.agent else as_target(given)
        if target is None:
            raise DefinitionError(
                f"Runs are submitted to a crew, a @flow function, an instance of a Flow or an agent, not {given!r:.80}."
            )
        self.target: Target = target
        self.flow = target if isinstance(target, FlowDefinition) else None
        self.store = open_store(store) if store else target.run_store
        self._gives_output = isinstance(given, FlowDefinition) and given.gives_output

    def result_of(self, output: CrewOutput) -> Any:
        """What a kickoff in the caller's own process would give."""
        return output.value if isinstance(output, FlowOutput) and not self._gives_output else output

    def owns(self, record: RunRecord, tree: Tree) -> bool:
        """Whether a stored run is one that this can go on with."""
        if places.RUN not in tree or (self.agent is None) != (tree[places.RUN].asked is None):
            return False
        request = tree[places.RUN].request
        return is_own(self.target if request is None else self._alone(request), record, tree, is_named=False)

    async def given(self, submitted: Submitted, files: Inputs, metadata: Inputs) -> Given:
        """A submission as the entries that its run starts with."""
        inputs: Any = None if self.agent else submitted
        given = await read_given(inputs, files, {**self.target.metadata, **(metadata or {})}, named=True)
        given.start.crew = self.target.signature
        if self.agent and submitted is not None:
            messages: Any = submitted
            if lead_in := self._alone(messages)._making.lead_in:
                given.start.messages = lead_in.messages
            given.start.request = (PlainInputs({"messages": messages}).data or {})["messages"]
            given.start.asked = digest(given.start.request)
        if self.flow and (exact := _exact(inputs or {}, given.start.inputs or {})):
            given.start.exact = exact
        return given

    def check_owns(self, record: RunRecord, tree: Tree) -> None:
        if not self.owns(record, tree):
            check_owner(record, tree, self.target, is_named=False)
            raise InputError(
                f"Run {record.id!r} was not submitted to this crew, flow or agent. Continue it as it was started."
            )

    def for_run(self, tree: Tree) -> tuple[Target, Arguments]:
        """What to kick off for a recorded run, and with what."""
        start, arguments = tree[places.RUN], Arguments()
        if self.agent:
            return self._alone(start.request), arguments
        if self.flow and start.exact and not has_begun(tree):
            exact = decode(start.exact, self.flow.classes, "An input")
            arguments.inputs, arguments.is_paired = revive(start.inputs, tree) | exact, True
        return self.target, arguments

    def _alone(self, messages: Any) -> Crew:
        assert self.agent is not None
        crew = self.agent._alone(messages, self._response_format)
        crew._note(origin=self.agent._site.module)  # and not the caller's, which differs from process to process
        return crew


def _exact(inputs: Any, plain: Json) -> Json:
    """The inputs that JSON does not do justice, such as dates and models, where they can be recorded as they are."""
    exact = {}
    for name, value in inputs.items():
        data, alone = encode_whole(value), PlainInputs({name: value})
        if not (is_same(data, plain.get(name)) or any(lost_parts(data)) or alone.hides_fields or alone.files):
            exact[name] = data
    return exact
