"""What a line of the index must hold. One that does not is read again from its episode's file."""

from collections.abc import Callable, Collection
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from runtime.episode import Kind

_FROM_SIGNALS = {
    "distance_mm": {"x_mm", "y_mm"},
    "progress_mm": {"progress_mm"},
    "end_mm": {"true_x_mm", "true_y_mm"},
    "helped": {"helped"},
}


class _Result(BaseModel, strict=True):
    episodes: int
    mean: float
    std: float
    min: float
    max: float
    laps: int | None
    solved: bool


class _Line(BaseModel, strict=True):
    episode: int = Field(ge=1)
    kind: Kind
    steps: int
    return_: float = Field(alias="return")
    ended_by: str
    duration_s: float
    total_steps: int
    updates: int
    metrics: dict[str, float] = {}
    test: int = 0
    result: _Result | None = None
    distance_mm: float = 0
    progress_mm: float = 0
    lap_mm: float = 0
    end_mm: list[float] = []


def checker(signals: Collection[str]) -> Callable[[Any], bool]:
    """Tells whether a value is a whole line of a task with these signals."""
    measured = {key for key, needed in _FROM_SIGNALS.items() if needed <= set(signals)}

    def is_whole(line: Any) -> bool:
        try:
            kind = _Line.model_validate(line).kind
        except ValidationError:
            return False
        return ("test" if kind == "test" else "metrics") in line and measured <= line.keys()

    return is_whole
