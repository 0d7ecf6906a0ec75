"""Measures how a robot on treads obeys, by turning it on the spot. That is safe even on a table."""

import math
import statistics
from collections.abc import Awaitable, Callable
from itertools import pairwise
from typing import NamedTuple

from hardware.robot import TREAD_SPEEDS, Reading, Robot, RobotError, body_of

SPIN_MM_S = 60.0
SPINS = 4
SPEEDING_UP_STEPS, STEADY_STEPS = 3, 6
MOST_DELAY_STEPS, MOST_SETTLING_STEPS = 15, 30
DEAD_BAND_TRIES = 5
TURNED_RAD = 0.005


class Calibration(NamedTuple):
    """In the terms of the simulator's settings."""

    delay_steps: int
    delay_spread_steps: int
    speed_share: float | None
    """None if the robot does not measure its treads."""
    spacing_mm: float
    dead_band_mm_s: float


class Spinner:
    """Time is counted in frames, which are a policy's steps."""

    def __init__(self, robot: Robot, next_reading: Callable[[], Awaitable[Reading]]) -> None:
        self._robot, self._body, self._next_reading = robot, body_of(robot), next_reading
        self._side = 1

    async def calibrate(self) -> Calibration:
        delays, shares, rates_rad_s = [], [], []
        for _ in range(SPINS):
            spin = await self._spin(SPIN_MM_S, MOST_DELAY_STEPS, SPEEDING_UP_STEPS + STEADY_STEPS)
            if spin is None:
                raise RobotError("No motion was seen. Free the treads, or restart it.")
            delay_steps, steady = spin[0], spin[1][SPEEDING_UP_STEPS:]
            delays.append(delay_steps)
            rates_rad_s += [_turn_rad(*pair) / self._body.step_s for pair in pairwise(steady)]
            if self._robot.signals.issuperset(TREAD_SPEEDS):
                shares += [abs(r.signals[k]) / SPIN_MM_S for r in steady for k in TREAD_SPEEDS]
        share = round(statistics.mean(shares), 2) if shares else None
        if not (rate_rad_s := statistics.mean(rates_rad_s)) or share == 0:
            raise RobotError("It began to turn, and stopped. Free the treads, or charge it.")
        spacing_mm = round(2 * SPIN_MM_S * (share or 1) / rate_rad_s, 1)
        dead_band_mm_s = await self._dead_band_mm_s(max(delays))
        return Calibration(
            min(delays), max(delays) - min(delays), share, spacing_mm, dead_band_mm_s
        )

    async def _dead_band_mm_s(self, delay_steps: int) -> float:
        stands_mm_s, moves_mm_s = 0.0, SPIN_MM_S
        for _ in range(DEAD_BAND_TRIES):
            tried_mm_s = (stands_mm_s + moves_mm_s) / 2
            if await self._spin(tried_mm_s, delay_steps + SPEEDING_UP_STEPS, 0):
                moves_mm_s = tried_mm_s
            else:
                stands_mm_s = tried_mm_s
        return round((stands_mm_s + moves_mm_s) / 2) if stands_mm_s else 0

    async def _spin(
        self, speed_mm_s: float, patience_steps: int, further_steps: int
    ) -> tuple[int, list[Reading]] | None:
        """The frames that showed no motion yet, and those from then on. None if it stood."""
        assert self._body.treads
        before, self._side = await self._at_rest(), -self._side
        steering = self._side * speed_mm_s / self._body.treads.turn_mm_s
        try:
            self._robot.drive(*self._body.drive_arguments(0.0, steering))
            for waited_steps in range(patience_steps + 1):
                if _turn_rad(before, first := await self._next()) > TURNED_RAD:
                    return waited_steps, [
                        first,
                        *[await self._next() for _ in range(further_steps)],
                    ]
            return None
        finally:
            self._robot.stop()

    async def _at_rest(self) -> Reading:
        recent = [await self._next() for _ in range(3)]
        while _turn_rad(recent[-3], recent[-1]) > TURNED_RAD:
            if len(recent) > MOST_SETTLING_STEPS:
                raise RobotError(
                    "The robot keeps turning. Set it on a firm floor and let go of it."
                )
            recent.append(await self._next())
        return recent[-1]

    async def _next(self) -> Reading:
        return standing(await self._next_reading())


def standing(reading: Reading) -> Reading:
    if reading.on_charger or reading.picked_up or reading.cliff:
        raise RobotError("Not measured. Set the robot on the lane first.")
    return reading


def _turn_rad(before: Reading, after: Reading) -> float:
    turn_rad = after.signals["heading_rad"] - before.signals["heading_rad"]
    return abs(math.remainder(turn_rad, math.tau))
