"""The model calls that a run would make if it were started afresh, from those that its journal has."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crewrt.journal import places
from crewrt.journal.entries import Delegation, ModelReply, Setback, State, TaskStart, Verdict
from crewrt.journal.places import ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.messages import Message
from crewrt.run.prompt_digest import prompt_digest
from crewrt.runtime.agent import history, prompts
from crewrt.testing.tape import (
    ANYTHING,
    CANCELLED,
    Answer,
    Call,
    Failure,
    MessageReader,
    Prompt,
    Setup,
    answer_of,
    without_credentials,
)

_OVERFLOW = "ContextOverflowError"
_MODEL_ERRORS = ("ModelError", "ModelTimeoutError", _OVERFLOW)


class _Timed(NamedTuple):
    start: float
    call: Call


class JournalCalls:
    """It edits the trees, so they must be nobody else's. The first is the run's own."""

    withheld = False
    """A reply was left out, since hooks that may remove a secret from it had not passed it."""

    def __init__(self, root: Prompt, trees: list[Tree]) -> None:
        self._root, self._trees, self._reader = root, trees, MessageReader()
        self._has_failures = any(tree.find(Setback) for tree in trees)
        self._by_digest: dict[str | None, Prompt] = {}
        self._kickoffs = [kickoff.start for tree in trees[:1] for kickoff in tree.kickoffs() if kickoff.start]

    def calls(self) -> list[Call]:
        timed: list[_Timed] = []
        for tree in self._trees:
            for _, verdict in tree.find(Verdict):
                verdict.wording = prompts.REJECTED_WORDING  # the crew will be told of it in today's words
            timed += self._replies(tree)
        for tree in self._trees:
            timed += self._failures(tree)
            timed += self._released_failure(tree)
        return [call for _, call in sorted(timed, key=lambda each: each.start)]

    def _replies(self, tree: Tree) -> Iterator[_Timed]:
        # A question is put again after a reply that was of no use, maybe in a later kickoff. Only the last counts.
        latest: dict[object, _Timed] = {}
        for at, entry in sorted(tree.find(ModelReply), key=lambda item: item[1].start):
            if entry.state is not State.DONE:
                self.withheld = True
                continue
            place, messages = TurnPlace(at), history.sent_prompt(tree, TurnPlace(at))
            call = Call(self._prompt(messages), _setup(tree, entry), _answer(entry))
            if not messages:
                call.digest = places.consulted(place.conversation)
            elif self._has_failures:
                self._by_digest[prompt_digest(messages)] = call.prompt
            latest[place if entry.purpose == "direct" else (place.conversation, call.prompt)] = _Timed(
                entry.start, call
            )
            yield from self._carried(tree, place, call, entry.start)
        yield from latest.values()

    def _carried(self, tree: Tree, place: TurnPlace, call: Call, start: float) -> Iterator[_Timed]:
        """A task that was edited in mid-run kept its tool calls. Started afresh, it has to make them."""
        task = place.task
        begun: TaskStart | None = tree.get(task.start) if task else None
        if not (task and begun and begun.first_attempt and place == task.attempt(begun.first_attempt).turn(0)):
            return
        messages = call.prompt.messages()
        assert isinstance(call.outcome, Answer)
        for index in range(len(messages) - len(history.carried(tree, task, begun.first_attempt)), len(messages)):
            if (said := messages[index]).calls:
                answer = call.outcome._replace(text=said.text, calls=said.calls, finish="tool_calls", usage={})
                yield _Timed(start, Call(self._root.plus(messages[:index]), call.setup, answer))

    def _failures(self, tree: Tree) -> Iterator[_Timed]:
        at_place: defaultdict[TurnPlace, list[Setback]] = defaultdict(list)
        for at, setback in sorted(tree.find(Setback), key=lambda item: item[1].end):
            if setback.prompt:
                at_place[TurnPlace(places.parent_of(at))].append(setback)
        for place, setbacks in at_place.items():
            for setback in self._lasting(tree, place, _last_of_each_request(setbacks, tree.get(place))):
                yield _Timed(setback.start, self._failed_call(tree, place, setback))

    def _lasting(self, tree: Tree, place: TurnPlace, failed: list[Setback]) -> Iterator[Setback]:
        """Less those that the run was resumed from. An overflow stays, since the prompt was shortened for it."""
        reply = tree.get(place)
        for setback in failed:
            last = reply.start if reply else failed[-1].start
            is_past = any(setback.start < start <= last for start in self._kickoffs)
            if is_past and reply and setback.error_type == _OVERFLOW:
                is_past = setback.prompt == prompt_digest(history.sent_prompt(tree, place))
            if not is_past:
                yield setback

    def _failed_call(self, tree: Tree, place: TurnPlace, setback: Setback) -> Call:
        failure = Failure(setback.error_type or "ModelError", setback.error, setback.status)
        if failure.type == CANCELLED:
            failure = Failure(CANCELLED, seconds=int(setback.end - setback.start))
        rebuilt = (self._prompt(it) for it in _possible_prompts(tree, place) if prompt_digest(it) == setback.prompt)
        if prompt := self._by_digest.get(setback.prompt) or next(rebuilt, None):
            return Call(prompt, Setup(setback.model), failure)
        return Call(self._root, Setup(setback.model), failure, setback.prompt)

    def _released_failure(self, tree: Tree) -> Iterator[_Timed]:
        """crewrt 0.1.0 kept only the error that ended a run, so that goes to each request that may have been out."""
        ended = tree.last_kickoff()
        if not (ended and ended.start is None and ended.error_type in _MODEL_ERRORS and ended.failed_task):
            return
        task = places.TaskPlace.of(ended.failed_task)
        last = max(tree.attempts(task) - 1, 0)
        verdict = tree.get(task.attempt(last).verdict)
        conversations = [task.attempt(last + 1 if verdict and verdict.reason else last)]
        for at, _ in tree.find(Delegation):
            if at.task == task and tree[ToolPlace(places.parent_of(at))].state is not State.DONE:
                conversations.append(places.ConversationPlace(places.parent_of(at)))
        for conversation in conversations:
            for messages in _possible_prompts(tree, conversation.turn(len(tree.replies(conversation)))):
                failure = Failure(ended.error_type or "", ended.error)
                yield _Timed(ended.end or 0, Call(self._prompt(messages), Setup(), failure))

    def _prompt(self, messages: list[Message]) -> Prompt:
        # A call that a crash interrupted has a real result when it is made again.
        said = self._reader.read(messages)
        return self._root.plus(it._replace(text=ANYTHING) if it.text == prompts.UNKNOWN_OUTCOME else it for it in said)


def _last_of_each_request(setbacks: list[Setback], reply: ModelReply | None) -> list[Setback]:
    """A request has one for its model and for each fallback that failed. If one of those answered, none counts."""
    last: list[Setback] = []
    models: set[str] = set()
    for setback in setbacks:
        if reply and setback.start >= reply.start:
            break
        if last and setback.prompt == last[-1].prompt and setback.model not in models:
            last.pop()
        else:
            models.clear()
        models.add(setback.model)
        last.append(setback)
    return last


def _possible_prompts(tree: Tree, place: TurnPlace) -> list[list[Message]]:
    """What an agent's conversation may have been at a turn, whether or not that got a reply."""
    task, conversation = place.task, place.conversation
    if task is None or place.attempt_number is None or task.start not in tree:
        return []
    is_work = conversation == task.attempt(place.attempt_number) or ToolPlace(conversation).delegation in tree
    if not (is_work and places.is_turn(place)):
        return []
    earlier = tree.get(conversation.turn(0))
    found, recorded = [], tree.entries.get(place)
    for last_call in (False, True):
        tree.entries[place] = ModelReply(text="", provider="", model="", start=0, end=0, last_call=last_call)
        tree[place].inlined = earlier.inlined if earlier else None
        found.append(history.sent_prompt(tree, place))
    del tree.entries[place]
    if recorded:
        tree.entries[place] = recorded
    return found if earlier else found[:1]


def _setup(tree: Tree, entry: ModelReply) -> Setup:
    if not entry.sequence:  # crewrt 0.1.0 recorded neither settings nor tools
        return Setup(entry.model)
    tools = tree[places.tool_set(entry.tools)].tools if entry.tools else []
    return Setup(entry.requested or entry.model, without_credentials(entry.settings or {}), tools)


def _answer(entry: ModelReply) -> Answer:
    return answer_of(entry.reply())._replace(usage=entry.usage, hooked=entry.edited, unsent=tuple(entry.unsent or ()))
