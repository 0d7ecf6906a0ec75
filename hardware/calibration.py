"""Measures how a robot on treads obeys, by turning it on the spot. That is safe even on a table."""

import math
import statistics
from collections.abc import Awaitable, Callable
from itertools import pairwise
from typing import NamedTuple

from hardware.robot import TREAD_SPEEDS, Reading, Robot, RobotError, body_of

SPIN_MM_S = 60.0
SPINS = 4
SPEEDING_UP_STEPS, STEADY_STEPS, STILL_STEPS = 3, 6, 2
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
    def __init__(self, robot: Robot, next_reading: Callable[[], Awaitable[Reading]]) -> None:
        self._robot, self._body, self._next_reading = robot, body_of(robot), next_reading
        self._side = 1

    async def calibrate(self) -> Calibration:
        delays, shares, turned_rad, turning_s = [], [], 0.0, 0.0
        for _ in range(SPINS):
            spin = await self._spin(SPIN_MM_S, MOST_DELAY_STEPS, SPEEDING_UP_STEPS + STEADY_STEPS)
            if spin is None:
                raise RobotError("No motion was seen. Free the treads, or restart it.")
            before, first, *later = spin
            delays.append(max(0, self._steps(before, first) - 1))
            steady = [each for each in later if self._steps(first, each) >= SPEEDING_UP_STEPS]
            turned_rad += sum(_turn_rad(*pair) for pair in pairwise(steady))
            turning_s += steady[-1].time_s - steady[0].time_s
            if self._robot.signals.issuperset(TREAD_SPEEDS):
                shares += [abs(r.signals[k]) / SPIN_MM_S for r in steady for k in TREAD_SPEEDS]
        share = round(statistics.mean(shares), 2) if shares else None
        if not turned_rad or share == 0:
            raise RobotError("It began to turn, and stopped. Free the treads, or charge it.")
        spacing_mm = round(2 * SPIN_MM_S * (share or 1) * turning_s / turned_rad, 1)
        dead_band_mm_s = await self._dead_band_mm_s(max(delays))
        spread_steps = max(delays) - min(delays)
        return Calibration(min(delays), spread_steps, share, spacing_mm, dead_band_mm_s)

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
    ) -> list[Reading] | None:
        """The reading before the command, and those from the first motion on. None if it stood."""
        assert self._body.treads
        before, self._side = await self._at_rest(), -self._side
        steering = self._side * speed_mm_s / self._body.treads.turn_mm_s
        try:
            self._robot.drive(*self._body.drive_arguments(0.0, steering))
            while _turn_rad(before, first := await self._next()) <= TURNED_RAD:
                if self._steps(before, first) > patience_steps:
                    return None
            readings = [before, first]
            while self._steps(first, readings[-1]) < further_steps:
                readings.append(await self._next())
            return readings
        finally:
            self._robot.stop()

    async def _at_rest(self) -> Reading:
        began = still = reading = await self._next()
        while self._steps(still, reading) < STILL_STEPS:
            if self._steps(began, reading) > MOST_SETTLING_STEPS:
                raise RobotError("It keeps turning. Set it on a firm floor, and let go of it.")
            if _turn_rad(still, reading := await self._next()) > TURNED_RAD:
                still = reading
        return reading

    def _steps(self, before: Reading, after: Reading) -> int:
        """By the clock: frames get lost, and a step may span several."""
        return round((after.time_s - before.time_s) / self._body.step_s)

    async def _next(self) -> Reading:
        return standing(await self._next_reading())


def standing(reading: Reading) -> Reading:
    if reading.on_charger or reading.picked_up or reading.cliff:
        raise RobotError("Not measured. Set the robot on the lane first.")
    return reading


def _turn_rad(before: Reading, after: Reading) -> float:
    turn_rad = after.signals["heading_rad"] - before.signals["heading_rad"]
    return abs(math.remainder(turn_rad, math.tau))
