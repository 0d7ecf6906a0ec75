"""Pictures for the page, as data URLs. Encoding takes time, so call these off the event loop."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Reading, Simulated
from runtime.episode import Episode, Frame
from runtime.spaces.pixels import pictures

SHEET_COLUMNS = 32
MAX_SHOWN_CHANNELS = 4


def data_url(pixels: Pixels) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def live_view(
    frames: list[Frame], reading: Reading | None, simulator: Simulated | None
) -> dict[str, Any]:
    view: dict[str, Any] = {}
    if reading:
        view["camera"] = data_url(reading.frame if reading.camera is None else reading.camera)
        if simulator:
            view["overhead"] = data_url(simulator.overhead(reading.signals))
    if frames and "image" in frames[-1]:
        shown = [picture for frame in frames for picture in pictures(frame["image"])]
        view["observation"] = data_url(np.hstack(shown[-MAX_SHOWN_CHANNELS:]))
    if frames and "vector" in frames[-1]:
        view["vector"] = frames[-1]["vector"][:16].astype(float).round(3).tolist()
    return view


def replay_of(episode: Episode) -> dict[str, Any]:
    """The actions, and every frame on one sheet, row by row."""
    replay: dict[str, Any] = {"steps": len(episode), "actions": episode.actions.tolist()}
    if "image" in episode.frames:
        frames = [pictures(image)[-1] for image in episode.frames["image"]]
        height, width = frames[0].shape[:2]
        frames += [np.zeros_like(frames[0])] * (-len(frames) % SHEET_COLUMNS)
        starts = range(0, len(frames), SHEET_COLUMNS)
        sheet = data_url(np.vstack([np.hstack(frames[at : at + SHEET_COLUMNS]) for at in starts]))
        replay["frames"] = {"sheet": sheet, "columns": SHEET_COLUMNS, "size": [width, height]}
    return replay
