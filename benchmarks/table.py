from collections.abc import Iterable
from statistics import median
from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    ours: str
    peer: str = ""
    ratio: float | None = None

    def __str__(self) -> str:
        ratio = f"{self.ratio:.1f}×" if self.ratio else ""
        return f"| {self.measure} | {self.ours} | {self.peer} | {ratio} |"


HEADER = "| measure | cozmo-rl | Stable-Baselines3 | our lead |\n|---|---|---|---|"


def span(values: Iterable[float], digits: int = 0) -> str:
    """The median, and the range."""
    ordered = sorted(values)
    middle, low, high = (f"{v:,.{digits}f}" for v in (median(ordered), ordered[0], ordered[-1]))
    return middle if low == high else f"{middle} ({low} to {high})"
