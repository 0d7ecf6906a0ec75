"""Things on a floor that are not the lane, though some look like it."""

import numpy as np
from PIL import Image, ImageDraw

from hardware.sim.scene import Marks


def marked(
    floor: Image.Image, marks: Marks, pixels_per_mm: int, rng: np.random.Generator
) -> Image.Image:
    width_mm, height_mm = (side // pixels_per_mm for side in floor.size)
    mask, period_mm = Image.new("L", (width_mm, height_mm)), int(rng.integers(40, 300))
    strength, draw = int(rng.integers(40, 200)), ImageDraw.Draw(mask)
    if marks in ("stains", "scratches", "patches"):
        count = width_mm * height_mm // period_mm**2 + 10
        for x, y in rng.uniform(0, (width_mm, height_mm), (count, 2)).tolist():
            if marks == "stains":
                draw.circle((x, y), rng.uniform(3, period_mm / 3), fill=strength)
            elif marks == "patches":
                sides, turn_deg = int(rng.integers(3, 6)), rng.uniform(0, 360)
                circle = x, y, period_mm * rng.uniform(0.2, 0.8)
                draw.regular_polygon(
                    circle, sides, turn_deg, int(strength * rng.uniform(0.6, 1.25))
                )
            else:
                across, along = rng.normal(0, period_mm, 2).tolist()
                draw.line((x, y, x + across, y + along), strength, int(rng.integers(1, 12)))
    else:
        x_mm, y_mm = np.arange(width_mm), np.arange(height_mm)[:, None]
        grout_mm = rng.integers(2, 9)
        if marks == "tiles":
            covered = (x_mm % period_mm < grout_mm) | (y_mm % period_mm < grout_mm)
        elif marks == "chequers":
            covered = (x_mm // period_mm + y_mm // period_mm) % 2 == 0
        else:
            covered = (x_mm + y_mm // 2) % period_mm < period_mm / 3
        mask = Image.fromarray(covered * np.uint8(strength))
    paint = Image.new("L", floor.size, int(rng.integers(256)))
    return Image.composite(paint, floor, mask.resize(floor.size, Image.Resampling.NEAREST))
