"""The new command: a project that runs as it is."""

import os
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

from cyclopts import Parameter
from pydantic_core import to_json

from crewrt.cli.shell import Shell
from crewrt.cli.streams import say
from crewrt.errors import InputError
from crewrt.migrate.requirement import Origin

_SUFFIX = ".in"  # so that no tool takes the templates for crewrt's own files


def new(
    name: Annotated[Path, Parameter(help="The folder to make.")],
    /,
    *,
    flow: Annotated[bool, Parameter(help="A flow in Python, in place of a crew in YAML.")] = False,
) -> None:
    kind, main = ("flow", "flow.py") if flow else ("crew", "crew.yaml")
    templates = files("crewrt.cli") / "template"
    folder, origin = name.absolute(), Origin.find()
    values = {
        "name": folder.name,
        "quoted_name": to_json(folder.name).decode(),
        # A bare name would be looked up on PyPI, where crewrt is not.
        "requirement": f"crewrt[local] @ {origin}" if origin else "# Install crewrt[local] from its repository.",
    }
    try:
        if folder.exists() and (not folder.is_dir() or any(entry.name != ".git" for entry in folder.iterdir())):
            raise InputError(f"{name} exists already, and was left untouched. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for template in (*(templates / "both").iterdir(), *(templates / kind).iterdir()):
            file = folder / template.name.removesuffix(_SUFFIX).replace("dot-", ".")
            file.write_text(Template(template.read_text("utf-8")).substitute(values), "utf-8")
    except OSError as error:
        raise InputError(f"{name} cannot be made: {error.strerror}.") from None
    say(f"Made {name}. Its {kind} is in {main}, and `pytest` tests it with no key. To run it:", sys.stdout)
    runs = find_spec("mistralrs")
    model = [] if runs or not os.environ.get("MODEL") else ["--model", os.environ["MODEL"]]
    say(f"  {Shell().command('run', *model, folder=str(folder))}", sys.stdout)
    if not (runs or model):
        say("First, in that folder, `pip install -r requirements.txt` for its model. Or add --model NAME.", sys.stdout)
