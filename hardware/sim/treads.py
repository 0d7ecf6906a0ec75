"""The drive train: commands arrive late, treads take time to speed up, and they slip."""

import cmath
from collections import deque

import numpy as np

from hardware.cozmo.body import STEP_S, TREAD_ACCELERATION_MM_S2, limit_tread
from hardware.sim.scene import Mechanics
from hardware.sim.track import Pose


class Delay:
    """Gives back an earlier command for each new one; at first, that to stand still."""

    def __init__(self, mechanics: Mechanics, rng: np.random.Generator) -> None:
        self._spread, self._rng = mechanics.delay_spread_steps, rng
        remembered = mechanics.delay_steps + self._spread + 1
        self._commands = deque([(0.0, 0.0)] * remembered, remembered)

    def __call__(self, first: float, second: float) -> tuple[float, float]:
        self._commands.append((first, second))
        return self._commands[self._rng.integers(self._spread + 1) if self._spread else 0]


class Treads:
    """Starts at rest."""

    def __init__(self, mechanics: Mechanics, rng: np.random.Generator) -> None:
        self._mechanics, self._delay = mechanics, Delay(mechanics, rng)
        self.speeds_mm_s = (0.0, 0.0)

    def step(self, left_mm_s: float, right_mm_s: float) -> tuple[float, float]:
        """Take a command; return how far each tread turns during this step, in mm."""
        command = self._delay(self._obeyed(left_mm_s), self._obeyed(right_mm_s))
        left, right = map(_ramp, self.speeds_mm_s, command, strict=True)
        self.speeds_mm_s = left[0], right[0]
        return left[1], right[1]

    def _obeyed(self, speed_mm_s: float) -> float:
        if abs(speed_mm_s) < self._mechanics.dead_band_mm_s:
            return 0.0
        return self._mechanics.speed_share * limit_tread(speed_mm_s)


def _ramp(speed_mm_s: float, target_mm_s: float) -> tuple[float, float]:
    """The speed after one step, and the distance covered."""
    most = TREAD_ACCELERATION_MM_S2 * STEP_S
    change = min(max(target_mm_s - speed_mm_s, -most), most)
    ramp_s = abs(change) / TREAD_ACCELERATION_MM_S2
    return speed_mm_s + change, (speed_mm_s + change) * STEP_S - change * ramp_s / 2


def slip(
    travel_mm: tuple[float, float], mechanics: Mechanics, rng: np.random.Generator
) -> tuple[float, float]:
    """How far each tread really moves over the ground."""
    left, right = rng.normal(1, mechanics.speed_noise, 2).tolist()
    return travel_mm[0] * (left + mechanics.mismatch), travel_mm[1] * (right - mechanics.mismatch)


def advance(pose: Pose, left_mm: float, right_mm: float, spacing_mm: float) -> Pose:
    turn_rad = (right_mm - left_mm) / spacing_mm
    move = cmath.rect((left_mm + right_mm) / 2, pose.heading_rad + turn_rad / 2)
    return Pose(pose.position + move, pose.heading_rad + turn_rad)
