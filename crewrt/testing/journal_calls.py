"""The model calls that a run would make if it were started afresh, from those that its journal has."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crewrt.journal import places
from crewrt.journal.entries import Delegation, ModelReply, Setback, State, TaskStart, Verdict
from crewrt.journal.places import ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.llm.turn import follow_up
from crewrt.messages import Message
from crewrt.run.prompt_digest import prompt_digest
from crewrt.runtime.agent import history, prompts
from crewrt.testing.journal_prompts import maybe_summarised, possible_prompts
from crewrt.testing.requests import MessageReader, answer_of, without_credentials
from crewrt.testing.tape import ANYTHING, CANCELLED, Answer, Call, Failure, Prompt, Setup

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
        self._root, self._trees, self._reader = root, trees, MessageReader(root)
        self._has_failures = any(setback.prompt for tree in trees for _, setback in tree.find(Setback))
        self._has_summaries = any(reply.purpose == "summary" for tree in trees for _, reply in tree.find(ModelReply))
        self._sent: dict[TurnPlace, Prompt] = {}
        """The prompts of the tree that is being read, which is read from its end."""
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
        self._sent.clear()
        for at, entry in sorted(tree.find(ModelReply), key=lambda item: item[1].start, reverse=True):
            if entry.state is not State.DONE:
                self.withheld = True
                continue
            place = TurnPlace(at)
            question = place if entry.purpose == "direct" else place.conversation
            for call in self._answered(tree, place):
                latest.setdefault((question, call.prompt), _Timed(entry.start, call))
                yield from self._carried(tree, place, call, entry.start)
        yield from latest.values()

    def _answered(self, tree: Tree, place: TurnPlace) -> list[Call]:
        """One call; or, from crewrt 0.1.0, which recorded less of a request, one for each that it may have been."""
        entry = tree[place]
        answer = _answer(entry)
        if not entry.sequence:
            if entry.purpose != "work":
                return [Call(self._root, Setup(entry.model), answer, places.consulted(place.conversation))]
            return [Call(prompt, Setup(entry.model), answer) for prompt in self._released_prompts(tree, place)]
        prompt = self._sent[place] = self._from_next_turn(tree, place) or self._rebuilt(tree, place)
        tools = tree[places.tool_set(entry.tools)].tools if entry.tools else []
        return [
            Call(
                prompt, Setup(entry.requested or entry.model, without_credentials(entry.settings or {}), tools), answer
            )
        ]

    def _from_next_turn(self, tree: Tree, place: TurnPlace) -> Prompt | None:
        """The next turn's prompt, less this one's calls and results. To build each anew would take quadratic time."""
        entry = tree[place]
        if entry.prompt is not None or not entry.calls or follow_up(entry.reply()) is not None:
            return None
        following = place.conversation.turn(place.number + 1)
        if (
            following not in self._sent
            or tree[following].prompt is not None
            or tree[following].inlined != entry.inlined
        ):
            return None
        prompt: Prompt | None = self._sent[following]
        for _ in range(1 + len(entry.calls) + tree[following].last_call):
            prompt = prompt and prompt.before
        return prompt

    def _rebuilt(self, tree: Tree, place: TurnPlace) -> Prompt:
        messages = history.sent_prompt(tree, place)
        prompt = self._prompt(messages)
        if self._has_failures and tree[place].prompt is not None:
            self._by_digest[prompt_digest(messages)] = prompt
        return prompt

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
        rebuilt = (self._prompt(it) for it in possible_prompts(tree, place) if prompt_digest(it) == setback.prompt)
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
            for prompt in self._released_prompts(tree, conversation.turn(len(tree.replies(conversation)))):
                failure = Failure(ended.error_type or "", ended.error)
                yield _Timed(ended.end or 0, Call(prompt, Setup(), failure))

    def _released_prompts(self, tree: Tree, place: TurnPlace) -> list[Prompt]:
        possible = possible_prompts(tree, place)
        if self._has_summaries:
            possible += [list(maybe_summarised(messages)) for messages in possible]
        return list(dict.fromkeys(map(self._prompt, possible)))

    def _prompt(self, messages: list[Message]) -> Prompt:
        # A call that a crash interrupted has a real result when it is made again.
        unknown = prompts.UNKNOWN_OUTCOME
        return self._reader.read(
            [it | {"content": ANYTHING} if it.get("content") == unknown else it for it in messages]
        )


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


def _answer(entry: ModelReply) -> Answer:
    return answer_of(entry.reply())._replace(usage=entry.usage, hooked=entry.edited, unsent=tuple(entry.unsent or ()))
