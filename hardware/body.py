"""All that the runtime needs to know about a kind of robot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Treads(NamedTuple):
    turn_mm_s: float
    """What full steering adds to one tread, and takes from the other."""
    spacing_mm: float
    """As odometry takes it."""


@dataclass(frozen=True, kw_only=True)
class Body:
    """A policy's action is a speed from 0 to 1, and a steering from -1 (left) to 1 (right)."""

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
        return resized(picture, self.frame_shape)


def resized(picture: Image.Image, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The whole picture, uncropped."""
    converted = picture.convert("L" if len(shape) == 2 else "RGB")
    return np.asarray(converted.resize((shape[1], shape[0]), Image.Resampling.BOX))
