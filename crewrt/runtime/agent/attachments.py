"""Getting a run's files to a model: as content parts where it takes them, else through a read tool."""

from base64 import b64decode
from collections.abc import Collection, Sequence
from typing import NamedTuple

from crewrt.documents.files import PDF, TEXT
from crewrt.journal import places
from crewrt.journal.entries import FileReference, Json
from crewrt.journal.reader import Tree
from crewrt.llm import BaseLLM
from crewrt.llm.history import file_part
from crewrt.runtime.agent import prompts

MAX_INLINE = 200_000


class Attachments(NamedTuple):
    parts: list[Json]
    notes: list[str]
    """What the prompt says of the files."""
    readable: dict[str, FileReference]
    """Those that the agent must open itself, by name."""


def choose_inlined(tree: Tree, files: Sequence[FileReference], llm: BaseLLM) -> list[int]:
    """The indexes of the files that can go in this model's prompt."""

    def fits(file: FileReference) -> bool:
        if file["type"] == TEXT:
            return len(_encoded(tree, file)) * 3 // 4 <= MAX_INLINE
        return llm.accepts(file["type"])

    return [index for index, file in enumerate(files) if fits(file)]


def attach(tree: Tree, files: Sequence[FileReference], inlined: Collection[int]) -> Attachments:
    parts: list[Json] = []
    attached: list[str] = []
    readable: dict[str, FileReference] = {}
    for index, file in enumerate(files):
        name = file["name"]
        if name in attached or name in readable:
            name = f"{name} ({index + 1})"
        if index in inlined:
            attached.append(name)
            parts.append(_part(tree, file, name))
        else:
            readable[name] = file
    listed = ((prompts.ATTACHED, attached), (prompts.READABLE, readable))
    return Attachments(parts, [note.format(", ".join(names)) for note, names in listed if names], readable)


def text_of(tree: Tree, file: FileReference) -> str:
    """The text of a text file or a PDF. For a PDF, this blocks."""
    data = b64decode(_encoded(tree, file))
    if file["type"] != PDF:
        return data.decode()
    from crewrt.documents.reader import document_text

    return document_text(data, file["name"], kind="pdf")


def _part(tree: Tree, file: FileReference, name: str) -> Json:
    if file["type"] == TEXT:
        return {"type": "text", "text": f"\n\nFile {name}:\n{text_of(tree, file)}"}
    return file_part(name, file["type"], _encoded(tree, file))


def _encoded(tree: Tree, file: FileReference) -> str:
    return tree[places.file(file["$file"])].base64
