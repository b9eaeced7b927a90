"""Making a tape from a run's journal."""

from collections import Counter
from collections.abc import Iterator

from crewrt.errors import RunNotFoundError
from crewrt.journal import places
from crewrt.journal.entries import Child, Delegation, ModelReply, State, TaskStart, ToolRun
from crewrt.journal.places import ToolPlace
from crewrt.journal.reader import Tree, read
from crewrt.llm.stand_in import Source
from crewrt.memory import knowledge
from crewrt.runtime import memory
from crewrt.runtime.agent import history
from crewrt.store import Store
from crewrt.testing.journal_calls import JournalCalls
from crewrt.testing.tape import Answer, Tape

_HEADINGS: dict[Source, str] = {"memory": memory.HEADING, "knowledge": knowledge.HEADING}


async def tape_of_run(store: Store, run_id: str) -> tuple[Tape, list[str]]:
    """The tape of a run and its children, and what whoever is to play it should know."""
    builder = _Builder(store, Tape(run=run_id))
    record, stored = await store.read(run_id)
    tree = read(stored)
    await builder.add(run_id, tree)
    tape = builder.tape
    models = Counter(_model_name(call.setup.model, call.outcome) for call in tape.calls if call.setup.model)
    tape.default_model = next((name for name, _ in models.most_common(1)), None)
    if record.status not in ("completed", "failed"):
        builder.advice.append("The run has not reached its end, so the tape stops where it did.")
    if conversation := tree[places.RUN].conversation:
        builder.advice.append(f"The run was a turn of a conversation. Play it with conversation_id={conversation!r}.")
    return tape, list(dict.fromkeys(builder.advice))


def _model_name(model: str | None, outcome: object) -> str | None:
    """With its provider, by which it is known what files it reads and what it costs."""
    if isinstance(outcome, Answer) and outcome.provider and outcome.model == model:
        return f"{outcome.provider}/{model}"
    return model


class _Builder:
    def __init__(self, store: Store, tape: Tape) -> None:
        self.store, self.tape = store, tape
        self.advice: list[str] = []
        self._seen: set[str] = set()

    async def add(self, run_id: str, tree: Tree) -> None:
        """A run and all that it started. A replay reused outputs, so the run that it replays fills in the rest."""
        trees = await self._with_children(run_id, tree)
        journal = JournalCalls(self.tape.root, trees)
        known = {(call.prompt, call.digest) for call in self.tape.calls}
        self.tape.calls += [call for call in journal.calls() if (call.prompt, call.digest) not in known]
        if journal.withheld:
            self.advice.append("A reply that the run's hooks had yet to pass is left out.")
        if any(reply.redacted and not reply.edited for part in trees for _, reply in part.find(ModelReply)):
            self.advice.append("A reply is on it as a guardrail or callback left it, and will be given to them again.")
        self._add_recalled(trees)
        self._add_histories(trees)
        for part in trees:
            if (replay := part.get(places.REPLAY)) and (earlier := await self._read(replay.of)):
                await self.add(replay.of, earlier)

    async def _with_children(self, run_id: str, tree: Tree) -> list[Tree]:
        self._seen.add(run_id)
        trees = [part for part in tree.walk() if places.RUN in part]
        for link in [link for part in trees for _, link in part.find(Child) if link.separate]:
            if child := await self._read(link.id):
                trees += await self._with_children(link.id, child)
        return trees

    async def _read(self, run_id: str) -> Tree | None:
        if run_id in self._seen:
            return None
        try:
            return read((await self.store.read(run_id))[1])
        except RunNotFoundError:
            self.advice.append(
                f"The calls of run {run_id!r}, which this one used, are missing: it is not in this store."
            )
            return None

    def _add_recalled(self, trees: list[Tree]) -> None:
        recalled: dict[tuple[Source, str], list[list[str]]] = {}
        searches = [search for tree in trees for search in _searches(tree)]
        for _, source, query, sections in sorted(searches, key=lambda search: search[0]):
            recalled.setdefault((source, query.strip()), []).append(sections)
        self.tape.recalled = recalled | self.tape.recalled

    def _add_histories(self, trees: list[Tree]) -> None:
        known = set(self.tape.histories)
        for tree in sorted(trees, key=lambda tree: tree[places.RUN].sequence):
            name = tree[places.RUN].conversation or ""
            if (shown := tree.get(places.HISTORY)) and name not in known:
                self.tape.histories.setdefault(name, []).append(shown.messages)


def _searches(tree: Tree) -> Iterator[tuple[float, Source, str, list[str]]]:
    """When each search of memory or knowledge was made, for what, and what it found."""
    starts = [(start, history.task_brief(tree, start)) for _, start in tree.find(TaskStart) if not start.filled]
    briefs = [(start.at, brief) for start, brief in starts]
    for place, handed in tree.find(Delegation):
        briefs.append((handed.at, history.delegation_brief(tree, ToolPlace(places.parent_of(place)))[0]))
    for at, brief in briefs:
        for source, heading in _HEADINGS.items():
            yield at, source, brief.description, [note for note in brief.notes if note.startswith(heading)]
    for at_place, use in tree.find(ToolRun):
        if use.tool == "search_knowledge" and use.state is State.DONE and use.outcome == "ok":
            arguments = use.arguments or history.tool_call_at(tree, ToolPlace(at_place)).arguments
            if isinstance(arguments, dict):
                yield use.start, "knowledge", str(arguments.get("query")), [use.text]
