"""The text of a PowerPoint file."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from lxml import etree  # type: ignore[import-untyped]
from pptx import Presentation
from pptx.shapes.group import GroupShape

from crewrt.documents.pieces import Location, Piece
from crewrt.documents.table_text import grid_lines


def slide_pieces(data: bytes) -> Iterator[Piece]:
    """A piece for each slide: its title, its other shapes from top to bottom, then the speaker's notes."""
    for number, slide in enumerate(Presentation(BytesIO(data)).slides, 1):
        title = slide.shapes.title
        heading = " ".join(title.text.split()) if title is not None else ""
        lines = [heading, *_lines(shape for shape in slide.shapes if shape != title)]
        notes = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        if notes and notes.text.strip():
            lines.append(f"Notes: {notes.text}")
        text = "\n".join(filter(str.strip, lines)).replace("\v", "\n")
        yield Piece(text, Location(slide=number, heading=heading or None))


def _lines(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _lines(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from grid_lines(_grid(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from _chart_lines(shape.chart)
        else:
            yield from _diagram_lines(shape)


def _grid(table: Any) -> list[list[str]]:
    """A cell that is merged down several rows is a value of each."""
    grid = [[cell.text for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for column, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                for below in grid[top + 1 : top + cell.span_height]:
                    below[column] = cell.text
    return grid


def _diagram_lines(shape: Any) -> Iterator[str]:
    """The text of SmartArt, which is in a part of its own that python-pptx does not parse."""
    for link in shape.element.xpath(".//*[local-name()='relIds']/@r:dm"):
        diagram = etree.fromstring(shape.part.related_part(link).blob, etree.XMLParser(resolve_entities=False))
        for paragraph in diagram.iter("{*}p"):
            yield "".join(paragraph.itertext("{*}t", with_tail=False))


def _chart_lines(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield chart.chart_title.text_frame.text
    try:
        plots = [(list(plot.categories), list(plot.series)) for plot in chart.plots]
    except (ValueError, NotImplementedError):  # python-pptx knows only the common kinds
        yield "[A chart whose values were not read.]"
        return
    for categories, all_series in plots:
        for series in all_series:
            points = zip(categories or range(1, len(series.values) + 1), series.values, strict=False)
            yield f"{series.name} > " + "; ".join(f"{at}: {value:.15g}" for at, value in points if value is not None)
