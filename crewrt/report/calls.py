"""Model calls for a report, with the tool calls and delegations that they led to."""

from pydantic_core import to_json

from crewrt.hooks import InterceptionPoint
from crewrt.journal import entries, places
from crewrt.journal.entries import Child, ModelReply, State, ToolRun
from crewrt.journal.places import ConversationPlace, ToolPlace, TurnPlace
from crewrt.journal.reader import Tree
from crewrt.journal.spending import cost_of
from crewrt.messages import Message, ToolCall, UsageMetrics
from crewrt.report.call_model import Delegation, ModelCall, PromptForm, Setback, ToolStatus, ToolUse
from crewrt.report.hooked import as_plain, awaits_guardrails, hooked_points
from crewrt.runtime.agent import history, prompts


def first_work(tree: Tree) -> dict[str, float]:
    """When each step first had something at work beneath it. A tool call's own start moves each time it is resumed."""
    starts = [(link.at, link.step) for _, link in tree.find(Child)]
    starts += [(reply.start, places.parent_of(at)) for at, reply in tree.find(ModelReply) if reply.purpose == "direct"]
    return {step: start for start, step in sorted(starts, reverse=True)}


class Calls:
    """The calls in one run's tree. `prefix` makes a place there into an id in the whole run."""

    def __init__(self, tree: Tree, prefix: str) -> None:
        self.tree, self.prefix = tree, prefix
        self._first_work = first_work(tree)
        self.hooked = hooked_points(tree)
        last = tree.last_kickoff()
        self._is_running = last is not None and last.status == "running"

    def of_conversation(self, place: ConversationPlace) -> list[ModelCall]:
        return [self.at(place.turn(number)) for number in range(len(self.tree.replies(place)))]

    def at(self, place: TurnPlace) -> ModelCall:
        tree, entry = self.tree, self.tree[place]
        asked = entry.reply().tool_calls if entry.purpose == "work" else []
        offered = tree[places.tool_set(entry.tools)].tools if entry.tools else []
        is_passed = entry.state is State.DONE and not (self._is_running and awaits_guardrails(tree, place))
        return ModelCall(
            purpose=entry.purpose,
            agent=entry.agent,
            provider=entry.provider,
            model=entry.model,
            start=entry.start,
            end=entry.end,
            text=entry.text if is_passed else None,
            finish_reason=entry.finish,
            usage=None if entry.usage is None else UsageMetrics(**entry.usage),
            cost=cost_of(entry),
            tools=[self._tool_use(place.tool(index), call) for index, call in enumerate(asked)],
            id=self.prefix + place,
            settings=entry.settings or {},
            offered=[tool["name"] for tool in offered],
            sent=[tree[places.message(part)].message for part in entry.prompt or () if isinstance(part, str)],
            step=self.prefix + places.parent_of(place) if entry.purpose == "direct" else None,
        )

    def opening(self, place: ConversationPlace, written: list[Message]) -> tuple[list[Message], PromptForm]:
        """How a conversation began, as the model was sent it."""
        first = self.tree.get(place.turn(0))
        if first is None and InterceptionPoint.PRE_MODEL_CALL in self.hooked:
            return [], "withheld"
        if first is None or first.prompt is None:
            return written, "written"
        return [*map(as_plain, history.sent_prompt(self.tree, place.turn(0)))], "edited"

    def setback(self, place: str, entry: entries.Setback) -> Setback:
        call_id = self.prefix + places.parent_of(place)
        failure = (entry.error_type, entry.error, entry.status, entry.retry_in)
        return Setback(entry.cause, call_id, entry.agent, entry.model, entry.start, entry.end, *failure)

    def _tool_use(self, place: ToolPlace, call: ToolCall) -> ToolUse:
        use = ToolUse(call.name, call.raw, "not run", None, None, None, None, self.prefix + place)
        entry = self.tree.get(place)
        if entry is None:
            use.is_withheld = InterceptionPoint.PRE_TOOL_CALL in self.hooked
            return use
        if entry.arguments is not None:
            use.given = to_json(entry.arguments).decode()
        use.status = _status(entry)
        use.start = min(entry.start, self._first_work.get(place, entry.start))
        if entry.state is State.DONE:
            use.result = entry.text
        if entry.outcome != "unknown":
            use.end = entry.end
        if handed := self.tree.get(place.delegation):
            use.start = handed.at  # the call's own start moves each time that it is resumed
            use.delegation = self._delegation(place, handed.role)
        return use

    def _delegation(self, place: ToolPlace, role: str) -> Delegation:
        prompt, form = self.opening(place.conversation, prompts.opening(*history.delegation_brief(self.tree, place)))
        calls = self.of_conversation(place.conversation)
        awaits_hook = self.tree[place].state is not State.DONE and InterceptionPoint.POST_TOOL_CALL in self.hooked
        if awaits_hook and calls and not calls[-1].tools:  # the coworker's answer is the tool's result
            calls[-1].text = None
        return Delegation(role, prompt, calls, form)


def _status(entry: ToolRun) -> ToolStatus:
    if entry.state is State.WAITING:
        return "paused" if entry.ran else "not run"
    if entry.state is State.STARTED:
        return "unknown"
    if entry.outcome != "ok":
        return entry.outcome
    return "completed" if entry.ran else "cached"
