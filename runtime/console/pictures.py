"""Pictures for the page, as data URLs. Encoding takes time, so call these off the event loop."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Reading, Simulated
from runtime.episode import Episode, Frame
from runtime.tasks.pixels import visible

SHEET_COLUMNS = 32
MAX_SHOWN_CHANNELS = 4


def data_url(pixels: Pixels) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def live_view(
    reading: Reading | None, observation: Frame | None, simulator: Simulated | None
) -> dict[str, Any]:
    view: dict[str, Any] = {}
    if reading:
        view["camera"] = data_url(reading.frame if reading.camera is None else reading.camera)
        if simulator:
            view["overhead"] = data_url(simulator.overhead(reading.signals))
    if observation and "image" in observation:
        view["observation"] = data_url(
            np.hstack(list(map(visible, observation["image"][-MAX_SHOWN_CHANNELS:])))
        )
    if observation and "vector" in observation:
        view["vector"] = np.nan_to_num(observation["vector"][:16].astype(float)).round(3).tolist()
    return view


def replay_of(episode: Episode) -> dict[str, Any]:
    """The actions, and every frame on one sheet, row by row."""
    replay: dict[str, Any] = {"steps": len(episode), "actions": episode.actions.tolist()}
    if "image" in episode.frames:
        frames = visible(episode.frames["image"][:, -1])
        count, height, width = frames.shape
        padded = np.pad(frames, ((0, -count % SHEET_COLUMNS), (0, 0), (0, 0)))
        rows = padded.reshape(-1, SHEET_COLUMNS, height, width).swapaxes(1, 2)
        sheet = data_url(rows.reshape(-1, SHEET_COLUMNS * width))
        replay["frames"] = {"sheet": sheet, "columns": SHEET_COLUMNS, "size": [width, height]}
    return replay
