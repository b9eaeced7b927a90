"""Finding the scripts whose .env file was loaded only because they imported CrewAI."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from crewrt.migrate.report import Finding
from crewrt.migrate.survey import Survey

_FIX = "Put `from dotenv import load_dotenv; load_dotenv()` at the top of this file."


def scripts_without_env(folder: Path, surveys: list[Survey]) -> Iterator[Finding]:
    modules = _Modules(surveys)
    sources = [survey for survey in surveys if not survey.file.stem.startswith("test_")]
    imported = {other for survey in sources for other in modules.named(survey.imports) if other != survey.file}
    for survey in sources:
        if not any(next((folder / parent).glob(".env*"), None) for parent in survey.file.parents):
            continue
        if at := survey.imports.get("crewrt.project.CrewBase"):
            words = modules.words(modules.named(path for path, line in survey.imports.items() if line < at))
            if words & {"getenv", "environ"} and "load_dotenv" not in words | survey.words and "CrewBase" not in words:
                yield Finding(survey.file, at, f"An import above may read .env before this loads it. {_FIX}")
        elif survey.file not in imported and survey.file.stem != "__init__":
            words = modules.words({survey.file})
            if (
                "crewrt" in words
                and words & {"Agent", "Crew", "Flow", "LLM"}
                and not words & {"load_dotenv", "CrewBase"}
            ):
                line = min((line for path, line in survey.imports.items() if path.startswith("crewrt")), default=1)
                yield Finding(survey.file, line, f"Importing CrewAI loaded .env, and importing crewrt does not. {_FIX}")


class _Modules:
    """The project's modules. Each is matched by its last name alone, since its place on the path is not known."""

    def __init__(self, surveys: list[Survey]) -> None:
        self._surveys = {survey.file: survey for survey in surveys}
        self._by_name: dict[str, list[Path]] = {}
        for file in self._surveys:
            self._by_name.setdefault(file.parent.name if file.stem == "__init__" else file.stem, []).append(file)

    def named(self, imports: Iterable[str]) -> set[Path]:
        parts = {part for path in imports if not path.startswith(("crewrt", "crewai")) for part in path.split(".")}
        return {file for part in parts for file in self._by_name.get(part, ())}

    def words(self, files: set[Path]) -> set[str]:
        """The names and packages that these files use, with those of all that they import."""
        words: set[str] = set()
        reached, pending = set(files), list(files)
        while pending:
            survey = self._surveys[pending.pop()]
            words |= survey.words | {path.partition(".")[0] for path in survey.imports}
            pending += (new := self.named(survey.imports) - reached)
            reached |= new
        return words
