"""Importing a module that brings hundreds of others with it."""

import gc
from importlib import import_module
from types import ModuleType


def import_large(name: str) -> ModuleType:
    """Import with the garbage collector paused. It would go over the growing heap for nothing, a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        if was_enabled:
            gc.enable()
