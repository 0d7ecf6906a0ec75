"""A robot in one file: python -m runtime --robot examples/stripe_robot.py

It stands in for hardware of your own. Its camera shows a stripe that drifts sideways unless it
steers after it. Like any real robot it waits for you: press Enter.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Self

import numpy as np

from runtime.api import Reading, Settings, hookimpl


class StripeSettings(Settings):
    drift: float = 0.3
    """Pixels a frame, at 100 mm/s."""


class StripeRobot:
    """Follows a stripe."""

    Settings = StripeSettings
    signals = frozenset({"stripe_x"})

    def __init__(self, settings: StripeSettings) -> None:
        self._drift, self._stripe_x = settings.drift, 32.0
        self._treads = (0.0, 0.0)

    async def __aenter__(self) -> Self:
        return self  # connect here, and raise RobotError if that fails

    async def __aexit__(self, *exc_info: object) -> None:
        self.stop()

    async def readings(self) -> AsyncIterator[Reading]:
        while True:
            await asyncio.sleep(1 / 15)
            left, right = self._treads
            self._stripe_x += (self._drift * (left + right) / 2 - (left - right)) / 100
            lost = not 4 < self._stripe_x < 60
            row = np.where(np.abs(np.arange(64) - self._stripe_x) < 4, 225, 110).astype(np.uint8)
            yield Reading(
                np.tile(row, (64, 1)),
                time.monotonic(),
                {"stripe_x": self._stripe_x},
                failure="left_lane" if lost else None,
            )
            if lost:
                self._stripe_x = 32.0

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        self._treads = (left_mm_s, right_mm_s)

    def stop(self) -> None:
        self._treads = (0.0, 0.0)


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    return {"stripe": StripeRobot}
