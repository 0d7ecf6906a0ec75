"""What the episode loop needs from a robot or an env."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from runtime.episode import Ending, Frame
from runtime.spaces.formats import TaskFormat

Start = Literal["train", "test", "here"]
"""Where an episode starts, if the task can choose. A person's episode starts where it is."""

AFTER_COMMAND_S = 0.015
"""In real time, work that a frame brings about waits this long, so that the wheels come first."""


class RunMode(Enum):
    """Who starts and ends episodes, and by which clock."""

    FLAT_OUT = auto()
    """The simulator or the env does, as fast as it can. A seed fixes the run."""
    REAL_TIME = auto()
    """The same, at its real speed."""
    OPERATOR = auto()
    """A person starts and stops each one."""
    HANDS_FREE = auto()
    """A person starts the first, and they go on until something is wrong."""

    @property
    def real_time(self) -> bool:
        """Nothing may keep the task waiting."""
        return self is not RunMode.FLAT_OUT

    @property
    def attended(self) -> bool:
        return self in (RunMode.OPERATOR, RunMode.HANDS_FREE)


class Goal(NamedTuple):
    """What a test asks for."""

    time_limit_steps: int
    advance_mm: float | None = None
    """Of each episode, for a robot."""
    lap_mm: float | None = None
    """The lane's length, where that is known."""
    mean_return: float | None = None
    """For an env, if it names one."""


@dataclass(frozen=True, slots=True)
class Moment:
    """The world at an episode's start or at a step's end."""

    frame: Frame
    signals: dict[str, float]
    duration_s: float = 0.0
    ended_by: Ending | None = None
    complete: Callable[[], None] = lambda: None
    """Adds the signals that no action should wait for. The next step does so too."""


class Task(Protocol):
    format: TaskFormat
    mode: RunMode
    notices: list[str]
    """What the user should be told. Whoever tells them empties it."""

    @property
    def goal(self) -> Goal:
        """It may change at a reset, with the track."""

    async def reset(self, start: Start, seed: int) -> Moment: ...

    async def step(self, action: NDArray[Any]) -> Moment: ...

    def stop(self) -> None:
        """Stop any motors, now."""

    def close(self) -> None: ...
