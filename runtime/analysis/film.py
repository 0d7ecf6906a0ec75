"""An episode as a GIF: the camera, beside the view from above if there is one."""

import io
import math

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Simulated
from runtime.episode import Episode
from runtime.tasks.pixels import visible

HEIGHT = 216
MAX_PICTURES = 300
SPARSEST = 20  # steps to a picture: enough for a lap of the longest track
GREYS = 32  # few enough to hide sensor noise, which would triple the file
_PALETTE = [level * 255 // (GREYS - 1) for level in range(GREYS) for _ in "rgb"] + [230, 60, 40]


def film(episode: Episode, simulator: Simulated | None, *, aspect: float = 4 / 3) -> bytes:
    """Plays at the speed at which it was driven."""
    every = min(max(2, math.ceil(len(episode) / MAX_PICTURES)), SPARSEST)
    frames = visible(episode.frames["image"][: every * MAX_PICTURES : every, -1])
    pictures = []
    for index, frame in enumerate(frames):
        panels = [_panel(frame // (256 // GREYS), aspect)]
        if simulator:
            signals = {name: values[index * every] for name, values in episode.signals.items()}
            above = simulator.overhead(signals)
            grey = above[..., 1] // (256 // GREYS)
            coloured = above[..., 0] != above[..., 1]
            panels.append(_panel(np.where(coloured, GREYS, grey), above.shape[1] / above.shape[0]))
        picture = Image.fromarray(np.hstack(panels))
        picture.putpalette(_PALETTE)
        pictures.append(picture)
    file = io.BytesIO()
    pictures[0].save(
        file,
        "GIF",
        save_all=True,
        append_images=pictures[1:],
        duration=round(1000 * every * float(episode.durations_s.mean()), -1),
        loop=0,
        optimize=False,
    )
    return file.getvalue()


def _panel(indices: Pixels, aspect: float) -> Pixels:
    size = round(HEIGHT * aspect), HEIGHT
    return np.asarray(Image.fromarray(indices).resize(size, Image.Resampling.NEAREST))
