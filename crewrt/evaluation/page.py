"""An evaluation as one HTML file. Every text is escaped, and each run's own report opens in a sandboxed frame."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from html import escape
from typing import Any

from pydantic_core import to_json

from crewrt.concurrency import in_thread
from crewrt.errors import RunNotFoundError
from crewrt.evaluation.results import CaseResult, CaseRun, Evaluation
from crewrt.evaluation.summary import caveats, percent, verdict
from crewrt.figures import brief, counted, dollars, duration
from crewrt.report import read_run, render_html
from crewrt.report.page import inline_json, policy_hash, read_assets
from crewrt.text import as_text, printable

_MOST_REPORT_CHARS = 100 * 2**20
_LONGEST_TEXT = 2000
_DATA = re.compile(r'<script type="application/json"[^>]*>')
_FILTERS = ("failed", "flaky", "better", "worse")

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evaluation of {title}</title>
<style>{style}</style>
</head>
<body>
<h1>Evaluation of {title}</h1>
{body}
<dialog><header><code></code><button type="button">Close</button></header></dialog>
<script type="application/json" id="reports">{reports}</script>
<script type="module">{script}</script>
</body>
</html>
"""


class _Reports:
    """The runs' own pages. They differ only in their data, so what is around that is held once."""

    def __init__(self) -> None:
        self.shells: dict[tuple[str, str], int] = {}
        self.runs: dict[str, tuple[int, str]] = {}
        self.size = 0

    def add(self, run_id: str, page: str) -> None:
        start = found.end() if (found := _DATA.search(page)) else 0
        end = page.index("</script>", start)
        self.runs[run_id] = self.shells.setdefault((page[:start], page[end:]), len(self.shells)), page[start:end]
        self.size += end - start

    def hashes(self) -> list[str]:
        """A frame is under this page's policy as well as its own, which names its script and style."""
        return [found for head, _ in self.shells for found in re.findall(r"'sha256-[\w+/=]+'", head)]


async def render_page(evaluation: Evaluation) -> str:
    evaluations, reports = [*evaluation.others, evaluation], _Reports()
    for run in sorted((run for each in evaluations for run in each.runs), key=lambda run: run.passed):
        if reports.size < _MOST_REPORT_CHARS:
            with suppress(RunNotFoundError):
                reports.add(run.run_id, await in_thread(render_html, await read_run(evaluation.store, run.run_id)))
    return await in_thread(_render, evaluations, reports)


def _render(evaluations: Sequence[Evaluation], reports: _Reports) -> str:
    style = read_assets("crewrt.report", ["theme.css"]) + read_assets("crewrt.evaluation", ["page.css"])
    script = read_assets("crewrt.evaluation", ["page.js"])
    allowed = " ".join([policy_hash(style), policy_hash(script), *reports.hashes()])
    policy = f"default-src 'none'; script-src {allowed}; style-src {allowed}; img-src data:; base-uri 'none'"
    data = inline_json({"shells": list(reports.shells), "runs": reports.runs})
    notes = dict.fromkeys(note for each in evaluations for note in each.notes)
    body = [f'<section class="cards">{"".join(map(_card, evaluations))}</section>']
    body += [f'<p class="note">{_text(note)}</p>' for note in notes]
    body.append(_cases(evaluations, reports))
    title = _text(evaluations[0].target)
    return _PAGE.format(policy=policy, title=title, style=style, body="\n".join(body), reports=data, script=script)


def _text(value: Any) -> str:
    text = as_text(value) if isinstance(value, str) else to_json(value, fallback=str).decode()
    return escape(printable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."))


def _card(evaluation: Evaluation) -> str:
    (low, high), rate, runs = evaluation.interval, evaluation.pass_rate, evaluation.runs
    facts = [dollars(evaluation.cost), counted(sum(run.tokens for run in runs), "token")]
    facts.append(f"{duration(evaluation.seconds / len(runs))} a run")
    if evaluation.judge_cost:
        facts.append(f"{dollars(evaluation.judge_cost)} for the judge")
    against = ""
    if comparison := evaluation.comparison:
        tone = ""
        if comparison.significant:
            tone = "better" if comparison.after > comparison.before else "worse"
        counts = f"{len(comparison.better):,} better, {len(comparison.worse):,} worse"
        against = (
            f'<p class="against {tone}"><b>{_text(verdict(comparison))}</b> {counts} against '
            f"{_text(comparison.baseline)}, which had {percent(comparison.before)}. {' '.join(caveats(comparison))}</p>"
        )
    return (
        f'<article class="card"><h2>{_text(evaluation.model or evaluation.target)}</h2>'
        f'<p><b class="rate">{percent(rate)}</b> {evaluation.passed:,} of {evaluation.total:,} passed</p>'
        f'<svg class="interval" aria-hidden="true"><rect class="track" y="6" width="100%" height="4" rx="2"/>'
        f'<rect class="span" x="{low:.2%}" y="3" width="{high - low:.2%}" height="10" rx="5"/>'
        f'<circle cx="{rate:.2%}" cy="8" r="6"/></svg>'
        f'<p class="soft">95% interval {percent(low)} to {percent(high)}</p>'
        f'<p class="soft">{_text(" · ".join([*facts, evaluation.id]))}</p>{against}</article>'
    )


def _cases(evaluations: Sequence[Evaluation], reports: _Reports) -> str:
    last = evaluations[-1].comparison
    changes = {change.key: "better" for change in last.better} if last else {}
    changes |= {change.key: "worse" for change in last.worse} if last else {}
    rows, counts = [], dict.fromkeys(_FILTERS, 0)
    for results in zip(*(each.cases for each in evaluations), strict=True):
        case = results[-1]
        marks = [changes[case.key]] if case.key in changes else []
        marks += ["flaky"] * any(result.flaky for result in results)
        pills = "".join(f'<span class="pill {mark}">{mark}</span>' for mark in marks)
        marks += ["failed"] * any(result.passed < result.total for result in results)
        for mark in marks:
            counts[mark] += 1
        reason = next((run.reasons[0] for each in reversed(results) for run in each.runs if run.reasons), "")
        models = "".join(_runs(each, result, reports) for each, result in zip(evaluations, results, strict=True))
        rows.append(
            f'<details data-marks="all {" ".join(marks)}"><summary><span class="line">{case.line}</span>'
            f'<span class="name">{_text(case.name)}{pills}</span><span class="why">{_text(brief(reason))}</span>'
            f"{''.join(map(_score, results))}</summary>"
            f'<div class="given">{_pairs("Inputs", case.inputs)}{_pairs("Checks", case.checks)}</div>'
            f'<div class="models">{models}</div></details>'
        )
    buttons = "".join(
        f'<button type="button" data-filter="{name}" aria-pressed="{str(name == "all").lower()}">'
        f"{name.title()} <small>{count:,}</small></button>"
        for name, count in {"all": len(rows), **counts}.items()
        if count
    )
    heads = "".join(f'<span class="score">{_text(_short(each.model))}</span>' for each in evaluations)
    return (
        f'<nav>{buttons}<input type="search" placeholder="Search the cases" aria-label="Search the cases"></nav>'
        f'<section class="card cases"><header><span class="line">Line</span><span class="name">Case</span>'
        f'<span class="why">First reason</span>{heads}</header>{"".join(rows)}</section>'
    )


def _short(model: str | None) -> str:
    return model.rpartition("/")[2] if model else "Passed"


def _score(case: CaseResult) -> str:
    tone = "flaky" if case.flaky else "passed" if case.passed else "failed"
    return f'<span class="score {tone}">{case.passed}/{case.total}</span>'


def _pairs(heading: str, values: Mapping[str, Any]) -> str:
    def shown(value: Any) -> Iterable[Any]:
        return value if heading == "Checks" and isinstance(value, list) and value else [value]

    items = "".join(
        f"<dt>{_text(name)}</dt><dd>{'<br>'.join(map(_text, shown(value)))}</dd>" for name, value in values.items()
    )
    return f"<div><h3>{heading}</h3><dl>{items or '<dt>none</dt>'}</dl></div>"


def _runs(evaluation: Evaluation, case: CaseResult, reports: _Reports) -> str:
    heading = _text(evaluation.model or "Runs")
    return f"<div><h3>{heading}</h3>{''.join(_run(run, run.run_id in reports.runs) for run in case.runs)}</div>"


def _run(run: CaseRun, has_report: bool) -> str:
    tone = "passed" if run.passed else "failed"
    facts = [duration(run.seconds), dollars(run.cost), *run.tools]
    facts += [f"{task}: {score}/10" for task, score in run.scores.items()]
    link = f"<code>crewrt show {_text(run.run_id)}</code>"
    if has_report:
        link = f'<a href="#{_text(run.run_id)}">Open the run</a>'
    answer = "" if run.answer is None else f"<pre>{_text(run.answer)}</pre>"
    reasons = "".join(f'<p class="reason">{_text(reason)}</p>' for reason in run.reasons)
    return (
        f'<div class="run {tone}"><p><span class="pill">{tone}</span>'
        f'<span class="soft">{_text(" · ".join(facts))}</span>{link}</p>{reasons}{answer}</div>'
    )
