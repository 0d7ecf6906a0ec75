"""Keeps a robot connected, and holds its newest reading."""

import asyncio
import time
from collections.abc import Callable

from hardware.robot import Reading, Robot, RobotError

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 8.0


class Link:
    def __init__(self, robot: Robot, observe: Callable[[Reading], Reading]) -> None:
        """Every reading passes through `observe`."""
        self._robot, self._observe = robot, observe
        self.latest: Reading | None = None
        self.frames, self.gap_s = 0, 0.0
        """How many have come, and a running mean of the time between two."""
        self.problem: str | None = "connecting"
        """Why there is no link; None while there is one."""
        self.remedy: str | None = None
        """What the robot last said of a lost link, until that is up again."""
        self._arrived = asyncio.Event()

    async def capture(self, changed: Callable[[], None]) -> None:
        """Runs until cancelled. Only a first connection that fails is an error."""
        retry_s = FIRST_RETRY_S
        while True:
            try:
                async with self._robot:
                    try:
                        async for reading in self._robot.readings():
                            self.gap_s += (min(self.age_s, 1) - self.gap_s) / 4
                            self.latest = self._observe(reading)
                            self.problem, self.remedy, retry_s = None, None, FIRST_RETRY_S
                            self.frames += 1
                            changed()
                            self._arrived.set()
                        raise RobotError("the robot stopped sending pictures")
                    finally:  # before the robot takes its time to close
                        self._robot.stop()
                        self.problem = "disconnected"
                        changed()
            except RobotError as error:
                if self.latest is None:
                    raise
                self.problem = self.remedy = str(error)
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    async def next(self, not_before_s: float = 0.0) -> Reading:
        """The first reading from now on that arrives at or after that time."""
        while True:
            self._arrived.clear()
            await self._arrived.wait()
            if self.latest and self.latest.received_s >= not_before_s:
                return self.latest

    @property
    def age_s(self) -> float:
        return time.perf_counter() - self.latest.received_s if self.latest else 0.0
