"""Getting a run's files to a model: as content parts where it takes them, else through a read tool."""

from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from crewrt.concurrency import in_thread
from crewrt.documents.files import PDF, TEXT, pdf_text
from crewrt.errors import ToolError
from crewrt.llm import BaseLLM
from crewrt.runtime import prompts
from crewrt.runtime.inputs import encoded
from crewrt.runtime.journal import Data, Journal
from crewrt.tools import BaseTool

MAX_INLINE = 200_000
PAGE = 50_000


class _Reader(BaseTool):
    name: str = "read_file"
    description: str = "Read an attached file, from character `start`."
    idempotent: bool = True
    journal: Any = Field(repr=False)
    files: dict[str, Data]
    texts: dict[str, str] = Field(default_factory=dict, repr=False)

    async def _arun(self, file_name: str, start: int = 0) -> str:
        file = self.files.get(file_name)
        if file is None:
            raise ToolError(f"There is no file {file_name!r}. The files are: {', '.join(self.files)}.")
        if file["type"] not in (TEXT, PDF):
            raise ToolError(f"{file_name} is an image ({file['type']}), and this model cannot see images. Say so.")
        if file_name not in self.texts:
            self.texts[file_name] = await in_thread(_text, encoded(self.journal, file), file)
        text, end = self.texts[file_name], max(start, 0) + PAGE
        more = f"\n[{len(text) - end:,} more characters. Read on with start={end}.]" if len(text) > end else ""
        return text[end - PAGE : end] + more


def _text(content: str, file: Data) -> str:
    data = b64decode(content)
    return pdf_text(data, file["name"]) if file["type"] == PDF else data.decode()


async def attach(journal: Journal, files: Sequence[Data], llm: BaseLLM) -> tuple[list[Data], list[str], list[BaseTool]]:
    """The content parts, the notes that name the files, and the read tool if any file needs it."""
    parts: list[Data] = []
    attached: list[str] = []
    readable: dict[str, Data] = {}
    for number, file in enumerate(files, 1):
        name, kind, content = file["name"], file["type"], encoded(journal, file)
        if name in attached or name in readable:
            name = f"{name} ({number})"
        if len(content) * 3 // 4 > MAX_INLINE if kind == TEXT else not llm.accepts(kind):
            readable[name] = file
            continue
        attached.append(name)
        if kind == TEXT:
            parts.append({"type": "text", "text": f"\n\nFile {name}:\n{_text(content, file)}"})
        elif kind == PDF:
            filename = name if name.lower().endswith(".pdf") else f"{name}.pdf"
            parts.append({"type": "file", "file": {"filename": filename, "file_data": f"data:{kind};base64,{content}"}})
        else:
            parts.append({"type": "image_url", "image_url": {"url": f"data:{kind};base64,{content}"}})
    listed = ((prompts.ATTACHED, attached), (prompts.READABLE, readable))
    notes = [note.format(", ".join(names)) for note, names in listed if names]
    return parts, notes, [_Reader(journal=journal, files=readable)] if readable else []
