"""The driving task's terms, shared by training runs and by `CozmoDriver-v0`."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Space

from hardware.body import Body
from hardware.robot import Reading
from runtime.episode import Ending, Frame
from runtime.spaces.actions import ActionFormat
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat, Part
from runtime.task import Goal, Moment

GOAL_S, TIME_LIMIT_S = 20, 30
"""A test's episode must go as far as top speed would in the first, and has the second to do it."""
WAITING = 1.5
"""Among obstacles, it has this many times as long."""
COMMAND_SIGNALS = frozenset({"speed", "speed_mm_s"})
LANE_FAILURES = (Ending.LEFT_LANE, Ending.TURNED_BACK, Ending.COLLIDED, Ending.FAILED)

ACTION_MIRROR = (1.0, -1.0)
"""In a mirror the same speed is right, with the opposite steering."""
SIGNAL_MIRROR = {
    **{name: name for name in ("speed", "speed_mm_s", "x_mm", "progress_mm", "lane_confidence")},
    **{name: f"-{name}" for name in ("y_mm", "heading_rad", "lane_offset_mm", "lane_heading_rad")},
    **{"left_mm_s": "right_mm_s", "right_mm_s": "left_mm_s", "helped": "helped"},
}
"""Where the robot truly is has no mirror image: that would be another track."""
ACTION_GRID = tuple(itertools.product((0.4, 0.85), (-0.6, -0.25, 0.0, 0.25, 0.6)))
"""The actions of a discrete algorithm."""


def goal_of(body: Body, lap_mm: float | None) -> Goal:
    """A lap that is longer than the goal takes its place, with more time to match."""
    least_mm = GOAL_S * body.top_speed_mm_s
    advance_mm = max(least_mm, lap_mm or 0)
    patience = WAITING if body.obstacles else 1
    limit_steps = math.ceil(TIME_LIMIT_S * body.rate_hz * (advance_mm / least_mm) * patience)
    return Goal(limit_steps, advance_mm, lap_mm)


def observation_space(body: Body, frames: int) -> Space[Any]:
    image = Box(0, 255, _image_shape(body, frames), np.uint8)
    vector = Box(-np.inf, np.inf, (len(body.sensed),), np.float32)
    return Dict({"image": image, "vector": vector}) if body.sensed else image


def _image_shape(body: Body, frames: int) -> tuple[int, int, int]:
    height, width, channels = (*body.frame_shape, 1)[:3]
    return frames * channels, height, width


def _observation_format(body: Body, frames: int) -> ObservationFormat:
    layout = ObservationFormat.of_frames(_image_shape(body, frames), frames)
    if not body.sensed:
        return layout
    image = layout.parts[0].model_copy(update={"path": ("image",)})
    vector = Part(path=("vector",), kind="vector", shape=(len(body.sensed),), dtype="float32")
    return layout.model_copy(update={"parts": (image, vector)})


def action_space() -> Box[Any]:
    return Box(np.array([0, -1], np.float32), np.array([1, 1], np.float32))


def task_format(body: Body, frames: int, signals: Iterable[str]) -> TaskFormat:
    images = None if body.signal_mirror is None else SIGNAL_MIRROR | {**body.signal_mirror}
    symmetric = images and all(images.get(name) == name for name in body.sensed)
    motors = {"mirror": ACTION_MIRROR if symmetric else None, "motors": True}
    return TaskFormat(
        observation=_observation_format(body, frames),
        action=ActionFormat.of(action_space()).model_copy(update=motors),
        signals=tuple(sorted(signals)),
        signal_mirror=images or SIGNAL_MIRROR,
        pace=(body.rate_hz, body.top_speed_mm_s),
        car=body.throttle is not None,
        obstacles=body.obstacles,
    )


def moment_of(reading: Reading, body: Body, speed: float | None, duration_s: float = 0.0) -> Moment:
    """After a step at this commanded speed; or, with None, at an episode's start."""
    commanded = {"speed": speed or 0.0, "speed_mm_s": (speed or 0.0) * body.top_speed_mm_s}
    ended_by = None
    if reading.failure and speed is not None:
        ended_by = next((e for e in LANE_FAILURES if e == reading.failure), Ending.FAILED)
    frame: Frame = {"image": np.atleast_3d(reading.frame).transpose(2, 0, 1)}
    if body.sensed:
        frame["vector"] = np.array([reading.signals[name] for name in body.sensed], np.float32)
    return Moment(frame, {**reading.signals, **commanded}, duration_s, ended_by)
