"""The floor as a picture: a mat, paper or planks, the tapes, and the room around them."""

import cmath
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hardware.robot import Pixels
from hardware.sim.marks import marked
from hardware.sim.scene import Surface
from hardware.sim.track import Points, Pose, Track

PIXELS_PER_MM = 2
LIGHT_CELL_BITS = 3  # the light is stored once for 8 × 8 pixels
ROOM_MARGIN_MM = 60
OVERHEAD_SIZE = 320
BOARD_MM, BOARD_LENGTH_MM, JOINT_MM = 90, 900, 2
SHADE_GREY, GRAIN_GREY = 32, 7
_ROBOT_OUTLINE_MM = np.array([55, 25 + 27j, -35 + 27j, -35 - 27j, 25 - 27j])


class Floor:
    def __init__(self, track: Track, surface: Surface) -> None:
        self.surface = surface
        margin_mm = (surface.mat_margin_mm + ROOM_MARGIN_MM + track.layout.outer_mm) * (1 + 1j)
        self._corner = complex(track.line.real.min(), track.line.imag.min()) - margin_mm
        far = self.to_pixels(complex(track.line.real.max(), track.line.imag.max()) + margin_mm)
        rng = np.random.default_rng(surface.seed)
        picture = _room(int(far.real), int(far.imag), surface, rng)
        inset = ROOM_MARGIN_MM * PIXELS_PER_MM
        mat = _PATTERNS[surface.pattern](
            picture.width - 2 * inset, picture.height - 2 * inset, surface, rng
        )
        if surface.marks:
            mat = marked(mat, surface.marks, PIXELS_PER_MM, rng)
        picture.paste(mat, (inset, inset))
        if surface.taped:
            self._lay_tapes(ImageDraw.Draw(picture), track, rng)
        self.texture: Pixels = np.asarray(picture)
        """Indexed [y, x]."""
        self.light = _shadows(picture.size, surface.shadow, rng) if surface.shadow else None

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
        for edges_mm in track.layout.tapes_mm:
            inner, outer = (track.line + 1j * track.tangents * edge_mm for edge_mm in edges_mm)
            for start in range(0, len(track.line), strip):
                span = np.arange(start, start + strip + 1) % len(track.line)
                outline = self._polygon(np.append(inner[span], outer[span[::-1]]))
                grey = self.surface.tape_grey + int(rng.integers(-4, 5))
                draw.polygon(outline, fill=min(max(grey, 0), 255))


def _weave(width: int, height: int, surface: Surface, rng: np.random.Generator) -> Image.Image:
    """Threads going over and under."""
    rows, columns = height // surface.thread_pixels, width // surface.thread_pixels
    over = np.arange(rows, dtype=np.uint8)[:, None] % 2 ^ np.arange(columns, dtype=np.uint8) % 2
    unevenness = rng.integers(0, surface.weave_grey * 3 // 4 + 1, (rows, columns), dtype=np.uint8)
    threads = (over * (surface.weave_grey * 5 // 4) + unevenness).astype(np.int16)
    grey = (surface.mat_grey - surface.weave_grey + threads).clip(0, 255).astype(np.uint8)
    return Image.fromarray(grey).resize((width, height), Image.Resampling.NEAREST)


def _paper(width: int, height: int, surface: Surface, rng: np.random.Generator) -> Image.Image:
    return Image.new("L", (width, height), surface.mat_grey)


def _planks(width: int, height: int, surface: Surface, rng: np.random.Generator) -> Image.Image:
    """Boards of unequal shade along x, with their ends staggered."""
    board, length, joint = (mm * PIXELS_PER_MM for mm in (BOARD_MM, BOARD_LENGTH_MM, JOINT_MM))
    streaks = Image.fromarray(rng.standard_normal((height // 4, width // 120), np.float32))
    grey = GRAIN_GREY * np.array(streaks.resize((width, height), Image.Resampling.BICUBIC))
    for top in range(0, height, board):
        for left in range(-int(rng.integers(length)), width, length):
            plank = grey[top : top + board, max(left, 0) : left + length]
            plank += surface.mat_grey + rng.uniform(-SHADE_GREY, SHADE_GREY)
            plank[:joint] = plank[:, -joint:] = surface.mat_grey / 3
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


_PATTERNS = {"mat": _weave, "paper": _paper, "planks": _planks}


def _room(width: int, height: int, surface: Surface, rng: np.random.Generator) -> Image.Image:
    """Dark furniture, with now and then a window's glare."""
    shape = (height // 90, width // 90)
    grey = np.where(rng.random(shape) < surface.bright_clutter, 245, rng.integers(10, 70, shape))
    return Image.fromarray(grey.astype(np.uint8)).resize((width, height), Image.Resampling.NEAREST)


def _shadows(size: tuple[int, int], depth: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Blotches about a hand wide, with soft edges."""
    cells = tuple((side >> LIGHT_CELL_BITS) + 1 for side in size)
    coarse = Image.fromarray(rng.standard_normal((size[1] // 250, size[0] // 250), np.float32))
    smooth = np.asarray(coarse.resize((cells[0], cells[1]), Image.Resampling.BICUBIC))
    return np.asarray(1 - depth * np.clip(smooth * rng.uniform(1, 6), 0, 1), np.float32)
