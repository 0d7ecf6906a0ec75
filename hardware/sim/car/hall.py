"""A hall in colour: stained concrete, white edges, yellow dashes, and lamps in a dark roof."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from hardware.robot import Pixels
from hardware.sim.sheet import Sheet
from hardware.sim.track import SPACING_MM, Track

PIXELS_PER_MM = 0.2
MARGIN_MM = 1000
CONCRETE, WHITE, YELLOW = (72, 72, 42), (245, 240, 200), (230, 225, 50)
DASH_MM, DASH_EVERY_MM, DASH_WIDTH_MM = 150, 270, 51
ROOM_SIZE = 720, 120
"""A pixel for each half degree, from the horizon up."""


class Hall(Sheet):
    robot_outline_mm = np.array([290, 200 + 100j, -50 + 100j, -50 - 100j, 200 - 100j])

    def __init__(self, track: Track, seed: int) -> None:
        super().__init__(track, MARGIN_MM, PIXELS_PER_MM)
        rng, count = np.random.default_rng(seed), len(track.line)
        picture = _concrete(self.size, rng)
        draw = ImageDraw.Draw(picture)
        for edges_mm in track.layout.tapes_mm:
            for start in range(0, count, 100):
                draw.polygon(self._strip(track, start, 100, edges_mm), fill=WHITE)
        edges_mm = -DASH_WIDTH_MM / 2, DASH_WIDTH_MM / 2
        for start in range(0, count, round(DASH_EVERY_MM / SPACING_MM)):
            dash = self._strip(track, start, round(DASH_MM / SPACING_MM), edges_mm)
            draw.polygon(dash, fill=YELLOW)
        self.texture = np.asarray(picture)
        room = _room(rng)
        self.room: Pixels = np.asarray(room.filter(ImageFilter.GaussianBlur(0.7)))
        self.gloss: Pixels = np.asarray(room.filter(ImageFilter.GaussianBlur((2.5, 7))))
        """The room as the floor mirrors it: in upright streaks."""


def _concrete(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """Blotches of a few sizes; the largest also differ in tint, as the lamps do."""
    bands = []
    layers = [(400, 7, 4.0), (60, 4, 0.7), (8, 2.5, 0.3)]
    greys = [rng.standard_normal((size[1] // cell + 2, size[0] // cell + 2)) for cell, *_ in layers]
    for mean in CONCRETE:
        band = np.full(size[::-1], mean, np.float32)
        for grey, (_, shade, tint) in zip(greys, layers, strict=True):
            coarse = (shade * grey + tint * rng.standard_normal(grey.shape)).astype(np.float32)
            band += np.asarray(Image.fromarray(coarse).resize(size))
        bands.append(Image.fromarray(band.clip(0, 255).astype(np.uint8)))
    return Image.merge("RGB", bands)


def _room(rng: np.random.Generator) -> Image.Image:
    width, height = ROOM_SIZE
    shades = rng.gamma(2.5, 21, (height // 5, width // 6, 1)) * rng.normal((1, 0.92, 0.68), 0.02)
    room = Image.fromarray(shades.clip(0, 255).astype(np.uint8)).resize(ROOM_SIZE)
    draw, wall = ImageDraw.Draw(room), rng.uniform(0, width - 170)
    draw.rectangle((wall, 5, wall + 170, 36), fill=(222, 230, 220))
    draw.rectangle((wall, 0, wall + 170, 4), fill=(115, 35, 22))
    for x, y in rng.uniform((0, 12), (width, 70), (120, 2)).tolist():  # lamps
        draw.ellipse((x, y, x + y / 8 + rng.uniform(0, 3), y + y / 12), fill=(255, 255, 240))
    for x in rng.uniform(0, width, 45).tolist():  # people, and posts
        colour = tuple((rng.uniform(10, 120) * rng.uniform(0.75, 1, 3)).astype(int).tolist())
        draw.rectangle((x, 0, x + rng.uniform(1, 7), rng.uniform(10, 34)), fill=colour)
    for x in rng.uniform(0, width, 14).tolist():  # cones
        draw.polygon([(x - 3, 0), (x + 3, 0), (x, rng.uniform(6, 13))], fill=(200, 170, 30))
    pillar = rng.uniform(0, width - 18)
    draw.rectangle((pillar, 0, pillar + 18, 50), fill=(35, 125, 150))
    return room
