"""Loading a project's .env file."""

import os
from pathlib import Path

from crewrt.errors import DefinitionError


def load_env(start: Path) -> None:
    """Load the nearest .env at or above `start`, then the working folder's. A variable that is set stays as it is."""
    start = start.absolute()
    nearest = [folder / ".env" for folder in (start, *start.parents) if os.path.isfile(folder / ".env")][:1]
    for file in dict.fromkeys([*nearest, Path(".env").absolute()]):
        if file.is_file():
            from dotenv import load_dotenv

            try:
                load_dotenv(file, encoding="utf-8-sig")
            except (OSError, ValueError) as error:
                raise DefinitionError(f"{file} cannot be read: {error}. It must be a text file in UTF-8.") from None
