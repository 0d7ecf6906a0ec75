"""A floor as one large picture, and the view of it from above."""

import cmath
from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw

from hardware.robot import Pixels
from hardware.sim.track import Points, Pose, Track

OVERHEAD_SIZE = 320
_THING_OUTLINE = np.exp(1j * np.linspace(0, 2 * np.pi, 16))


class Sheet:
    texture: Pixels
    """Indexed [y, x]."""
    robot_outline_mm: Points

    def __init__(self, track: Track, margin_mm: float, pixels_per_mm: float) -> None:
        self._pixels_per_mm, line = pixels_per_mm, track.line
        margin = (margin_mm + track.layout.outer_mm) * (1 + 1j)
        self._corner = complex(line.real.min(), line.imag.min()) - margin
        far = self.to_pixels(complex(line.real.max(), line.imag.max()) + margin)
        self.size = int(far.real), int(far.imag)

    def to_pixels(self, position_mm: complex) -> complex:
        return (position_mm - self._corner) * self._pixels_per_mm

    def overhead(self, pose: Pose, thing_mm: complex = 0j, thing_radius_mm: float = 0) -> Pixels:
        picture = self._map.copy()
        draw, scale = ImageDraw.Draw(picture), picture.width / self.texture.shape[1]
        if thing_radius_mm:
            corners = self._polygon(thing_mm + thing_radius_mm * _THING_OUTLINE, scale)
            draw.polygon(corners, fill=(50, 100, 255), outline=(255, 255, 255))
        outline = pose.position + self.robot_outline_mm * cmath.exp(1j * pose.heading_rad)
        draw.polygon(self._polygon(outline, scale), fill=(230, 60, 40), outline=(255, 255, 255))
        return np.asarray(picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM))

    @cached_property
    def _map(self) -> Image.Image:
        picture = Image.fromarray(self.texture)
        picture.thumbnail((OVERHEAD_SIZE, OVERHEAD_SIZE))
        return picture.convert("RGB")

    def _polygon(self, points: Points, scale: float = 1.0) -> list[tuple[float, float]]:
        pixels = (self.to_pixels(point) * scale for point in points.tolist())
        return [(pixel.real, pixel.imag) for pixel in pixels]

    def _strip(
        self, track: Track, start: int, count: int, edges_mm: tuple[float, float]
    ) -> list[tuple[float, float]]:
        """The outline of a piece of tape, beside so many points of the centre line."""
        span = np.arange(start, start + count + 1) % len(track.line)
        inner, outer = (track.line[span] + 1j * track.tangents[span] * edge for edge in edges_mm)
        return self._polygon(np.append(inner, outer[::-1]))
