"""Markdown as GitHub shows it, and docstrings turned into it."""

import ast
import re
from textwrap import dedent


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def code(text: str, language: str = "python") -> str:
    return f"```{language}\n{text}\n```"


def table(header: list[str], rows: list[list[str]]) -> str:
    """A table without its empty columns, or nothing if there are no rows."""
    if not rows:
        return ""
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    lines = [[" ".join(row[column].split()).replace("|", r"\|") for column in kept] for row in [header, *rows]]
    lines.insert(1, ["---"] * len(kept))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escaped(text: str) -> str:
    return re.sub(r"[\[\]<*]|(?<!\w)_", r"\\\g<0>", text)


def prose(text: str) -> str:
    """A docstring's text, with its examples as code blocks.

    An example is a paragraph that is indented or is Python. Indentation alone would not do, since the formatter
    takes it away from an example that is all that follows the first line.
    """
    blocks: list[str] = []
    example: list[str] = []
    for paragraph in [*re.split(r"\n\s*\n", text.strip("\n")), ""]:
        if paragraph.startswith("    ") or is_python(paragraph):
            example.append(paragraph)
            continue
        if example:
            source = dedent("\n\n".join(example))
            blocks.append(code(source, "python" if is_python(source) else "text"))
            example = []
        blocks.append(sentences(paragraph))
    return "\n\n".join(blocks).strip()


def sentences(text: str) -> str:
    """Text in which only `code` is markup."""
    parts = re.split(r"(`[^`]*`)", text)
    return "".join(part if part.startswith("`") else escaped(part) for part in parts)


def is_python(text: str) -> bool:
    try:
        ast.parse(text, feature_version=(3, 11))
    except SyntaxError:
        return False
    return "(" in text or "=" in text or "import " in text
