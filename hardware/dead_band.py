"""Finds the throttle at which a car starts to roll. It has no odometry, so its camera tells."""

from collections.abc import Awaitable, Callable

import numpy as np

from hardware.robot import Reading, Robot, RobotError, body_of

RISE, TRY_S = 0.01, 0.4
CHANGED_LEVELS, LEAST_SHARE = 20, 0.004
"""It has moved once this share more of a frame than at rest differs by that much."""


async def find_dead_band(robot: Robot, next_reading: Callable[[], Awaitable[Reading]]) -> float:
    """The greatest throttle at which it stood. It rolls straight ahead, and only just."""
    body = body_of(robot)
    assert body.throttle

    async def change_under(throttle: float) -> float:
        before = reading = await next_reading()
        robot.drive(0.0, throttle)
        while reading.time_s - before.time_s < TRY_S:
            reading = await next_reading()
        near = slice(len(reading.frame) // 4, None)  # people walk about further off
        difference = reading.frame[near].astype(int) - before.frame[near]
        return float((np.abs(difference - np.median(difference)) > CHANGED_LEVELS).mean())

    try:
        await change_under(0.0)  # the wheels straighten, which shakes the camera
        at_rest = max([await change_under(0.0) for _ in range(2)])
        for throttle in np.arange(0.05, body.throttle.top + RISE / 2, RISE).tolist():
            if await change_under(throttle) > 2 * at_rest + LEAST_SHARE:
                return round(float(throttle) - RISE, 2)
    finally:
        robot.stop()
    raise RobotError(
        f"No motion was seen up to a throttle of {body.throttle.top:g}. Set the car beside a line"
        " on the floor, and switch its motor on; or, with care, --set top_throttle higher."
    )
