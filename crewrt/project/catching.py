"""Getting the crew or flow of a script that builds it only on the way to its kickoff."""

import inspect
import sys
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

from crewrt.documents.files import File
from crewrt.errors import DefinitionError
from crewrt.kickoffs import Kickoffs
from crewrt.project.decorators import settle
from crewrt.project.flows import KICKOFF
from crewrt.project.importing import import_file
from crewrt.project.scripts import ENTRY_POINTS, is_kickoff

Caught = tuple[object, dict[str, Any]]

_caught: ContextVar[list[Caught]] = ContextVar("caught")
_PASSING = ("crewrt.agent", Kickoffs.__module__)
_lock = threading.RLock()
_OTHER_WAYS = ("astream", "_launch")  # the latter, for a flow that is called as a function


class _Reached(BaseException):
    """Not an Exception, which scripts catch around their kickoff."""


def catch_kickoff(file: Path, function: str | None = None) -> Caught:
    """Run a `function` of a file as far as a kickoff. Gives that crew or flow, and its inputs.

    Without one, the file is run as a script, and then its `run()`, `main()` or `kickoff()`.
    """
    caught: list[Caught] = []
    with _lock:
        methods = {name: method for name, method in vars(Kickoffs).items() if is_kickoff(name) or name in _OTHER_WAYS}
        token, arguments, sys.argv = _caught.set(caught), sys.argv, [str(file)]
        try:
            for name, method in methods.items():
                setattr(Kickoffs, name, _stopping(method))
            module = import_file(file, as_script=function is None)
            for name in [function] if function else [*ENTRY_POINTS, KICKOFF]:
                if not caught and getattr(vars(module).get(name), "__module__", None) == module.__name__:
                    settle(vars(module)[name])
        except BaseException:
            if not caught:  # otherwise it is _Reached, or what the script made of that
                raise
        finally:
            for name, method in methods.items():
                setattr(Kickoffs, name, method)
            sys.argv = arguments
            _caught.reset(token)
    if not caught:
        raise DefinitionError("it ended without kicking off a crew or a flow.")
    return caught[0]


def _stopping(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def stop(*args: Any, **kwargs: Any) -> Any:
        # The process's other runs go on, and so does an agent that the script asks on the way.
        if (caught := _caught.get(None)) is None or sys._getframe(1).f_globals["__name__"] in _PASSING:
            return method(*args, **kwargs)
        given = inspect.signature(method).bind(*args, **kwargs).arguments
        inputs = given["inputs"] if isinstance(given.get("inputs"), Mapping) else {}
        files = (given.get("input_files") or {}).items()
        caught.append((args[0], {**inputs, **{k: v if isinstance(v, File) else File(v) for k, v in files}}))
        raise _Reached

    return stop
