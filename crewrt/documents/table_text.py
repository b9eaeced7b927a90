"""A table as lines that each make sense alone."""

from itertools import zip_longest

from crewrt.documents.tables import read_table, trimmed


def table_text(text: str, name: str) -> str:
    """The titles of the CSV file `name`, then a line for each row, such as `item: mug; price: 6`."""
    table = read_table(text, name, strict=False)
    labels = trimmed(table.header.cells)
    titles = [" ".join(filter(None, trimmed(title.cells))) for title in table.titles]
    lines = [_labelled(labels, trimmed(row.cells)) for row in table.rows]
    if not lines:
        lines = ["; ".join(labels)]
    return "\n".join(titles + lines)


def _labelled(labels: list[str], cells: list[str]) -> str:
    parts = []
    for label, cell in zip_longest(labels, cells):
        if label and cell:
            parts.append(f"{label}: {cell}")
        elif cell:
            parts.append(cell)
    return "; ".join(parts)
