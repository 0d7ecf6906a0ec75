"""What every robot offers the runtime, real or simulated."""

import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pydantic import BaseModel

Pixels = NDArray[np.uint8]

ODOMETRY = frozenset({"x_mm", "y_mm", "heading_rad"})
"""The signals of a robot that counts its own wheel turns."""

LOWERS_SAFETY = "lowers safety"
"""`Annotated[bool, LOWERS_SAFETY]` marks a setting that never passes from a run to a later
command: whoever wants it gives it each time. Its default must be the safe value.
"""


class RobotError(Exception):
    """The robot cannot be reached, or the link to it broke. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One camera frame, and the state of the robot when it was taken."""

    frame: Pixels
    """What a policy sees: grey, (64, 64), as made by `hardware.cozmo_body.prepare_frame`."""
    time_s: float
    """When the frame was taken, on any steady clock; simulated time in a simulator."""
    signals: Mapping[str, float] = field(default_factory=dict)
    """A value for each name in `Robot.signals`."""
    camera: Pixels | None = None
    """The full-size grey picture, for people to look at."""
    battery_v: float | None = None
    battery_low: bool = False
    picked_up: bool = False
    cliff: bool = False
    on_charger: bool = False
    failure: str | None = None
    """Why the robot has failed its task, where it can tell that by itself."""
    received_s: float = field(default_factory=time.perf_counter)


class Robot(Protocol):
    """A two-tread robot with a camera.

    Building one touches nothing. Entering connects, or raises `RobotError`; leaving stops the
    treads and disconnects. After a lost link the runtime enters the same object again.
    Every method is called on the event loop, and none may block it.
    """

    Settings: ClassVar[type["BaseModel"]]
    signals: ClassVar[frozenset[str]]

    def __init__(self, settings: Any) -> None: ...

    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *exc_info: object) -> None: ...

    def readings(self) -> AsyncIterator[Reading]:
        """Yield each new frame once. Raise `RobotError` when the link is lost."""

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        """Set the tread speeds. They hold until the next command."""

    def stop(self) -> None:
        """Stop the treads now. Never raises, connected or not."""


@runtime_checkable
class Simulated(Protocol):
    """What a robot adds to play its own operator: it can be put back on the lane.

    Unless `realtime` is set, it yields one reading after each `drive` and each `place`.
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
