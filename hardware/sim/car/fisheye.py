"""The car's camera. Its height, tilt and lens are guesses, made to fit the sample tub."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from hardware.donkey.body import PICTURE_SIZE
from hardware.robot import Pixels
from hardware.sim.car.hall import PIXELS_PER_MM, ROOM_SIZE, Hall
from hardware.sim.track import Pose

HEIGHT_MM, AHEAD_MM, TILT_DEG, DIAGONAL_DEG = 190, 150, 15, 160
WALLS_MM = 9000
"""How far off the room is, and so how slowly it passes."""
SHUTTER_STEPS, NOISE_GREY = 0.4, 2.5
SOFT = ImageFilter.BoxBlur(0.5)
PEEPS = (-0.25 - 0.3j, 0j, 0.25 + 0.3j)
"""Each pixel is the mean of rays at these places within it, taken one after the other."""


class Fisheye:
    def __init__(self, hall: Hall) -> None:
        self._hall = hall
        self._concrete, self._room = _packed(hall.texture), _packed(hall.room, hall.gloss)
        rays = [_rays(peep) for peep in PEEPS]
        self._spots = [
            (PIXELS_PER_MM * (AHEAD_MM + HEIGHT_MM * level / np.maximum(-up, 0.005)))
            for level, up in rays
        ]
        level, up = rays[1]
        self._bearings, self._floor = level / np.abs(level), up < -HEIGHT_MM / WALLS_MM
        self._spots = [spots[self._floor] for spots in self._spots]
        self._columns = np.angle(level) * (ROOM_SIZE[0] / math.tau)
        rows = (2 * np.degrees(np.abs(np.arcsin(up)))).astype(np.int32).clip(0, ROOM_SIZE[1] - 1)
        self._rows = (rows + ROOM_SIZE[1] * self._floor) * ROOM_SIZE[0]
        # Concrete mirrors more at a glancing angle.
        self._shine = np.where(self._floor, 0.75 * (1 + up) ** 1.2, 1).astype(np.float32)[:, None]
        off_axis = level.real * math.cos(math.radians(TILT_DEG))
        off_axis -= up * math.sin(math.radians(TILT_DEG))
        self._vignette = (0.75 + 0.35 * off_axis).astype(np.float32)[:, None]
        noise = np.random.default_rng(0).standard_normal((4 * len(up), 4), dtype=np.float32)
        self._noise = NOISE_GREY * noise

    def capture(
        self, pose: Pose, earlier: Pose, brightness: float, rng: np.random.Generator
    ) -> Image.Image:
        height, width, _ = self._hall.texture.shape
        seen = np.zeros((len(self._spots[0]), 4), np.uint16)
        for share, spots in zip(
            np.linspace(0, SHUTTER_STEPS, len(PEEPS)).tolist(), self._spots, strict=True
        ):
            position = pose.position + share * (earlier.position - pose.position)
            heading_rad = pose.heading_rad + share * (earlier.heading_rad - pose.heading_rad)
            places = spots * cmath.exp(1j * heading_rad) + self._hall.to_pixels(position)
            pixel = places.view(np.float32).astype(np.int32)
            flat = pixel[1::2].clip(0, height - 1) * width + pixel[::2].clip(0, width - 1)
            seen += _colours(self._concrete, flat)
        sideways = (pose.position * cmath.exp(-1j * pose.heading_rad) / self._bearings).imag
        turn_rad = pose.heading_rad + sideways / WALLS_MM
        columns = np.floor(self._columns + turn_rad * (ROOM_SIZE[0] / math.tau)).astype(np.int32)
        light = _colours(self._room, self._rows + columns % ROOM_SIZE[0]) * self._shine
        light[self._floor] += seen * np.float32(0.9 / len(PEEPS))
        light *= self._vignette * np.float32(brightness)
        start = rng.integers(len(self._noise) - len(light))
        light += self._noise[start : start + len(light)]
        pixels = light.clip(0, 255).astype(np.uint8)
        return Image.frombytes("RGB", PICTURE_SIZE, pixels, "raw", "RGBX").filter(SOFT)


def _rays(peep: complex) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """Each pixel's unit vector: ahead + i·left, and up. Its angle grows evenly from the centre."""
    width, height = PICTURE_SIZE
    right, down = np.meshgrid(*(np.arange(side) + 0.5 - side / 2 for side in (width, height)))
    offsets = (right + 1j * down).ravel() + peep
    angles_rad = np.abs(offsets) * math.radians(DIAGONAL_DEG) / math.hypot(width, height)
    across = np.sin(angles_rad) * offsets / np.abs(offsets)
    side_view = (np.cos(angles_rad) - 1j * across.imag) * cmath.exp(-1j * math.radians(TILT_DEG))
    level = side_view.real - 1j * across.real
    return level.astype(np.complex64), side_view.imag.astype(np.float32)


def _packed(*pictures: Pixels) -> NDArray[np.uint32]:
    """A colour as one number, so that it is looked up at once."""
    return np.pad(np.vstack(pictures), [(0, 0), (0, 0), (0, 1)]).view(np.uint32).ravel()


def _colours(packed: NDArray[np.uint32], places: NDArray[np.int32]) -> Pixels:
    return packed.take(places).view(np.uint8).reshape(-1, 4)
