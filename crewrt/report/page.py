"""A report as one HTML file. The run goes in as JSON, and the scripts put its texts on the page as text only."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from pydantic_core import to_json

from crewrt.report.data import report_data
from crewrt.report.model import RunReport

__all__ = [
    "RUN_SCRIPTS",
    "RUN_STYLES",
    "document",
    "inline_json",
    "policy_hash",
    "read_assets",
    "render_html",
    "report_data",
]

RUN_STYLES = ("theme.css", "base.css", "run.css", "timeline.css")
RUN_SCRIPTS = (
    "dom.js",
    "format.js",
    "widgets.js",
    "keyboard.js",
    "address.js",
    "model.js",
    "axis.js",
    "bars.js",
    "search.js",
    "timeline.js",
    "ranking.js",
    "calls.js",
    "steps.js",
    "panel.js",
    "summary.js",
    "run-view.js",
)
"""The view of one run, which `crewrt serve` shows too. A page's scripts are joined in order, and share one scope."""

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>crewrt</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. It loads nothing from other sites.</noscript>
{body}
<script type="module">{script}</script>
</body>
</html>
"""


def render_html(report: RunReport) -> str:
    """A page that needs no other file and no network. Save it as UTF-8."""
    data = inline_json(report_data(report))
    style = read_assets("crewrt.report", RUN_STYLES)
    script = read_assets("crewrt.report", (*RUN_SCRIPTS, "file.js"))
    return document(style, script, body=f'<script type="application/json" id="data">{data}</script>')


def document(style: str, script: str, *, body: str = "", connect: str = "'none'") -> str:
    """A page whose policy allows only that style and script, and requests only to `connect`."""
    policy = (
        f"default-src 'none'; script-src {policy_hash(script)}; style-src {policy_hash(style)}; connect-src {connect}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return _PAGE.format(policy=policy, style=style, script=script, body=body)


def inline_json(value: object) -> str:
    """JSON for a script element. With no "<", nothing in it can close that element."""
    return to_json(value).decode().replace("<", "\\u003c")


def read_assets(package: str, names: Iterable[str]) -> str:
    return "\n".join(files(package).joinpath("assets", name).read_text("utf-8") for name in names)


def policy_hash(text: str) -> str:
    """How a Content-Security-Policy names an inline script or style."""
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
