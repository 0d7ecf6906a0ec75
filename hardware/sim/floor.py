"""The floor as a picture: a woven mat, two tapes, and the room around the mat."""

import cmath
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw

from hardware.robot import Pixels
from hardware.sim.track import Points, Pose, Track

PIXELS_PER_MM = 2
MAT_GREY, WEAVE_GREY, TAPE_GREY = 112, 20, 225
THREAD_PIXELS = 3
MAT_MARGIN_MM = 120
ROOM_MARGIN_MM = 60
OVERHEAD_SIZE = 320
_ROBOT_OUTLINE_MM = np.array([55, 25 + 27j, -35 + 27j, -35 - 27j, 25 - 27j])


class Floor:
    def __init__(self, track: Track) -> None:
        margin_mm = (MAT_MARGIN_MM + ROOM_MARGIN_MM + track.layout.outer_mm) * (1 + 1j)
        self._corner = complex(track.line.real.min(), track.line.imag.min()) - margin_mm
        far = self.to_pixels(complex(track.line.real.max(), track.line.imag.max()) + margin_mm)
        rng = np.random.default_rng(0)  # the same floor for every run
        picture = _room(int(far.real), int(far.imag), rng)
        inset = ROOM_MARGIN_MM * PIXELS_PER_MM
        mat = _weave(picture.width - 2 * inset, picture.height - 2 * inset, rng)
        picture.paste(mat, (inset, inset))
        self._lay_tapes(ImageDraw.Draw(picture), track, rng)
        self.texture: Pixels = np.asarray(picture)
        """Indexed [y, x]."""

    def to_pixels(self, position_mm: complex) -> complex:
        return (position_mm - self._corner) * PIXELS_PER_MM

    def overhead(self, pose: Pose) -> Pixels:
        picture = self._map.copy()
        outline = pose.position + _ROBOT_OUTLINE_MM * cmath.exp(1j * pose.heading_rad)
        corners = self._polygon(outline, picture.width / self.texture.shape[1])
        ImageDraw.Draw(picture).polygon(corners, fill=(230, 60, 40), outline=(255, 255, 255))
        return np.asarray(picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM))

    @cached_property
    def _map(self) -> Image.Image:
        picture = Image.fromarray(self.texture)
        picture.thumbnail((OVERHEAD_SIZE, OVERHEAD_SIZE))
        return picture.convert("RGB")

    def _polygon(self, points: Points, scale: float = 1.0) -> list[tuple[float, float]]:
        pixels = (self.to_pixels(point) * scale for point in points.tolist())
        return [(pixel.real, pixel.imag) for pixel in pixels]

    def _lay_tapes(self, draw: ImageDraw.ImageDraw, track: Track, rng: np.random.Generator) -> None:
        """In short strips of slightly different shades, as paper tape goes round a bend."""
        strip = 20
        for side in (1j, -1j):
            inner = track.line + side * track.tangents * track.layout.lane_mm / 2
            outer = track.line + side * track.tangents * track.layout.outer_mm
            for start in range(0, len(track.line), strip):
                span = np.arange(start, start + strip + 1) % len(track.line)
                outline = self._polygon(np.append(inner[span], outer[span[::-1]]))
                draw.polygon(outline, fill=TAPE_GREY + int(rng.integers(-4, 5)))


def _weave(width: int, height: int, rng: np.random.Generator) -> Image.Image:
    """Threads going over and under."""
    rows, columns = height // THREAD_PIXELS, width // THREAD_PIXELS
    over = np.arange(rows, dtype=np.uint8)[:, None] % 2 ^ np.arange(columns, dtype=np.uint8) % 2
    unevenness = rng.integers(0, WEAVE_GREY * 3 // 4 + 1, (rows, columns), dtype=np.uint8)
    grey = MAT_GREY - WEAVE_GREY + over * (WEAVE_GREY * 5 // 4) + unevenness
    return Image.fromarray(grey).resize((width, height), Image.Resampling.NEAREST)


def _room(width: int, height: int, rng: np.random.Generator) -> Image.Image:
    """Dark furniture, with now and then a window's glare."""
    shape = (height // 90, width // 90)
    grey = np.where(rng.random(shape) < 0.08, 245, rng.integers(10, 70, shape)).astype(np.uint8)
    return Image.fromarray(grey).resize((width, height), Image.Resampling.NEAREST)
