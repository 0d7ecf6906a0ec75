"""The simulated Vector: Cozmo's treads, a wider lens, a range sensor, and things for it to see."""

import cmath

import numpy as np

from hardware.body import Body
from hardware.sim.camera import Lens
from hardware.sim.obstacles import CLEAR_S, STANDS_S, Thing
from hardware.sim.scene import Scene
from hardware.sim.track import Pose
from hardware.sim.world import World
from hardware.vector.body import FARTHEST_MM, HEAD_ANGLE_DEG, VECTOR, range_signals

TURNS_ABOUT_MM = 25
"""Behind the origin of the firmware's measures."""
LENS = Lens(
    size=(640, 360),
    focal_length=(320, 386),  # 90° × 50°
    optical_centre=(320, 180),
    head_pivot=complex(TURNS_ABOUT_MM - 13, 49),
    from_pivot=complex(18.84, -7.96),
    head_angle_deg=HEAD_ANGLE_DEG,
)
SENSOR_MM, RANGE_NOISE = TURNS_ABOUT_MM + 10, 0.03
BEAM = np.exp(1j * np.radians(np.linspace(-12.5, 12.5, 11))).astype(np.complex64)
NOSE_MM, NOSE_RADIUS_MM = 20, 30


class VectorWorld(World):
    def __init__(self, scene: Scene, body: Body = VECTOR) -> None:
        super().__init__(scene, body, LENS)

    @property
    def failure(self) -> str | None:
        nose = self.pose.position + cmath.rect(NOSE_MM, self.pose.heading_rad)
        if self.thing and abs(self.thing.position - nose) < self.thing.radius_mm + NOSE_RADIUS_MM:
            return "collided"
        return super().failure

    def range_mm(self) -> float:
        if not self.thing:
            return FARTHEST_MM
        nearest_mm = float(self.thing.distances_mm(self.pose, SENSOR_MM, BEAM).min())
        return nearest_mm * self.rng.normal(1, RANGE_NOISE)

    def signals(self) -> dict[str, float]:
        signals = super().signals() | range_signals(self.range_mm())
        if self.body.obstacles:
            position, radius_mm, _ = self.thing or Thing(0j, 0, 0)
            signals |= {"thing_x_mm": position.real, "thing_y_mm": position.imag}
            signals |= {"thing_radius_mm": radius_mm, "things_avoided": self._avoided}
        return signals

    def _set_down(self) -> None:
        super()._set_down()
        self.thing, self._avoided = None, 0
        self._change_s = self.rng.uniform(0, CLEAR_S[1] / 2) if self.body.obstacles else np.inf

    def _moved(self, left_mm_s: float, right_mm_s: float) -> Pose:
        self._change_s -= self.body.step_s
        if self._change_s < 0 and not self.failure:
            self._avoided += bool(self.thing)
            along_mm = self.lane.along_mm
            self.thing = None if self.thing else Thing.ahead_of(along_mm, self.track, self.rng)
            self._change_s = self.rng.uniform(*(STANDS_S if self.thing else CLEAR_S))
        return super()._moved(left_mm_s, right_mm_s)
