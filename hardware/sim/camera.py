"""The camera as a pinhole: each pixel looks at a fixed spot on the floor ahead."""

import cmath
import io
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from hardware.cozmo.body import FRAME_SIZE, HEAD_ANGLE_DEG
from hardware.cozmo.exposure import AIM_GREY
from hardware.sim.floor import LIGHT_CELL_BITS, PIXELS_PER_MM, Floor
from hardware.sim.obstacles import Thing
from hardware.sim.scene import Optics
from hardware.sim.track import Pose

NOISE_GREY = 4.0
"""The noise's standard deviation in the frame that a policy sees."""
BLUR_POSES = 4
SETTLING_SHARE = 0.6
"""Of the exposure's error, mended in each frame: a sixteenth is left after three."""

LENS_TILT_DEG = -4.0


class Lens(NamedTuple):
    size: tuple[int, int]
    focal_length: tuple[float, float]
    optical_centre: tuple[float, float]
    head_pivot: complex
    """In the robot's side view, as forward + i·up in mm from the point that it turns about."""
    from_pivot: complex
    head_angle_deg: float

    @property
    def place(self) -> complex:
        return self.head_pivot + self.from_pivot * cmath.exp(1j * math.radians(self.head_angle_deg))


COZMO_LENS = Lens(
    size=(320, 240),
    focal_length=(288.87, 288.36),
    optical_centre=(155.11, 111.40),
    head_pivot=complex(20 - 13, 49),
    from_pivot=complex(17.52, -8),
    head_angle_deg=HEAD_ANGLE_DEG,
)


class Camera:
    """Renders the sensor's whole view at any number of pixels."""

    def __init__(
        self, floor: Floor, width: int, height: int, optics: Optics, lens: Lens = COZMO_LENS
    ) -> None:
        self._floor, self._size, self._optics, self._lens = floor, (width, height), optics, lens
        across, down = np.meshgrid(*((np.arange(count) + 0.5) / count for count in (width, height)))
        self._right = (across * lens.size[0] - lens.optical_centre[0]) / lens.focal_length[0]
        self._below = (down[:, :1] * lens.size[1] - lens.optical_centre[1]) / lens.focal_length[1]
        self._spots = self._spots_at(0.0)
        self._gain: float | None = None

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

    def capture(
        self,
        pose: Pose,
        brightness: float,
        rng: np.random.Generator,
        earlier: Pose | None = None,
        acceleration: float = 0.0,
        thing: Thing | None = None,
    ) -> Image.Image:
        """`earlier` is the pose a step before, and `acceleration` a share of the greatest."""
        nod_deg = self._optics.nod_deg * acceleration
        spots = self._spots_at(nod_deg) if nod_deg else self._spots
        grey = self._light(pose, spots)
        if self._optics.shutter_steps and earlier and earlier != pose:
            for share in np.linspace(0, self._optics.shutter_steps, BLUR_POSES)[1:].tolist():
                position = pose.position + share * (earlier.position - pose.position)
                heading_rad = pose.heading_rad + share * (earlier.heading_rad - pose.heading_rad)
                grey += self._light(Pose(position, heading_rad), spots)
            grey /= BLUR_POSES
        if thing:
            grey[self._hidden_by(thing, pose, spots)] = thing.grey
        grey *= brightness
        if self._optics.auto_exposure:
            wanted = AIM_GREY / max(float(np.median(grey[::7])), 1)
            grey *= (gain := self._gain or wanted)
            self._gain = gain * (wanted / gain) ** SETTLING_SHARE
        start = rng.integers(len(self._noise) - len(grey))
        grey += self._noise[start : start + len(grey)]
        return self._spoil(Image.frombuffer("L", self._size, grey.clip(0, 255).astype(np.uint8)))

    def settle(self) -> None:
        """Time has passed, so the next picture is rightly exposed."""
        self._gain = None

    def _spots_at(self, nod_deg: float) -> NDArray[np.complex64]:
        """Where on the floor each pixel looks, from the robot, in the texture's pixels."""
        lens, built_deg = self._lens.place, -(self._lens.head_angle_deg + LENS_TILT_DEG)
        pitch_deg = (self._optics.pitch_deg or built_deg) - nod_deg
        rays = (1 - 1j * self._below) * cmath.exp(-1j * math.radians(pitch_deg))
        # A ray at or above the horizon lands far away, in the room.
        reach = (self._optics.height_mm or lens.imag) / np.maximum(-rays.imag, 0.01)
        spots = (lens.real + reach * rays.real) - 1j * reach * self._right
        return np.asarray(spots * PIXELS_PER_MM, np.complex64).ravel()

    def _light(self, pose: Pose, spots: NDArray[np.complex64]) -> NDArray[np.float32]:
        texture = self._floor.texture
        seen = spots * cmath.exp(1j * pose.heading_rad)
        seen += self._floor.to_pixels(pose.position)
        pixel = seen.view(np.float32).astype(np.int32)
        row = pixel[1::2].clip(0, texture.shape[0] - 1)
        column = pixel[::2].clip(0, texture.shape[1] - 1)
        grey: NDArray[np.float32] = texture.take(row * texture.shape[1] + column) + self._vignette
        if (light := self._floor.light) is not None:
            cell = (row >> LIGHT_CELL_BITS) * light.shape[1] + (column >> LIGHT_CELL_BITS)
            grey *= light.take(cell)
        if self._optics.glare_grey:
            grey += self._glare * max(0.0, math.cos(pose.heading_rad - self._optics.glare_rad))
        return grey

    def _hidden_by(
        self, thing: Thing, pose: Pose, spots: NDArray[np.complex64]
    ) -> NDArray[np.bool_]:
        ahead_mm = self._lens.place.real
        rays = spots / PIXELS_PER_MM - ahead_mm
        reach_mm = np.abs(rays)
        return np.asarray(thing.distances_mm(pose, ahead_mm, rays / reach_mm) < reach_mm)

    def _spoil(self, picture: Image.Image) -> Image.Image:
        if blur := self._optics.blur:
            picture = picture.filter(ImageFilter.BoxBlur(blur * picture.width / FRAME_SIZE))
        if self._optics.jpeg_quality:
            file = io.BytesIO()
            picture.save(file, "JPEG", quality=self._optics.jpeg_quality)
            picture = Image.open(file, formats=["JPEG"])
        return picture
