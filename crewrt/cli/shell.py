"""The commands that are printed for the user to type next: as short as will work where this one was typed."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from crewrt.cli.options import find_store
from crewrt.cli.visited import visited_from
from crewrt.errors import DefinitionError
from crewrt.store import is_postgres, locate


class Shell:
    """Make it before a project is loaded, which may change the working folder and the environment.

    `store` is the --store that was typed.
    """

    def __init__(self, store: str | None = None) -> None:
        self.folder, self.typed_store = os.getcwd(), store
        self._called = os.path.abspath(sys.argv[0])
        self._usual_store = None
        known = set(os.environ)
        with suppress(DefinitionError):  # the command says so, if it comes to use that store
            self._usual_store = find_store(None).location
        for name in os.environ.keys() - known:  # from this folder's .env, and the project's own must come first
            del os.environ[name]
        if "CREWRT_STORE" in known and not is_postgres(self._usual_store or ""):
            self._usual_store = None  # it may have been set for this command alone

    def command(self, *words: str, folder: str | None = None) -> str:
        """A crewrt command that works even where this crewrt is not the one on the PATH."""
        is_script = Path(self._called).stem == "crewrt"
        path, *rest = [self._called] if is_script else [sys.executable, "-m", "crewrt"]
        name = Path(path).stem if os.name == "nt" else Path(path).name
        if shutil.which(name) == path and "UV_RUN_RECURSION_DEPTH" not in os.environ:  # `uv run` lends its PATH
            path = name
        elif not folder:
            path = self.near(path)
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return " && ".join(map(join, [*([["cd", self.near(folder)]] if folder else []), [path, *rest, *words]]))

    def again(self, without: str = "") -> str:
        """The command that was typed, less a store's password, since stderr ends up in logs."""
        words, typed = [word for word in sys.argv[1:] if not without or word != without], self.typed_store
        if typed and is_postgres(shown := locate(typed)):
            hidden = {typed: shown, f"--store={typed}": f"--store={shown}"}
            words = [hidden.get(word, word) for word in words]
        return self.command(*words)

    def about(self, verb: str, run_id: str, store: str | None, *more: str) -> str:
        """A command for a run in the store at that location, which as text holds no password."""
        where = ["--store", self.near(store)] if store and not self.finds(store) else []
        return self.command(verb, f"--run={run_id}" if run_id.startswith("-") else run_id, *more, *where)

    def finds(self, store: str) -> bool:
        """Whether a command with no --store would find a run in the store at that location."""
        usual = self._usual_store
        return usual is not None and (store == usual or store in visited_from(usual))

    def near(self, path: str) -> str:
        """`path` from the shell's folder, if it is inside that."""
        return os.curdir + path[len(self.folder) :] if path.startswith(self.folder + os.sep) else path
