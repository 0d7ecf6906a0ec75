"""Schedules for how much to explore."""

import math


def linear(start: float, end: float, progress: float) -> float:
    """Reaches `end` when `progress` is 1, and stays there (thesis, eq. 5.2)."""
    return start - (start - end) * min(1.0, progress)


def exponential(start: float, end: float, progress: float) -> float:
    """Has 1/e of the way left when `progress` is 1."""
    return end + (start - end) * math.exp(-progress)
