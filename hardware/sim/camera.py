"""Cozmo's camera as a pinhole: each pixel looks at a fixed spot on the floor ahead."""

import cmath
import io
import math

import numpy as np
from PIL import Image, ImageFilter

from hardware.cozmo.body import FRAME_SIZE, HEAD_ANGLE_DEG
from hardware.sim.floor import LIGHT_CELL_BITS, PIXELS_PER_MM, Floor
from hardware.sim.scene import Optics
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

    def __init__(self, floor: Floor, width: int, height: int, optics: Optics) -> None:
        self._floor, self._size, self._optics = floor, (width, height), optics
        across, down = np.meshgrid(*((np.arange(count) + 0.5) / count for count in (width, height)))
        right = (across * SENSOR_SIZE[0] - OPTICAL_CENTRE[0]) / FOCAL_LENGTH[0]
        below = (down * SENSOR_SIZE[1] - OPTICAL_CENTRE[1]) / FOCAL_LENGTH[1]
        lens = _HEAD_PIVOT + _LENS_FROM_PIVOT * cmath.exp(1j * math.radians(HEAD_ANGLE_DEG))
        pitch_deg = optics.pitch_deg or -(HEAD_ANGLE_DEG + _LENS_TILT_DEG)
        rays = (1 - 1j * below) * cmath.exp(-1j * math.radians(pitch_deg))
        # A ray at or above the horizon lands far away, in the room.
        reach = (optics.height_mm or lens.imag) / np.maximum(-rays.imag, 0.01)
        spots = (lens.real + reach * rays.real) - 1j * reach * right
        self._spots = (spots * PIXELS_PER_MM).astype(np.complex64).ravel()

        # Fitted to real frames, where floor and tape lose about as many grey levels to the edges.
        falloff = 1.15 * (across - 0.53) ** 2 + 1.2 * (down - 0.3) ** 2
        shading = optics.vignette * floor.surface.mat_grey * (0.17 - falloff)
        self._vignette = shading.astype(np.float32).ravel()
        pool = np.exp(-(((across - 0.5) / 0.35) ** 2) - ((down - 0.2) / 0.3) ** 2)
        self._glare = (optics.glare_grey * pool).astype(np.float32).ravel()

        # Slices of one long draw cost a tenth of fresh noise. Shrinking the frame averages it.
        deviation = NOISE_GREY * math.sqrt(width * height) / FRAME_SIZE
        noise = np.random.default_rng(0).standard_normal(8 * width * height, dtype=np.float32)
        self._noise = noise * np.float32(min(deviation, 2 * NOISE_GREY))

    def capture(self, pose: Pose, brightness: float, rng: np.random.Generator) -> Image.Image:
        texture = self._floor.texture
        seen = self._spots * cmath.exp(1j * pose.heading_rad)
        seen += self._floor.to_pixels(pose.position)
        pixel = seen.view(np.float32).astype(np.int32)
        row = pixel[1::2].clip(0, texture.shape[0] - 1)
        column = pixel[::2].clip(0, texture.shape[1] - 1)
        grey = texture.take(row * texture.shape[1] + column) + self._vignette
        if (light := self._floor.light) is not None:
            cell = (row >> LIGHT_CELL_BITS) * light.shape[1] + (column >> LIGHT_CELL_BITS)
            grey *= light.take(cell)
        if self._optics.glare_grey:
            grey += self._glare * max(0.0, math.cos(pose.heading_rad - self._optics.glare_rad))
        grey *= brightness
        start = rng.integers(len(self._noise) - len(grey))
        grey += self._noise[start : start + len(grey)]
        return self._spoil(Image.frombuffer("L", self._size, grey.clip(0, 255).astype(np.uint8)))

    def _spoil(self, picture: Image.Image) -> Image.Image:
        if blur := self._optics.blur:
            picture = picture.filter(ImageFilter.BoxBlur(blur * picture.width / FRAME_SIZE))
        if self._optics.jpeg_quality:
            file = io.BytesIO()
            picture.save(file, "JPEG", quality=self._optics.jpeg_quality)
            picture = Image.open(file, formats=["JPEG"])
        return picture
