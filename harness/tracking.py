"""How well the lane tracker follows the simulator's truth."""

from typing import Any

import numpy as np

from hardware.cozmo.body import tread_speeds
from hardware.sim.world import World
from runtime.driving.lane_tracker import LaneTracker

NOTICE_STEPS, MOST_STEPS = 3, 450


def watched_drive(world: World, policy: Any, wildness: float, seed: int) -> dict[str, Any]:
    """The starter drives with this much noise, until just after it has left the lane."""
    rng, tracker = (
        np.random.default_rng([world.scene.number + 1, seed]),
        LaneTracker(overrides=True),
    )
    world.testing = True
    world.place(rng)
    policy.reset()
    frames, noise, errors_mm, left_at, noticed_at = (
        [tracker.look(world.read()).frame] * 2,
        np.zeros(2),
        [],
        None,
        None,
    )
    confidences = []
    for step in range(MOST_STEPS):
        noise = 0.9 * noise + rng.normal(0, wildness, 2)
        action = (policy(np.array(frames[-2:])) + noise).clip((0, -1), 1)
        world.step(*tread_speeds(*action.tolist()))
        frames.append(tracker.look(world.read()).frame)
        if left_at is None:
            errors_mm.append(abs(tracker.estimate.offset_mm - world.lane.offset_mm))
            confidences.append(tracker.estimate.confidence)
        left_at = step if left_at is None and world.failure else left_at
        noticed_at = step if noticed_at is None and tracker.failure else noticed_at
        if left_at is not None and step >= left_at + NOTICE_STEPS:
            break
    # A stop more than three steps early is a false one, though the robot did leave later.
    false = noticed_at is not None and (left_at is None or noticed_at < left_at - NOTICE_STEPS)
    laps = world.progress_mm / world.track.length_mm
    return {
        "errors_mm": errors_mm,
        "confidences": confidences,
        "left": left_at is not None,
        "noticed": noticed_at is not None,
        "false": false,
        "laps": laps,
    }
