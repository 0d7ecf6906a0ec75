"""What the episode loop needs from a robot or an env."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from runtime.episode import Frame
from runtime.tasks.formats import TaskFormat

Start = Literal["train", "test", "here"]
"""Where an episode starts, if the task can choose. A person's episode starts where it is."""


@dataclass(frozen=True, slots=True)
class Moment:
    """The world at an episode's start or at a step's end."""

    frame: Frame
    signals: dict[str, float]
    duration_s: float = 0.0
    ended_by: str | None = None


class Task(Protocol):
    format: TaskFormat
    paced: bool
    """It runs in real time, so nothing may keep it waiting."""
    automatic: bool
    """It starts and ends its own episodes, with no person."""
    hands_free: bool
    """It finds its own way back to the lane."""
    notices: list[str]
    """What the user should be told. Whoever tells them empties it."""
    solved_return: float | None
    """The mean return at which an env counts as solved, if it names one."""

    @property
    def time_limit_steps(self) -> int:
        """Of a test's episode. Like `lap_mm`, it may change at a reset."""

    @property
    def lap_mm(self) -> float | None:
        """The lane's length, where that is known."""

    async def reset(self, start: Start, seed: int) -> Moment: ...

    async def step(self, action: NDArray[Any]) -> Moment: ...

    def stop(self) -> None:
        """Stop any motors, now."""

    def close(self) -> None: ...
