"""A report as the JSON data that the page's scripts draw."""

import time
from dataclasses import fields, replace
from functools import cache
from typing import Any

from pydantic_core import from_json, to_json

from crewrt.messages import UsageMetrics
from crewrt.outputs import Question
from crewrt.report.call_model import ModelCall, Spend, ToolUse
from crewrt.report.commands import LAUNCH, resume_advice
from crewrt.report.hooked import as_plain
from crewrt.report.model import Attempt, RunReport, StepReport, TaskReport, Wait
from crewrt.report.names import plainly_named
from crewrt.report.step_rows import with_rows
from crewrt.text import printable

_SHARED_FROM = 200
_PLAIN = frozenset({type(None), bool, int, float})
_COUNTS = ("total_tokens", "prompt_tokens", "cached_prompt_tokens", "completion_tokens", "successful_requests")
_CONTENT = frozenset(
    """text content arguments output result reason error message said summary changes value sources
    agent agents agent_role""".split()  # noqa: SIM905
)
"""The keys under which a user's or a model's words stand, as an input may in a role. Ids are never masked."""


def report_data(report: RunReport, *, with_paths: bool = True) -> dict[str, Any]:
    """What the page's scripts draw a run from, as JSON data. Its shape is theirs, and no promise to anyone else.

    Without `with_paths`, it does not say where the run's store and code are.
    """
    if not with_paths:
        report = replace(report, metadata={key: value for key, value in report.metadata.items() if key != LAUNCH})
    packer = _Packer(report, with_paths)
    run = packer.pack(report)
    run |= {"read_at": time.time(), "resume": resume_advice(report)}
    return {"run": run, "texts": packer.texts}


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value, indent=2).decode()


def _readable(arguments: str) -> str:
    """Without the escapes in which many models write all but English."""
    if "\\u" not in arguments:
        return arguments
    try:
        return to_json(from_json(arguments)).decode()
    except ValueError:
        return arguments


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


def _view(part: Any) -> dict[str, Any]:
    """A part of the report as the scripts want it. Users' own data becomes text, so that no key is theirs."""
    if isinstance(part, RunReport) and part.steps:
        part = with_rows(part)
    view = {name: getattr(part, name) for name in _field_names(part.__class__)}
    match part:
        case ModelCall():
            view["settings"] = [f"{name}={_shown(value)}" for name, value in part.settings.items()]
            view["sent"] = [*map(as_plain, part.sent)]
            del view["provider"]
        case ToolUse():
            view["arguments"] = None if part.is_withheld else _readable(part.given or part.arguments)
            del view["given"]
        case RunReport():
            view["inputs"] = view.pop("inputs_as_left")
            for name in ("inputs", "metadata", "state"):
                view[name] = [{"name": key, "value": _shown(value)} for key, value in view[name].items()]
            agents = part.spend_by_agent
            view |= {"record": part.record._asdict(), "spend": Spend.of(agents.values()), "agents": [*agents.items()]}
            view["planning_spend"] = part.spend_outside_tasks
            del view["prompt"], view["step_result"], view["masking"], view["location"]
        case StepReport():  # its row has these
            del view["aids"], view["waits"], view["setbacks"], view["children"]
        case TaskReport():
            sources = {"before": len(part.sources)} if isinstance(part.sources, range) else part.sources
            view |= {"sources": sources, "spend": part.spend, "prompt": [*map(as_plain, part.prompt)]}
            del view["description"]  # the prompt has it, as it was sent
        case Attempt():  # its calls hold the rest of its messages
            view["messages"] = part.messages[-1:] if part.verdict and not part.verdict.accepted else []
        case Wait():
            view["changes"] = part.changes and _shown(part.changes)
        case Question():
            view["arguments"] = None if part.arguments is None else _shown(part.arguments)
            view["summary"] = part.summary
    return view


class _Packer:
    """Makes JSON data in which each long text is `{"$": its index in texts}`, so that the page holds it once.

    A text that has a long input inside it is a list of pieces, since that input may be in every prompt.
    """

    def __init__(self, report: RunReport, with_paths: bool) -> None:
        self.masking, self.with_paths = report.masking(), with_paths
        inputs = (self.masking.text(str(value)) for value in report.inputs_as_left.values())
        self.inputs = sorted((text for text in inputs if len(text) >= _SHARED_FROM), key=len, reverse=True)
        self.texts: list[Any] = []
        self.indexes: dict[str, int] = {}

    def pack(self, value: Any, is_content: bool = False) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, str):
            text = self.masking.text(value) if is_content else value
            if len(text) >= _SHARED_FROM:
                return {"$": self._index(text)}
            return text if text.isprintable() else printable(text)
        if isinstance(value, (list, tuple)):
            return [self.pack(item, is_content) for item in value]
        if type(value) is UsageMetrics:
            return {name: getattr(value, name) for name in _COUNTS}
        if isinstance(value, RunReport):
            value = replace(value, inputs_as_left=self.masking.inputs(value.inputs_as_left))
        view = value if isinstance(value, dict) else _view(value)
        if not self.with_paths:
            view = plainly_named(view)
        return {key: item if type(item) in _PLAIN else self.pack(item, key in _CONTENT) for key, item in view.items()}

    def _index(self, text: str) -> int:
        if text not in self.indexes:
            inside = next((given for given in self.inputs if given != text and given in text), None)
            pieces = [piece for part in text.split(inside) for piece in (inside, part)][1:] if inside else None
            self.texts.append(self.pack(pieces) if pieces else printable(text))
            self.indexes[text] = len(self.texts) - 1
        return self.indexes[text]
