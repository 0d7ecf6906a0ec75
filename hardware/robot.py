"""What every robot offers the runtime, real or simulated."""

from __future__ import annotations  # or tools would look up pydantic's name below

import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hardware.body import Body
from hardware.cozmo.body import COZMO

if TYPE_CHECKING:
    from pydantic import BaseModel

Pixels = NDArray[np.uint8]

ODOMETRY = frozenset({"x_mm", "y_mm", "heading_rad"})
"""The signals of a robot that counts its own wheel turns."""
TREAD_SPEEDS = ("left_mm_s", "right_mm_s")
"""The signals of one that measures how fast its treads go."""

LOWERS_SAFETY = "lowers safety"
"""`Annotated[bool, LOWERS_SAFETY]` marks a setting that never passes from a run to a later
command: whoever wants it gives it each time. Its default must be the safe value. A float does
pass if it is below its default.
"""


class RobotError(Exception):
    """The robot cannot be reached, or the link to it broke. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One camera frame, and the state of the robot when it was taken."""

    frame: Pixels
    """What a policy sees: as made by `Body.frame_of`."""
    time_s: float
    """When the frame was taken, on any steady clock; simulated time in a simulator."""
    signals: Mapping[str, float] = field(default_factory=dict)
    """A value for each name in `Robot.signals`."""
    camera: Pixels | None = None
    """The full-size picture, for people to look at."""
    battery_v: float | None = None
    battery_low: bool = False
    picked_up: bool = False
    cliff: bool = False
    on_charger: bool = False
    failure: str | None = None
    """Why the robot has failed its task, where it can tell that by itself."""
    advice: str | None = None
    """A remedy of this robot's own, for the operator, if it reports a hazard."""
    received_s: float = field(default_factory=time.perf_counter)


class Robot(Protocol):
    """A robot with a camera. Its attribute `body` says of what kind; without, it is Cozmo's.

    Building one touches nothing. Entering connects, or raises `RobotError`; leaving stops the
    motors and disconnects. After a lost link the runtime enters the same object again.
    Every method is called on the event loop, and none may block it.
    """

    Settings: ClassVar[type[BaseModel]]
    signals: ClassVar[frozenset[str]]

    def __init__(self, settings: Any) -> None: ...

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *exc_info: object) -> None: ...

    def readings(self) -> AsyncIterator[Reading]:
        """Yield each new frame once. Raise `RobotError` when the link is lost."""

    def drive(self, first: float, second: float, /) -> None:
        """Take `Body.drive_arguments`, such as two tread speeds. They hold until the next."""

    def stop(self) -> None:
        """Stop the motors now. Never raises, connected or not."""


def body_of(robot: object) -> Body:
    return getattr(robot, "body", COZMO)


@runtime_checkable
class Simulated(Protocol):
    """What a robot adds to play its own operator: it can be put back on the lane.

    Unless `realtime` is set, it yields one reading after each `drive` and each `place`.
    If it has an attribute `testing`, that says before each `place` whether a test follows.
    Where its settings exclude each other, their `displaced_by(name, value)` may name those of a
    run that one given to `eval` replaces.
    """

    realtime: bool

    @property
    def lap_mm(self) -> float:
        """The length of the lane."""

    def place(self, seed: int, near: Reading | None = None) -> None:
        """Stand at rest: anywhere on the lane, or where `near` was taken.

        If `near` is a failure, stand on the lane close to it instead.
        """

    def overhead(self, signals: Mapping[str, float]) -> Pixels:
        """An RGB view from above at the moment of these signals. May be called on any thread."""


@runtime_checkable
class Stepped(Protocol):
    """A simulator that can do without an event loop, and so is fast as `CozmoDriver-v0`."""

    def start(self, rng: np.random.Generator) -> Reading:
        """Stand at rest anywhere on the lane."""

    def step(self, first: float, second: float, /) -> Reading:
        """Drive for one step."""


@runtime_checkable
class Mapped(Protocol):
    """A simulator whose lane a report can draw, under the paths of `true_x_mm` and `true_y_mm`."""

    def markings(self) -> list[NDArray[np.complex128]]:
        """Each line on the floor, as x + iy in mm; none if they differ between episodes."""
