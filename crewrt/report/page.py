"""A report as one HTML file. The run goes in as JSON, and the scripts put its texts on the page as text only."""

from base64 import b64encode
from dataclasses import fields, is_dataclass
from hashlib import sha256
from importlib.resources import files
from typing import Any

from pydantic_core import to_json

from crewrt.messages import UsageMetrics
from crewrt.outputs import Question
from crewrt.report.model import Attempt, ModelCall, RunReport, StepReport, TaskReport
from crewrt.report.step_rows import with_rows
from crewrt.text import printable

_SCRIPTS = ("elements.js", "axis.js", "steps.js", "timeline.js", "detail.js", "page.js")
_SHARED_FROM = 200

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Run report</title>
<style>{style}</style>
</head>
<body>
<noscript>This report needs JavaScript. It loads nothing from the network.</noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render_html(report: RunReport) -> str:
    """A page that needs no other file and no network. Save it as UTF-8."""
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # With no "<", nothing in the data can close its element.
    data = to_json(report_data(report)).decode().replace("<", "\\u003c")
    return _PAGE.format(policy=policy, style=style, script=script, data=data)


def report_data(report: RunReport) -> dict[str, Any]:
    """What the page's scripts draw a run from, as JSON data. Its shape is theirs, and no promise to anyone else."""
    packer = _Packer([str(value) for value in (report.inputs or {}).values()])
    run = packer.pack(report)
    return {"run": run, "texts": packer.texts}


def _asset(name: str) -> str:
    return files("crewrt.report").joinpath("assets", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value, indent=2).decode()


def _view(part: Any) -> dict[str, Any]:
    """A part of the report as the scripts want it. Users' own data becomes text, so that no key is theirs."""
    if isinstance(part, RunReport) and part.steps:
        part = with_rows(part)
    view = {field.name: getattr(part, field.name) for field in fields(part)}
    match part:
        case RunReport():
            for name in ("inputs", "metadata", "state"):
                view[name] = [[key, _shown(value)] for key, value in (view[name] or {}).items()]
            view |= {"record": part.record._asdict(), "spend": part.spend, "agents": [*part.spend_by_agent.items()]}
            view["planning_spend"] = part.spend_outside_tasks
            del view["prompt"], view["step_result"]
        case StepReport():  # its row has these
            del view["aids"], view["waits"], view["setbacks"], view["children"]
        case TaskReport():
            sources = {"before": len(part.sources)} if isinstance(part.sources, range) else part.sources
            view |= {"sources": sources, "spend": part.spend}
        case Attempt():  # its calls hold the rest of its messages
            view["messages"] = part.messages[-1:] if part.verdict and not part.verdict.accepted else []
        case ModelCall():
            view["settings"] = [f"{name}={_shown(value)}" for name, value in part.settings.items()]
            view["sent"] = [{"role": _shown(m.get("role")), "content": _shown(m.get("content"))} for m in part.sent]
        case Question():
            view |= {"arguments": _shown(part.arguments), "summary": part.summary}
    return view


class _Packer:
    """Makes JSON data in which each long text is `{"$": its index in texts}`, so that the page holds it once.

    A text that has a long input inside it is a list of pieces, since that input may be in every prompt.
    """

    def __init__(self, inputs: list[str]) -> None:
        self.inputs = sorted((text for text in inputs if len(text) >= _SHARED_FROM), key=len, reverse=True)
        self.texts: list[Any] = []
        self.indexes: dict[str, int] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, str):
            return printable(value) if len(value) < _SHARED_FROM else {"$": self._index(value)}
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, UsageMetrics):
            return vars(value)
        if is_dataclass(value):
            value = _view(value)
        return {key: self.pack(item) for key, item in value.items()} if isinstance(value, dict) else value

    def _index(self, text: str) -> int:
        if text not in self.indexes:
            inside = next((given for given in self.inputs if given != text and given in text), None)
            pieces = [piece for part in text.split(inside) for piece in (inside, part)][1:] if inside else None
            self.texts.append(self.pack(pieces) if pieces else printable(text))
            self.indexes[text] = len(self.texts) - 1
        return self.indexes[text]
