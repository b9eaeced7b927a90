"""The tool with which an agent reads an attached file that is not in its prompt."""

from typing import Annotated

from pydantic import Field

from crewrt.concurrency import in_thread
from crewrt.documents.files import PDF, TEXT
from crewrt.errors import ToolError
from crewrt.journal.entries import FileReference
from crewrt.journal.reader import Tree
from crewrt.runtime.agent.attachments import text_of
from crewrt.tools import BaseTool
from crewrt.validation import converted_by

PAGE = 50_000


class FileReader(BaseTool):
    name: str = "read_file"
    description: str = "Read an attached file, from character `start`."
    idempotent: bool = True
    tree: Tree = Field(repr=False)
    files: Annotated[dict[str, FileReference], converted_by(dict)]
    texts: dict[str, str] = Field(default_factory=dict, repr=False)

    async def _arun(self, file_name: str, start: int = 0) -> str:
        file = self.files.get(file_name)
        if file is None:
            raise ToolError(f"There is no file {file_name!r}. The files are: {', '.join(self.files)}.")
        if file["type"] not in (TEXT, PDF):
            raise ToolError(f"{file_name} is an image ({file['type']}), and this model cannot see images. Say so.")
        if file_name not in self.texts:
            self.texts[file_name] = await in_thread(text_of, self.tree, file)
        text, end = self.texts[file_name], max(start, 0) + PAGE
        more = f"\n[{len(text) - end:,} more characters. Read on with start={end}.]" if len(text) > end else ""
        return text[end - PAGE : end] + more
