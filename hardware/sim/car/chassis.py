"""The car's drive train: it steers with its front wheels, has a dead band, and has no brake."""

import cmath
import math

import numpy as np

from hardware.donkey.body import DEAD_BAND, STEP_S, TOP_SPEED_MM_S, TOP_THROTTLE
from hardware.sim.scene import Mechanics
from hardware.sim.track import Pose
from hardware.sim.treads import Delay

WHEELBASE_MM, LOCK_RAD = 186.0, math.radians(16)
"""Together they give the published turning circle of 1.3 m."""
# The rest are guesses.
MM_S_PER_THROTTLE = TOP_SPEED_MM_S / (TOP_THROTTLE - DEAD_BAND)
MOTOR_LAG_S, COASTING_MM_S2 = 0.3, 1200.0
SERVO_LOCKS_PER_S = 10.0


class Chassis:
    """Starts at rest."""

    def __init__(self, mechanics: Mechanics, rng: np.random.Generator) -> None:
        self._mechanics, self._rng, self._delay = mechanics, rng, Delay(mechanics, rng)
        self.speed_mm_s = self._steering = 0.0

    def step(self, pose: Pose, angle: float, throttle: float, dead_band: float) -> Pose:
        angle, throttle = (min(max(each, -1), 1) for each in self._delay(angle, throttle))
        most = SERVO_LOCKS_PER_S * STEP_S
        self._steering += min(max(angle - self._steering, -most), most)
        aim_mm_s = math.copysign(max(abs(throttle) - dead_band, 0) * MM_S_PER_THROTTLE, throttle)
        lack_mm_s, most = aim_mm_s - self.speed_mm_s, COASTING_MM_S2 * STEP_S
        if lack_mm_s * self.speed_mm_s < 0:
            self.speed_mm_s += min(max(lack_mm_s, -most), most)
        else:
            self.speed_mm_s += lack_mm_s * (1 - math.exp(-STEP_S / MOTOR_LAG_S))
        travel_mm = self.speed_mm_s * STEP_S * self._rng.normal(1, self._mechanics.speed_noise)
        wheels_rad = (self._steering + self._mechanics.mismatch) * LOCK_RAD
        turn_rad = -travel_mm * math.tan(wheels_rad) / WHEELBASE_MM
        move = cmath.rect(travel_mm, pose.heading_rad + turn_rad / 2)
        return Pose(pose.position + move, pose.heading_rad + turn_rad)
