"""What several test files share."""

from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

from benchmarks.job import sets
from runtime.episode import Episode
from runtime.tasks import driving
from runtime.tasks.formats import ObservationFormat

ROOT = Path(__file__).parents[1]
FIXTURES = Path(__file__).with_name("fixtures")

LIGHT = sets(hidden=[16], batch_size=8, updates_per_step=0.5, warmup_steps=5)
"""A learner that costs little, for tests that are not about learning."""
REHEARSAL = ["--operator", "manual", "--port", 0, *LIGHT]


def tiny_task(stack=2):
    small = ObservationFormat.of(Box(0, 255, (stack, 16, 16), np.uint8), stack)
    return driving.task_format(stack, ["speed_mm_s"]).model_copy(update={"observation": small})


def tiny_episode(steps, ended_by="left_lane", first_value=0, kind="train"):
    """Each frame's left column holds its number, and its right column is 0."""
    frames = np.zeros((steps + 1, 1, 16, 16), np.uint8)
    frames[..., 0] = (first_value + 1 + np.arange(steps + 1))[:, None, None]
    actions = np.tile(np.float32([1.0, 0.5]), (steps, 1))
    signals = {"speed_mm_s": np.full(steps + 1, 150.0)}
    return Episode(kind, {"image": frames}, signals, actions, np.full(steps, 1 / 15), ended_by)
