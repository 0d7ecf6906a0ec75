"""The floor as a picture: a mat, paper or planks, the tapes, and the room around them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hardware.sim.marks import marked
from hardware.sim.scene import Surface
from hardware.sim.sheet import Sheet
from hardware.sim.track import Track

PIXELS_PER_MM = 2
LIGHT_CELL_BITS = 3  # the light is stored once for 8 × 8 pixels
ROOM_MARGIN_MM = 60
BOARD_MM, BOARD_LENGTH_MM, JOINT_MM = 90, 900, 2
SHADE_GREY, GRAIN_GREY = 32, 7


class Floor(Sheet):
    robot_outline_mm = np.array([55, 25 + 27j, -35 + 27j, -35 - 27j, 25 - 27j])

    def __init__(self, track: Track, surface: Surface) -> None:
        super().__init__(track, surface.mat_margin_mm + ROOM_MARGIN_MM, PIXELS_PER_MM)
        self.surface, rng = surface, np.random.default_rng(surface.seed)
        picture = _room(*self.size, surface, rng)
        inset = ROOM_MARGIN_MM * PIXELS_PER_MM
        mat = _PATTERNS[surface.pattern](
            picture.width - 2 * inset, picture.height - 2 * inset, surface, rng
        )
        if surface.marks:
            mat = marked(mat, surface.marks, PIXELS_PER_MM, rng)
        picture.paste(mat, (inset, inset))
        if surface.taped:
            self._lay_tapes(ImageDraw.Draw(picture), track, rng)
        self.texture = np.asarray(picture)
        self.light = _shadows(picture.size, surface.shadow, rng) if surface.shadow else None

    def _lay_tapes(self, draw: ImageDraw.ImageDraw, track: Track, rng: np.random.Generator) -> None:
        """In short strips of slightly different shades, as paper tape goes round a bend."""
        strip = 20
        for edges_mm in track.layout.tapes_mm:
            for start in range(0, len(track.line), strip):
                outline = self._strip(track, start, strip, edges_mm)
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
