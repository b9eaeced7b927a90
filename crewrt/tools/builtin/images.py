"""Making images through OpenAI's API, or one like it."""

import hashlib
import os
from base64 import b64decode
from pathlib import Path
from typing import Any

import filetype  # type: ignore[import-untyped]
from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, SecretStr

from crewrt.concurrency import in_thread
from crewrt.errors import ToolError
from crewrt.tools.base import BaseTool
from crewrt.tools.builtin.folders import cause_of
from crewrt.tools.builtin.service import Service
from crewrt.tools.file_scopes import write_whole

_OPENAI = Service("OpenAI", ("OPENAI_API_KEY",), "Authorization", "Bearer ", safe_to_repeat=False)
_DEFAULT_MODEL = "gpt-image-2"
_GPT_QUALITIES = {"standard": "medium", "hd": "high"}  # these models refuse DALL-E's words


class _Description(BaseModel):
    image_description: str = Field(min_length=1, validation_alias=AliasChoices("image_description", "prompt"))


class DallETool(BaseTool):
    """Makes an image. Each call is paid for and gives another picture, so it is not idempotent."""

    name: str = "Dall-E Tool"
    description: str = "Make an image from a description. Gives its URL, or the path where it is saved."
    args_schema: type[BaseModel] | None = _Description
    model: str = Field(default=_DEFAULT_MODEL, description="The image model.")
    size: str | None = Field(default="1024x1024", description='Width by height, or "auto".')
    quality: str | None = Field(default="standard", description='Such as "low", "standard" or "high".')
    n: int = Field(default=1, ge=1, le=10, description="How many images each call makes.")
    output_dir: str | Path = Field(default="images", description="Where an image that comes as data is saved.")
    api_key: SecretStr | None = Field(default=None, description="The key, read from OPENAI_API_KEY if not set.")
    base_url: str | None = Field(default=None, description="The API's address, else OPENAI_BASE_URL or OpenAI's own.")
    timeout: PositiveFloat = Field(default=300, description="Seconds for one call.")

    async def _arun(self, image_description: str) -> dict[str, Any]:
        quality = self.quality
        if quality and self.model.startswith("gpt-image"):
            quality = _GPT_QUALITIES.get(quality, quality)
        body = {"model": self.model, "prompt": image_description, "size": self.size, "quality": quality, "n": self.n}
        base = self.base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        key = _OPENAI.key(self.api_key)
        try:
            made = await _OPENAI.call(f"{base.rstrip('/')}/images/generations", key, self.timeout, body=body)
        except ToolError as error:
            if self.model.startswith("dall-e") and "does not exist" in str(error):
                raise ToolError(f"{error} The tool's owner can set model={_DEFAULT_MODEL!r}.") from None
            raise
        images = [image for image in made.get("data") or () if image.get("url") or image.get("b64_json")]
        if not images:
            raise ToolError("The reply has no image.")
        places = [image.get("url") or await in_thread(self._save, image["b64_json"]) for image in images]
        result = {"image_url": places[0], "image_description": images[0].get("revised_prompt") or image_description}
        if places[1:]:
            result["image_urls"] = places
        return result

    def _save(self, encoded: str) -> str:
        try:
            data = b64decode(encoded)
            name = f"{hashlib.sha256(data).hexdigest()[:16]}.{filetype.guess_extension(data) or 'png'}"
            path = Path(self.output_dir, name).expanduser()
            write_whole(path, data)
        except (OSError, ValueError) as error:
            raise ToolError(
                f"The image was made, but cannot be saved in {self.output_dir}: {cause_of(error)}."
            ) from None
        return path.as_posix()
