"""Rewriting a Jupyter notebook's code cells where they stand in its JSON."""

import ast
import json
import re
from collections.abc import Collection

from crewrt.migrate.editing import Edit, apply, line_at, lines_of
from crewrt.migrate.imports import rewrite
from crewrt.migrate.survey import Survey, survey_python
from crewrt.project.scripts import parse

_SOURCE = re.compile(r'(?<!\\)"source"\s*:\s*(?=[\["])')
_MAGIC = re.compile(r"^([ \t]*)(?=[!%])", re.MULTILINE)
_MASK = "pass  # magic: "
_INSTALL = re.compile(r"\b(?:install|add)\b.*\bcrewai\b")


def rewrite_notebook(survey: Survey, text: str, packages: Collection[str]) -> str:
    code = {"".join(cell["source"]) for cell in json.loads(text).get("cells", ()) if cell["cell_type"] == "code"}
    edits, statements, added = [], [], 0
    for found in _SOURCE.finditer(text):
        lines, end = json.JSONDecoder().raw_decode(text, found.end())
        if (cell := "".join(map(str, lines))) not in code:
            continue
        line, saved = line_at(text, found.end()) + added, text[found.end() : end]
        masked = _MAGIC.sub(rf"\1{_MASK}", cell)
        try:
            after = rewrite(masked, parse(masked), packages)
        except SyntaxError:
            if "crewai" in cell:
                survey.note(line, "This cell is not valid Python, so it was left alone.")
            continue
        for number, written in enumerate(lines_of(after), 1):
            if _MASK in written and _INSTALL.search(written):
                survey.note(line + number, "This installs CrewAI. Install crewrt in its place.")
        statements += ast.increment_lineno(parse(after), line).body
        if after != masked:
            edits.append(Edit(found.end(), end, _saved_like(saved, after.replace(_MASK, ""))))
            added += edits[-1].text.count("\n") - saved.count("\n")
    survey_python(survey, ast.Module(statements, []), packages)
    return apply(text, edits)


def _saved_like(saved: str, cell: str) -> str:
    """`cell` as JSON, laid out as it was before."""
    if saved[0] == '"':
        return json.dumps(cell, ensure_ascii=saved.isascii())
    before, after = saved[1 : saved.index('"')], saved[saved.rindex('"') + 1 :]
    return "[" + ",".join(before + json.dumps(line, ensure_ascii=saved.isascii()) for line in lines_of(cell)) + after
