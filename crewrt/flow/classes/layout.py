"""Where a graph's boxes go, and the points that its arrows pass through on their way between the boxes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from crewrt.flow.classes.graph import Edge

_SWEEPS = 12
_GAP = 22
_BETWEEN_LAYERS = 30


class Size(NamedTuple):
    """The graph runs `along` one axis, and its layers stretch `across` the other."""

    across: float
    along: float


@dataclass(slots=True, eq=False)
class Spot:
    """A box, a label, or a bare point of an arrow. `across` and `along` are its middle."""

    size: Size
    across: float = 0
    along: float = 0
    before: list["Spot"] = field(default_factory=list)
    after: list["Spot"] = field(default_factory=list)


class Layout(NamedTuple):
    boxes: dict[str, Spot]
    routes: dict[Edge, list[Spot]]
    """From the source's box to the target's. The second has room for the label."""
    size: Size


def lay_out(rows: Sequence[Sequence[str]], sizes: Mapping[str, Size], labels: Mapping[Edge, Size]) -> Layout:
    """Each arrow has a spot in every layer that it crosses, so none runs through a box or a label."""
    boxes = {name: Spot(sizes[name]) for row in rows for name in row}
    level = {name: 2 * number for number, row in enumerate(rows) for name in row}
    layers: list[list[Spot]] = [[] for _ in range(2 * len(rows))]
    for name, box in boxes.items():
        layers[level[name]].append(box)
    routes = {}
    for edge, label in labels.items():
        start, end = level[edge.source], level[edge.target]
        way = 1 if end > start else -1
        crossed = range(start + way, end, way) or [start + 1]  # one that comes back to its own box dips below it
        points = [Spot(label), *(Spot(Size(0, 0)) for _ in crossed[1:])]
        for number, point in zip(crossed, points, strict=True):
            layers[number].append(point)
        routes[edge] = route = [boxes[edge.source], *points, boxes[edge.target]]
        chain = route[:2] if start == end else route[::way]
        for upper, lower in pairwise(chain):
            upper.after.append(lower)
            lower.before.append(upper)
    layers = [layer for layer in layers if layer]
    _untangle(layers)
    return Layout(boxes, routes, Size(_move_to_edge(layers), _stack(layers)))


def _untangle(layers: list[list[Spot]]) -> None:
    """Draw each spot towards its neighbours, from the top down and then back up."""
    for layer in layers:
        _spread(layer, [0.0] * len(layer))
    for sweep in range(_SWEEPS + 1):
        downwards = sweep % 2 == 0
        for layer in layers if downwards else reversed(layers):
            wanted = {}
            for spot in layer:
                near = spot.before if downwards else spot.after
                wanted[spot] = fmean(each.across for each in near or [spot])
            layer.sort(key=wanted.__getitem__)
            _spread(layer, [wanted[spot] for spot in layer])


def _spread(layer: list[Spot], wanted: list[float]) -> None:
    """The places that are nearest to those wanted, in this order and with no overlap."""
    offsets, reached = [], 0.0
    for spot in layer:
        offsets.append(reached + spot.size.across / 2)
        reached += spot.size.across + _GAP
    blocks: list[list[float]] = []  # spots that touch, and so move as one: the shift that each of them wants
    for place, offset in zip(wanted, offsets, strict=True):
        blocks.append([place - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            last = blocks.pop()
            blocks[-1] += last
    shifts = [shift for block in blocks for shift in [fmean(block)] * len(block)]
    for spot, offset, shift in zip(layer, offsets, shifts, strict=True):
        spot.across = offset + shift


def _move_to_edge(layers: list[list[Spot]]) -> float:
    """Gives the breadth of the whole."""
    spots = [spot for layer in layers for spot in layer]
    first = min((spot.across - spot.size.across / 2 for spot in spots), default=0)
    for spot in spots:
        spot.across -= first
    return max((spot.across + spot.size.across / 2 for spot in spots), default=0)


def _stack(layers: list[list[Spot]]) -> float:
    """Gives the length of the whole. Arrows that go far sideways get more room to do it in."""
    reached = 0.0
    for number, layer in enumerate(layers):
        sideways = max((abs(spot.across - each.across) for spot in layer for each in spot.before), default=0)
        if number:
            reached += _BETWEEN_LAYERS + sideways / 8
        thickness = max(spot.size.along for spot in layer)
        for spot in layer:
            spot.along, spot.size = reached + thickness / 2, Size(spot.size.across, thickness)
        reached += thickness
    return reached
