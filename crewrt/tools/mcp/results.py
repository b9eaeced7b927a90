"""An MCP server's result, as a value that a tool of one's own might return."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from mcp import types
from pydantic_core import from_json, to_json

from crewrt.documents.files import File, ImageFile


def value_of(result: types.CallToolResult) -> Any:
    """Its text; or its structured content, if that is all; or, if it has files, a list of texts and files."""
    parts = [_part(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    structured = result.structured_content
    if structured is not None:
        if not any(parts):
            return structured
        # The text is meant to be the same data again, but some servers give only a summary there.
        data = structured["result"] if isinstance(structured, dict) and list(structured) == ["result"] else structured
        # A server that wraps its value in "result" has its files there again, encoded.
        encoded = [block.model_dump() for block in result.content if not isinstance(block, types.TextContent)]
        if not _words(data) <= _words([*texts, *map(_parsed, texts), *encoded]):
            texts.append(to_json(structured).decode())
            parts.append(texts[-1])
    return "\n".join(texts) if len(texts) == len(parts) else parts


def _part(block: Any) -> str | File:
    block = getattr(block, "resource", block)
    if hasattr(block, "text"):
        return str(block.text)
    media_type = getattr(block, "mime_type", None) or ""
    encoded = getattr(block, "data", None) or getattr(block, "blob", None)
    if encoded and not media_type.startswith(("audio/", "video/")):
        name = str(getattr(block, "uri", "")).rpartition("/")[2] or media_type.replace("/", ".") or "file"
        kind = ImageFile if media_type.startswith("image/") and "svg" not in media_type else File
        with suppress(ValueError):
            return kind(b64decode(encoded), name)
    about = " ".join(str(value) for key in ("name", "uri", "mime_type") if (value := getattr(block, key, None)))
    return f"[not shown: {about}]"


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return from_json(text)
    return text


def _words(data: Any) -> set[str]:
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return {word for item in data for word in _words(item)}
    return set() if data is None else set(re.findall(r"\w+", str(data).lower()))
