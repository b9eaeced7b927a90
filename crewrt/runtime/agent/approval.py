"""Whether a tool call needs a person's approval, and what they make of it."""

import inspect
from contextlib import suppress
from typing import Any

from pydantic_core import to_jsonable_python

from crewrt.errors import Halt, ToolError
from crewrt.journal import places
from crewrt.journal.entries import Json
from crewrt.journal.places import ToolPlace, digest
from crewrt.outputs import Question, QuestionKind
from crewrt.run import questions
from crewrt.run.answers import Answer
from crewrt.run.user_code import call_at
from crewrt.runtime.agent import prompts
from crewrt.runtime.agent.conversation import Conversation
from crewrt.tools import BaseTool

MOST_ASKINGS = 3
"""How often a person is asked about one call, if the tool does not accept their changes."""


class Approval:
    """For one call. An approval is for these very `arguments`, with any changes that the person makes."""

    def __init__(self, conversation: Conversation, place: ToolPlace, tool: BaseTool, name: str, arguments: Any) -> None:
        self.conversation, self.run, self.place = conversation, conversation.run, place
        self.tool, self.name, self.arguments = tool, name, to_jsonable_python(arguments, fallback=str)

    async def settle(self, keywords: dict[str, Any], refused: Answer | None, *, is_repeat: bool) -> Json | None:
        """The person's changes to the arguments, if any. Raises ToolError if the call is not to be made.

        `refused` is their answer in the run that this one replays.
        """
        earlier = questions.earlier_answer(self.run, self.place) or refused
        if is_repeat or (earlier and earlier.arguments) or await self._is_needed(keywords):
            return await self._ask("repeat" if is_repeat else "tool")
        if earlier and not earlier.approved:
            raise _refusal(earlier)
        return None

    async def _is_needed(self, keywords: dict[str, Any]) -> bool:
        rule = self.tool.requires_approval
        if not callable(rule):
            return rule
        if places.question(self._question_id(0)) in self.run.journal.tree:
            return True  # the function may go by the time or by deps, and must not take a question back
        if inspect.isfunction(rule) and rule.__code__.co_varnames[:1] == ("self",):
            rule = rule.__get__(self.tool)  # a subclass's method, which pydantic took for the field's default
        arguments = {**_defaults(self.tool), **keywords}  # a model must not get past it by leaving an argument out
        return bool(await call_at(self.run, self.place.approval_rule, self.conversation.origin, rule, arguments))

    async def _ask(self, kind: QuestionKind) -> Json | None:
        asker = (self.run.id, self.conversation.origin.task_id or "", self.conversation.agent.role)
        handler = self.conversation.agent.definition.human_handler
        message = problem = None
        for number in range(MOST_ASKINGS):
            question = Question(self._question_id(number), kind, *asker, None, self.name, self.arguments, message)
            answer = await questions.ask(self.run, self.place, question, handler, self.tool.answer_timeout)
            if not answer.approved:
                raise _refusal(answer)
            if not answer.arguments:
                return None
            changes = dict(answer.arguments)
            if (problem := self._problem_with(changes)) is None:
                return changes
            message = f"approve a call of {self.name} as first proposed, or change it again? {problem}"
        raise ToolError(prompts.BADLY_CHANGED.format(problem))

    def _problem_with(self, changes: Json) -> str | None:
        # A misspelt name would be passed over, and the call made with the very value that was to change.
        known = {*self.tool.spec.parameters.get("properties", ()), *(self.arguments or ())}
        if unknown := sorted(changes.keys() - known):
            return f"It has no argument {unknown[0]!r}. It has: {', '.join(sorted(known)) or 'none'}."
        try:
            parse(self.tool, {**(self.arguments or {}), **changes})
        except ToolError as error:
            return str(error)
        return None

    def _question_id(self, number: int) -> str:
        again = [number] if number else []
        return digest(self.run.own_id, self.place, self.name, self.arguments, *again, size=6)


def parse(tool: BaseTool, arguments: Any) -> dict[str, Any]:
    try:
        return tool.parse(arguments)
    except (Halt, ToolError):
        raise
    except Exception as error:  # from a validator of the user's
        raise ToolError(f"The arguments were not accepted: {type(error).__name__}: {error}") from error


def _defaults(tool: BaseTool) -> dict[str, Any]:
    """Those that the tool's own function fills in, which `parse` leaves out."""
    declared = tool.spec.parameters.get("properties", {})
    defaults = {}
    with suppress(ValueError):  # it has no signature
        for name, parameter in inspect.signature(getattr(tool, "func", None) or tool._target()).parameters.items():
            if name in declared and parameter.default is not parameter.empty:
                defaults[name] = parameter.default
    return defaults


def _refusal(answer: Answer) -> ToolError:
    reason = prompts.NO_ANSWER if answer.expired else answer.text
    return ToolError(prompts.DENIED.format(reason or prompts.NO_REASON))
