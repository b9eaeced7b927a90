"""A flow's graph as one page of HTML and SVG, with no script."""

import inspect
import sys
import webbrowser
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from crewrt.flow.classes.graph import Edge, edges_of, rows_of
from crewrt.flow.classes.instance import core_of
from crewrt.flow.classes.wiring import Wiring

_HEIGHT, _ROW, _GAP, _LETTER, _LANE, _MARGIN = 52, 124, 36, 9, 26, 24

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{name}</title>
<style>
:root {{ color-scheme: light dark; font-family: system-ui, sans-serif }}
body {{ margin: 2rem; text-align: center }}
svg {{ max-width: 100%; height: auto }}
rect {{ fill: Canvas; stroke: CanvasText; stroke-width: 1.5 }}
.start rect {{ stroke: #2a9d5c; stroke-width: 3 }}
.router rect {{ stroke: #d9822b; stroke-width: 3 }}
text {{ fill: CanvasText; text-anchor: middle; font: 14px ui-monospace, monospace }}
.role, .label {{ font: 12px system-ui, sans-serif }}
.label {{ stroke: Canvas; stroke-width: 6; paint-order: stroke }}
.edge {{ fill: none; stroke: #888; stroke-width: 1.5; marker-end: url(#arrow) }}
.all {{ stroke-dasharray: 7 4 }}
.guess {{ stroke-dasharray: 2 4 }}
</style>
<h1>{name}</h1>
<svg role="img" aria-label="The methods of {name}" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">
<path d="M0 0 8 4 0 8z" fill="#888"/></marker>
{shapes}
</svg>
<p>A dashed arrow is one of several that are all needed. A dotted one is a label that this router may give.</p>
</html>
"""


class _Box(NamedTuple):
    x: int
    """Of its middle."""
    y: int
    """Of its top."""
    width: int


def write_plot(flow: Any, path: Path, *, show: bool) -> str:
    if path.suffix.lower() not in (".html", ".htm"):
        path = path.with_name(f"{path.name}.html")
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_page(flow), encoding="utf-8")
    if show and sys.stdout.isatty():
        webbrowser.open(path.as_uri())
    return str(path)


def _page(flow: Any) -> str:
    methods, edges = core_of(flow).blueprint.methods, edges_of(flow)
    rows = rows_of(methods, edges)
    boxes, right = _lay_out(rows)
    arrows = []
    for edge in edges:
        source, target = boxes[edge.source], boxes[edge.target]
        if target.y - source.y == _ROW:
            arrows.append(_straight(edge, source, target))
        else:  # it would cross other rows, so it has a lane beside them
            lane = right + _LANE + len(edge.label) * 3
            arrows.append(_around(edge, source, target, lane))
            right = lane + len(edge.label) * 3
    nodes = [_node(name, methods[name], box, inspect.getdoc(getattr(flow, name))) for name, box in boxes.items()]
    size = {"width": right + _MARGIN, "height": len(rows) * _ROW + _MARGIN}
    return _PAGE.format(name=escape(type(flow).__name__), shapes="\n".join(arrows + nodes), **size)


def _lay_out(rows: list[list[str]]) -> tuple[dict[str, _Box], int]:
    """Each row is centred. Also gives the right edge of the widest."""
    widths = {name: max(len(name) * _LETTER + 28, 132) for row in rows for name in row}
    lengths = [sum(widths[name] + _GAP for name in row) - _GAP for row in rows]
    widest, boxes = max(lengths, default=0), {}
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        left = _MARGIN + (widest - length) // 2
        for name in row:
            boxes[name] = _Box(left + widths[name] // 2, 2 * _MARGIN + number * _ROW, widths[name])
            left += widths[name] + _GAP
    return boxes, _MARGIN + widest


def _node(name: str, wiring: Wiring, box: _Box, description: str | None) -> str:
    roles = {"start": wiring.is_start, "router": wiring.is_router, "feedback": bool(wiring.feedback)}
    held = [role for role, holds in roles.items() if holds] or ["listener"]
    return (
        f'<g class="{" ".join(held)}"><title>{escape(description or name)}</title>'
        f'<rect x="{box.x - box.width // 2}" y="{box.y}" width="{box.width}" height="{_HEIGHT}" rx="9"/>'
        f'<text x="{box.x}" y="{box.y + 23}">{escape(name)}</text>'
        f'<text class="role" x="{box.x}" y="{box.y + 41}">{", ".join(held)}</text></g>'
    )


def _straight(edge: Edge, source: _Box, target: _Box) -> str:
    top = source.y + _HEIGHT
    middle = (top + target.y) // 2
    line = f"M{source.x} {top}C{source.x} {middle} {target.x} {middle - 8} {target.x} {target.y}"
    return _arrow(edge, line, (source.x + 3 * target.x) // 4, middle + 10)


def _around(edge: Edge, source: _Box, target: _Box, lane: int) -> str:
    start, end = source.x + source.width // 3, target.x + target.width // 3
    below, above = source.y + _HEIGHT + 12, target.y - 20
    line = f"M{start} {source.y + _HEIGHT}V{below}H{lane}V{above}H{end}V{target.y}"
    return _arrow(edge, line, lane, (below + above) // 2)


def _arrow(edge: Edge, line: str, label_x: int, label_y: int) -> str:
    style = "edge" + " all" * edge.needs_others + " guess" * edge.is_guess
    title = escape(f"{edge.source} → {edge.target}")
    label = f'<text class="label" x="{label_x}" y="{label_y}">{escape(edge.label)}</text>' if edge.label else ""
    return f'<path class="{style}" d="{line}"><title>{title}</title></path>{label}'
