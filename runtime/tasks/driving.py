"""The driving task's terms, shared by training runs and by `CozmoDriver-v0`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from hardware.cozmo_body import FORWARD_MM_S, FRAME_SIZE
from hardware.robot import Reading
from runtime.episode import FAILURES
from runtime.tasks.actions import ActionFormat
from runtime.tasks.formats import TaskFormat
from runtime.tasks.observations import ObservationFormat
from runtime.tasks.task import Moment

TIME_LIMIT_STEPS = 450
GOAL_MM = 3000.0
"""A test's episode must advance this far, or a full lap if that is longer."""
FRAMES = 2
COMMAND_SIGNALS = frozenset({"speed", "speed_mm_s"})
LANE_FAILURES = frozenset({"left_lane", "turned_back", "failed"})
DEFAULT_REWARD = "distance"

ACTION_MIRROR = (1.0, -1.0)
"""In a mirror the same speed is right, with the opposite steering."""
SIGNAL_MIRROR = {
    **dict.fromkeys(("speed", "speed_mm_s", "x_mm", "progress_mm", "lane_confidence", "helped"), 1),
    **dict.fromkeys(("y_mm", "heading_rad", "lane_offset_mm", "lane_heading_rad"), -1),
}
"""Likewise. Where the robot truly is has no mirror image: that would be another track."""
ACTION_GRID = tuple(
    (speed, steering) for speed in (0.4, 0.85) for steering in (-0.6, -0.25, 0.0, 0.25, 0.6)
)
"""The actions of a discrete algorithm."""


def goal_mm(lap_mm: float | None) -> float:
    return max(GOAL_MM, lap_mm or 0)


def time_limit_steps(lap_mm: float | None) -> int:
    """Longer on a long track, so that every goal asks for the same speed."""
    return math.ceil(TIME_LIMIT_STEPS * goal_mm(lap_mm) / GOAL_MM)


def observation_space(frames: int = FRAMES) -> Box[Any]:
    return Box(0, 255, (frames, FRAME_SIZE, FRAME_SIZE), np.uint8)


def action_space() -> Box[Any]:
    return Box(np.array([0, -1], np.float32), np.array([1, 1], np.float32))


def task_format(frames: int, signals: Iterable[str]) -> TaskFormat:
    action = ActionFormat.of(action_space())
    return TaskFormat(
        observation=ObservationFormat.of(observation_space(frames), frames),
        action=action.model_copy(update={"mirror": ACTION_MIRROR, "motors": True}),
        signals=tuple(sorted(signals)),
    )


def moment_of(reading: Reading, action: NDArray[Any] | None, duration_s: float = 0.0) -> Moment:
    """After this action, or at an episode's start. Its signals include the commanded speed."""
    speed = 0.0 if action is None else float(action[0])
    signals = {**reading.signals, "speed": speed, "speed_mm_s": speed * FORWARD_MM_S}
    failure = None if action is None else reading.failure
    ended_by = failure if failure is None or failure in FAILURES else "failed"
    return Moment({"image": reading.frame[None]}, signals, duration_s, ended_by)
