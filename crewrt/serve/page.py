"""The page that the server gives a browser."""

from functools import cache

from crewrt.report.page import RUN_SCRIPTS, RUN_STYLES, document, read_assets

_STYLES = ("app.css", "forms.css")
_SCRIPTS = (
    "api.js",
    "parts.js",
    "runs.js",
    "questions.js",
    "fields.js",
    "start.js",
    "streaming.js",
    "live.js",
    "app.js",
)


@cache
def app_html() -> str:
    """One document that needs no other file. It asks only its own server for data, by relative addresses."""
    style = read_assets("crewrt.report", RUN_STYLES) + read_assets("crewrt.serve", _STYLES)
    script = read_assets("crewrt.report", RUN_SCRIPTS) + read_assets("crewrt.serve", _SCRIPTS)
    return document(style, script, connect="'self'")
