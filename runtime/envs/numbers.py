"""An env's reward and the entries of its `info`, as plain numbers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from runtime.episode import INFO
from runtime.errors import ObservationError, one_line


def number_of(value: Any, name: str) -> float:
    try:
        number = float(value.item() if hasattr(value, "item") else np.asarray(value).item())
    except TypeError, ValueError, RuntimeError:
        number = math.nan
    if not math.isfinite(number):
        raise ObservationError(f"{name} is {one_line(value, 60)}, not one finite number")
    return number


def from_info(info: Any, name: str) -> float:
    """The number at a name such as "info.goal.position.0", or NaN if nothing is there."""
    for key in name.removeprefix(INFO).split("."):
        try:
            info = info[key if isinstance(info, Mapping) else int(key)]
        except LookupError, TypeError, ValueError:
            return math.nan
    return number_of(info, name)
