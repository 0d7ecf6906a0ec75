"""Cozmo's camera as a pinhole: each pixel looks at a fixed spot on the floor ahead."""

import cmath
import math

import numpy as np
from PIL import Image

from hardware.cozmo_body import FRAME_SIZE, HEAD_ANGLE_DEG
from hardware.sim.floor import MAT_GREY, PIXELS_PER_MM, Floor
from hardware.sim.track import Pose

SENSOR_SIZE = (320, 240)
FOCAL_LENGTH = (288.87, 288.36)
OPTICAL_CENTRE = (155.11, 111.40)
NOISE_GREY = 4.0
"""The noise's standard deviation in the frame that a policy sees."""

# In the robot's side view, as forward + i·up in mm from the point that it turns about.
_HEAD_PIVOT = complex(20 - 13, 49)
_LENS_FROM_PIVOT = complex(17.52, -8)
_LENS_TILT_DEG = -4.0


class Camera:
    """Renders the sensor's whole 4:3 view at any number of pixels."""

    def __init__(self, floor: Floor, width: int, height: int) -> None:
        self._floor, self._size = floor, (width, height)
        across, down = np.meshgrid(
            (np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height
        )
        right = (across * SENSOR_SIZE[0] - OPTICAL_CENTRE[0]) / FOCAL_LENGTH[0]
        below = (down * SENSOR_SIZE[1] - OPTICAL_CENTRE[1]) / FOCAL_LENGTH[1]
        lens = _HEAD_PIVOT + _LENS_FROM_PIVOT * cmath.exp(1j * math.radians(HEAD_ANGLE_DEG))
        rays = (1 - 1j * below) * cmath.exp(1j * math.radians(HEAD_ANGLE_DEG + _LENS_TILT_DEG))
        reach = lens.imag / -rays.imag
        spots = (lens.real + reach * rays.real) - 1j * reach * right
        self._spots = (spots * PIXELS_PER_MM).astype(np.complex64).ravel()

        # Fitted to real frames, where floor and tape lose about as many grey levels to the edges.
        falloff = 1.15 * (across - 0.53) ** 2 + 1.2 * (down - 0.3) ** 2
        self._vignette = (MAT_GREY * (0.17 - falloff)).astype(np.float32).ravel()

        # Slices of one long draw cost a tenth of fresh noise. Shrinking the frame averages it.
        deviation = NOISE_GREY * math.sqrt(width * height) / FRAME_SIZE
        noise = np.random.default_rng(0).standard_normal(8 * width * height, dtype=np.float32)
        self._noise = noise * np.float32(min(deviation, 2 * NOISE_GREY))

    def capture(self, pose: Pose, brightness: float, rng: np.random.Generator) -> Image.Image:
        texture = self._floor.texture
        seen = self._spots * cmath.exp(1j * pose.heading_rad)
        seen += self._floor.to_pixels(pose.position)
        pixel = seen.view(np.float32).astype(np.int32)
        index = pixel[1::2].clip(0, texture.shape[0] - 1) * texture.shape[1]
        index += pixel[::2].clip(0, texture.shape[1] - 1)
        grey = texture.take(index) + self._vignette
        grey *= brightness
        start = rng.integers(len(self._noise) - len(grey))
        grey += self._noise[start : start + len(grey)]
        return Image.frombuffer("L", self._size, grey.clip(0, 255).astype(np.uint8))
