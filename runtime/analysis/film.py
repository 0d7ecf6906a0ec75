"""An episode as a GIF: the camera, beside the view from above if there is one."""

import io

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Simulated
from runtime.episode import Episode

HEIGHT = 216
EVERY = 2
MAX_PICTURES = 300
GREYS = 32  # few enough to hide sensor noise, which would triple the file
_PALETTE = [level * 255 // (GREYS - 1) for level in range(GREYS) for _ in "rgb"] + [230, 60, 40]


def film(episode: Episode, simulator: Simulated | None, *, aspect: float = 4 / 3) -> bytes:
    """Plays at the speed at which it was driven."""
    frames = episode.frames["image"][: EVERY * MAX_PICTURES : EVERY, -1]
    pictures = []
    for index, frame in enumerate(frames):
        panels = [_panel(frame // (256 // GREYS), aspect)]
        if simulator:
            signals = {name: values[index * EVERY] for name, values in episode.signals.items()}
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
        duration=round(1000 * EVERY * float(episode.durations_s.mean()), -1),
        loop=0,
        optimize=False,
    )
    return file.getvalue()


def _panel(indices: Pixels, aspect: float) -> Pixels:
    size = round(HEIGHT * aspect), HEIGHT
    return np.asarray(Image.fromarray(indices).resize(size, Image.Resampling.NEAREST))
