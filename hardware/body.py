"""All that the runtime needs to know about a kind of robot."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Treads(NamedTuple):
    turn_mm_s: float
    """What full steering adds to one tread, and takes from the other."""
    spacing_mm: float
    """As odometry takes it."""


class Throttle(NamedTuple):
    dead_band: float
    """Up to this the car stands still."""
    top: float

    def at(self, speed: float) -> float:
        beyond = abs(speed) * (self.top - self.dead_band)
        return math.copysign(self.dead_band + beyond, speed) if speed else 0.0

    def speed_at(self, throttle: float) -> float:
        return min(max((throttle - self.dead_band) / (self.top - self.dead_band), 0), 1)


class Recorded(NamedTuple):
    """A picture from a robot's own recordings, and what a person did on seeing it."""

    picture: Image.Image
    speed: float
    steering: float
    goes_on: bool
    """It comes a step after the one before."""


@dataclass(frozen=True, kw_only=True)
class Body:
    """A policy's action is a speed from 0 to 1, and a steering from -1 (left) to 1 (right)."""

    name: str | None = None
    """The built-in simulator's `--body`, if it has this one."""
    rate_hz: float
    """Steps a second: the camera's rate, or a whole fraction of it."""
    frame_shape: tuple[int, ...]
    """Of what a policy sees: (height, width) in grey, or (height, width, 3) in colour."""
    top_speed_mm_s: float
    """At a speed of 1. Rewards count commanded distance by it, and a test's goal is 20 s of it."""
    drive_arguments: Callable[[float, float], tuple[float, float]]
    """From speed and steering to those of `Robot.drive`. A person may reverse, down to -1."""
    camera_aspect: float | None = None
    """The view's width over its height, if a frame has other proportions."""
    sky_share: float = 0.0
    """So much of the picture's top is no part of a frame, or of that view."""
    wide_view: bool = False
    """It sees much more than Cozmo's 58°, so the lane estimate would be wrong."""
    sensed: tuple[str, ...] = ()
    """Signals that a policy sees beside the picture. They should be of about the size of 1."""
    obstacles: bool = False
    """Things come into its way, and it must wait for them. A test gets half as much time again."""
    throttle: Throttle | None = None
    """A car's, which is the second argument of `Robot.drive`."""
    recordings: Callable[[Path, Callable[[str], None]], Iterator[Recorded]] | None = None
    """Reads a folder of them, and tells what it left out. It raises ValueError to refuse one."""
    treads: Treads | None = None
    """Only a robot that can turn on the spot can back along its own path."""
    signal_mirror: Mapping[str, str] | None = field(default_factory=dict)
    """For each signal of its own, the one that it becomes in a mirror; "-name" changes the sign.
    None if the robot is not symmetric, and nothing may be mirrored.
    """

    @property
    def step_s(self) -> float:
        return 1 / self.rate_hz

    @property
    def aspect(self) -> float:
        return self.camera_aspect or self.frame_shape[1] / self.frame_shape[0]

    def frame_of(self, picture: Image.Image) -> NDArray[np.uint8]:
        if self.sky_share:
            picture = picture.crop((0, int(picture.height * self.sky_share + 0.5), *picture.size))
        return resized(picture, self.frame_shape)


def resized(picture: Image.Image, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The whole picture, uncropped."""
    converted = picture.convert("L" if len(shape) == 2 else "RGB")
    return np.asarray(converted.resize((shape[1], shape[0]), Image.Resampling.BOX))
