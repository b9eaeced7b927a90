"""What pytest says of the test that it is running. Outside pytest, there is none."""

import os
import sys
from typing import NamedTuple


class CurrentTest(NamedTuple):
    name: str
    phase: str
    last_error: BaseException | None

    def failure_since(self) -> BaseException | None:
        """How the test has failed, if this was taken in a fixture: pytest raises nothing at a fixture's `yield`."""
        if self.phase != "(setup)":
            return None
        now = current_test()
        if now.phase == "(call)":  # it never came to its teardown
            return KeyboardInterrupt()
        return None if now.last_error is self.last_error else now.last_error


def current_test() -> CurrentTest:
    name, _, phase = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")
    return CurrentTest(name, phase, getattr(sys, "last_value", None))
