"""An episode as a GIF: the camera, beside the view from above if there is one."""

import io
import itertools
import math

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Simulated, body_of
from runtime.episode import Episode
from runtime.spaces.pixels import pictures

HEIGHT = 216
MAX_PICTURES = 300
SPARSEST = 20  # steps to a picture: enough for a lap of the longest track
GREYS = 32  # few enough to hide sensor noise, which would triple the file
OWN_COLOURS = 64
_COLOURS: list[tuple[int, ...]] = [(level * 255 // (GREYS - 1),) * 3 for level in range(GREYS)]
_COLOURS += [rgb for rgb in itertools.product(range(0, 256, 85), repeat=3) if len({*rgb}) > 1]


def film(episode: Episode, robot: object | None) -> bytes:
    """Plays at the speed at which it was driven."""
    every = min(max(2, math.ceil(len(episode) / MAX_PICTURES)), SPARSEST)
    moments = range(0, len(episode) + 1, every)[:MAX_PICTURES]
    cameras = [pictures(episode.frames["image"][moment])[-1] for moment in moments]
    palette, shown = _palette(np.vstack(cameras[::10])), []
    for moment, camera in zip(moments, cameras, strict=True):
        panels = [_panel(camera, palette, body_of(robot).aspect if robot else None)]
        if isinstance(robot, Simulated):
            signals = {name: values[moment] for name, values in episode.signals.items()}
            panels.append(_panel(robot.overhead(signals), palette, None))
        shown.append(Image.fromarray(np.hstack(panels)))
        shown[-1].putpalette(palette.getpalette() or [])
    duration_ms = round(1000 * every * float(episode.durations_s.mean()), -1)
    options = {"save_all": True, "append_images": shown[1:], "loop": 0, "optimize": False}
    shown[0].save(file := io.BytesIO(), "GIF", duration=duration_ms, **options)
    return file.getvalue()


def _palette(seen: Pixels) -> Image.Image:
    """A floor's dull colours lie between any fixed ones, so a colour camera adds its own."""
    own = Image.fromarray(seen).quantize(OWN_COLOURS).getpalette() if seen.ndim == 3 else None
    palette = Image.new("P", (1, 1))
    palette.putpalette([*itertools.chain(*_COLOURS), *(own or [])])
    return palette


def _panel(pixels: Pixels, palette: Image.Image, aspect: float | None) -> Pixels:
    """As indices into the palette."""
    picture = Image.fromarray(pixels).convert("RGB")
    size = round(HEIGHT * (aspect or picture.width / picture.height)), HEIGHT
    picture = picture.resize(size, Image.Resampling.NEAREST)
    return np.asarray(picture.quantize(palette=palette, dither=Image.Dither.NONE))
