"""What Cozmo or Vector sends, whichever way it comes."""

import enum
import math
from collections.abc import Hashable
from typing import NamedTuple

CLIFF_TRIPS_RAW, CLIFF_CLEARS_RAW = 400, 600


class Status(enum.IntFlag):
    """The firmware's status bits, which the app passes on unchanged."""

    PICKED_UP = 0x8
    ON_CHARGER = 0x1000
    CLIFF = 0x4000


class Report(NamedTuple):
    """What the robot reports about every 30 ms; through the app or from Vector, every 60."""

    origin: Hashable
    """Names the frame of reference of the pose."""
    position_mm: complex
    heading_rad: float
    head_angle_rad: float
    battery_v: float
    status: Status
    cliff_raw: float | None = None
    treads_mm_s: tuple[float, float] = (0.0, 0.0)
    gyro_rad_s: tuple[float, float, float] = (0.0, 0.0, 0.0)
    range_mm: float = math.inf
    """Vector's; infinite with nothing in sight."""


class Picture(NamedTuple):
    number: int
    payload: bytes
    received_s: float
