"""Importing torch, without the garbage collector's searching all that it defines."""

import gc
import importlib
import sys


def preload(module: str) -> None:
    """For our own processes only: whatever exists by then is never collected.

    That saves a second over starting and exiting, and a full collection's pause while driving.
    """
    if "torch" not in sys.modules:
        gc.disable()
        importlib.import_module(module)
        gc.freeze()
        gc.enable()
