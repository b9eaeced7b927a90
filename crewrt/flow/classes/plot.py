"""A flow's graph as one page of HTML and SVG, with no script."""

import inspect
import sys
import textwrap
import webbrowser
from collections.abc import Mapping
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

from crewrt.flow.classes.graph import Edge, edges_of, rows_of
from crewrt.flow.classes.instance import core_of
from crewrt.flow.classes.layout import Size, Spot, lay_out
from crewrt.flow.classes.wiring import Condition, Wiring

# In pixels. _LETTER and _SMALL are the widths of a letter in a name, and in a label or a caption.
_HEIGHT, _LETTER, _SMALL, _TIP, _MARGIN, _WIDEST = 52, 9, 7, 8, 24, 1000

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{name}</title>
<style>
:root {{ color-scheme: light dark; font-family: system-ui, sans-serif }}
body {{ margin: 2rem; text-align: center }}
div {{ overflow-x: auto }}
rect {{ fill: Canvas; stroke: CanvasText; stroke-width: 1.5 }}
.start rect {{ stroke: #2a9d5c; stroke-width: 3 }}
.feedback rect {{ stroke: #9560dd; stroke-width: 3 }}
.router rect {{ stroke: #d9822b; stroke-width: 3 }}
text {{ fill: CanvasText; text-anchor: middle; font: 14px ui-monospace, monospace }}
.role, .label {{ font: 12px system-ui, sans-serif }}
.label {{ stroke: Canvas; stroke-width: 6; paint-order: stroke }}
.edge {{ fill: none; stroke: #888; stroke-width: 1.5; marker-end: url(#arrow) }}
.back {{ stroke: #4f86e8 }}
.all {{ stroke-dasharray: 7 4 }}
.guess {{ stroke-dasharray: 2 4 }}
</style>
<h1>{name}</h1>
<div>
<svg role="img" aria-label="The methods of {name}" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">
<path d="M0 0 8 4 0 8z" fill="context-stroke"/></marker>
{shapes}
</svg></div>
<p>{notes}</p>
</html>
"""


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
    drawing = _Drawing(methods, edges, rows)
    shapes = [drawing.arrow(edge) for edge in edges]
    shapes += [drawing.label(edge) for edge in edges if edge.label]
    shapes += [drawing.box(name, inspect.getdoc(getattr(type(flow), name))) for name in methods]
    notes = {
        "A dashed arrow is one of several that are all needed.": any(edge.needs_others for edge in edges),
        "A dotted arrow is for a label that this router may give.": any(edge.is_guess for edge in edges),
        "A blue arrow goes back, and closes a loop.": any(map(drawing.goes_back, edges)),
    }
    width, height = drawing.point(*(length + _MARGIN for length in drawing.layout.size))
    return _PAGE.format(
        name=escape(type(flow).__name__),
        shapes="\n".join(shapes),
        notes=" ".join(note for note, applies in notes.items() if applies),
        width=width,
        height=height,
    )


class _Drawing:
    """From the top down; or from left to right, if a row has too many boxes for a screen's width."""

    def __init__(self, methods: Mapping[str, Wiring], edges: list[Edge], rows: list[list[str]]) -> None:
        self.methods = methods
        widths = {name: max(len(name) * _LETTER, len(_caption(methods[name])) * _SMALL, 100) + 28 for name in methods}
        self.is_sideways = any(len(row) > 3 and sum(widths[name] for name in row) > _WIDEST for row in rows)
        labels = {edge: self._size(len(edge.label) * _SMALL, 16 * bool(edge.label)) for edge in edges}
        self.layout = lay_out(rows, {name: self._size(widths[name], _HEIGHT) for name in methods}, labels)
        self._sides: dict[tuple[Spot, bool], list[Spot]] = {}
        """For the near and the far side of each box, the points that its arrows lead to or come from."""
        for route in self.layout.routes.values():
            for box, point in ((route[0], route[1]), (route[-1], route[-2])):
                self._sides.setdefault((box, point.along > box.along), []).append(point)
        for points in self._sides.values():
            points.sort(key=lambda point: point.across)

    def point(self, across: float, along: float) -> tuple[int, int]:
        x, y = round(across + _MARGIN), round(along + _MARGIN)
        return (y, x) if self.is_sideways else (x, y)

    def goes_back(self, edge: Edge) -> bool:
        return self.layout.boxes[edge.target].along <= self.layout.boxes[edge.source].along

    def box(self, name: str, description: str | None) -> str:
        spot, wiring = self.layout.boxes[name], self.methods[name]
        x, y = self.point(spot.across, spot.along)
        width = round(spot.size.along if self.is_sideways else spot.size.across)
        return (
            f'<g class="{" ".join(_roles(wiring))}"><title>{escape(description or name)}</title>'
            f'<rect x="{x - width // 2}" y="{y - _HEIGHT // 2}" width="{width}" height="{_HEIGHT}" rx="9"/>'
            f'<text x="{x}" y="{y - 3}">{escape(name)}</text>'
            f'<text class="role" x="{x}" y="{y + 15}">{escape(_caption(wiring))}</text></g>'
        )

    def label(self, edge: Edge) -> str:
        spot = self.layout.routes[edge][1]
        x, y = self.point(spot.across, spot.along)
        return f'<text class="label" x="{x}" y="{y + 4}">{escape(edge.label)}</text>'

    def arrow(self, edge: Edge) -> str:
        source, *between, target = self.layout.routes[edge]
        points = [self._port(source, between[0], last=False)]
        way = -1 if self.goes_back(edge) else 1
        for spot in between:
            if source is target:
                points += [(spot.across + side * 14, spot.along) for side in (-1, 1)]
            elif spot.size.along:  # a layer with no box or label has nothing to steer round
                points += [(spot.across, spot.along + side * spot.size.along / 2) for side in (-way, way)]
        points.append(self._port(target, between[-1], last=True))
        line = "M{} {}".format(*self.point(*points[0]))
        for (across, along), (next_across, next_along) in pairwise(points):
            middle = (along + next_along) / 2
            curve = (self.point(across, middle), self.point(next_across, middle), self.point(next_across, next_along))
            line += "C" + " ".join(f"{x} {y}" for x, y in curve)
        x, y = self.point(points[-1][0], points[-1][1] + way * _TIP)
        style = "edge" + " all" * edge.needs_others + " guess" * edge.is_guess + " back" * (way < 0)
        return (
            f'<path class="{style}" d="{line}L{x} {y}"><title>{escape(f"{edge.source} → {edge.target}")}</title></path>'
        )

    def _port(self, box: Spot, point: Spot, *, last: bool) -> tuple[float, float]:
        """Where an arrow meets a box, short of its tip. Those on one side are spread along it."""
        is_far = point.along > box.along
        points = self._sides[box, is_far]
        index = points.index(point) + (last and points.count(point) > 1)
        spacing = min(box.size.across * 0.7 / len(points), 28)
        reach = box.size.along / 2 + _TIP * last
        return box.across + (index - (len(points) - 1) / 2) * spacing, box.along + (reach if is_far else -reach)

    def _size(self, width: float, height: float) -> Size:
        return Size(height, width) if self.is_sideways else Size(width, height)


def _roles(wiring: Wiring) -> list[str]:
    roles = {"start": wiring.is_start, "router": wiring.is_router, "feedback": bool(wiring.feedback)}
    return [role for role, holds in roles.items() if holds] or ["listener"]


def _caption(wiring: Wiring) -> str:
    """Arrows alone cannot say how the parts of a condition are grouped."""
    caption, condition = ", ".join(_roles(wiring)), wiring.condition
    if condition is None or len(parts := _simplest(condition).parts) < 2:
        return caption
    if all(isinstance(part, str) for part in parts):
        return f"{caption}, on {'all' if _simplest(condition).needs_all else 'any'} of {len(parts)}"
    return textwrap.shorten(f"{caption}, on {_spelt(_simplest(condition))}", 70, placeholder=" ...")


def _simplest(condition: Condition) -> Condition:
    while len(condition.parts) == 1 and isinstance(inner := condition.parts[0], Condition):
        condition = inner
    return condition


def _spelt(condition: Condition) -> str:
    parts = (part if isinstance(part, str) else f"({_spelt(part)})" for part in condition.parts)
    return (" and " if condition.needs_all else " or ").join(parts)
