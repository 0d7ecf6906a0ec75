"""Pictures for the page, as data URLs. Encoding takes time, so call these off the event loop."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from hardware.robot import Pixels, Reading, Simulated
from runtime.acting.episode_loop import Recorder
from runtime.episode import Episode, Frame
from runtime.spaces.observations import ObservationFormat
from runtime.spaces.pixels import pictures

SHEET_COLUMNS = 32
MAX_SHOWN_CHANNELS, MAX_SHOWN_VALUES, MAX_SHOWN_ACTIONS = 4, 16, 6


def jpeg(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def data_url(pixels: Pixels) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(pixels)).decode()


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
        view["vector"] = frames[-1]["vector"][:MAX_SHOWN_VALUES].astype(float).round(3).tolist()
    return view


def labelled_values(recorder: Recorder, layout: ObservationFormat) -> list[tuple[str, float]]:
    """Of an env's latest step: its observation's numbers, the action and the reward."""
    moment, values = recorder.moments[-1], []
    rest = moment.frame.get("vector", np.zeros(0))
    for part in (each for each in layout.parts if each.kind != "image"):
        own, rest = rest[: part.size], rest[part.size :]
        name = ".".join(map(str, part.path)) or "observation"
        values += _named(name, own.argmax() + part.low if part.kind == "one_hot" else own)
    action = _named("action", recorder.actions[-1])[:MAX_SHOWN_ACTIONS] if recorder else []
    return [*values[:MAX_SHOWN_VALUES], *action, ("reward", moment.signals["env_reward"])]


def _named(name: str, values: Any) -> list[tuple[str, float]]:
    flat = np.ravel(values)[:MAX_SHOWN_VALUES].astype(float).tolist()
    return [(f"{name}[{i}]" if len(flat) > 1 else name, value) for i, value in enumerate(flat)]


def replay_of(episode: Episode, overhead: bool) -> dict[str, Any]:
    """The actions, and every frame on one sheet, row by row."""
    replay: dict[str, Any] = {"steps": len(episode), "actions": episode.actions.tolist()}
    replay |= {"step_s": float(episode.durations_s.mean()), "overhead": overhead}
    lane = {k.removeprefix("lane_"): v for k, v in episode.signals.items() if k.startswith("lane_")}
    replay["lane"] = {name: values.round(3).tolist() for name, values in lane.items()} or None
    if "image" in episode.frames:
        frames = [pictures(image)[-1] for image in episode.frames["image"]]
        height, width = frames[0].shape[:2]
        frames += [np.zeros_like(frames[0])] * (-len(frames) % SHEET_COLUMNS)
        starts = range(0, len(frames), SHEET_COLUMNS)
        sheet = data_url(np.vstack([np.hstack(frames[at : at + SHEET_COLUMNS]) for at in starts]))
        replay["frames"] = {"sheet": sheet, "columns": SHEET_COLUMNS, "size": [width, height]}
    return replay
