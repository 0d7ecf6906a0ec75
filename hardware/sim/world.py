"""The simulated world of a robot on treads: Cozmo, unless it is given another body and lens."""

import numpy as np
from PIL import Image

from hardware.body import Body
from hardware.cozmo.body import COZMO, FRAME_SIZE, STEP_S, TREAD_ACCELERATION_MM_S2
from hardware.robot import TREAD_SPEEDS
from hardware.sim.camera import COZMO_LENS, Camera, Lens
from hardware.sim.floor import Floor
from hardware.sim.lane_world import LaneWorld
from hardware.sim.obstacles import Thing
from hardware.sim.scene import Scene
from hardware.sim.track import Pose
from hardware.sim.treads import Treads, advance, slip


class World(LaneWorld):
    floor: Floor
    thing: Thing | None = None
    """What stands on the lane just now."""

    def __init__(self, scene: Scene, body: Body = COZMO, lens: Lens = COZMO_LENS) -> None:
        super().__init__(scene, body)
        self.floor, self.lens = Floor(self.track, scene.surface), lens
        self._camera = Camera(self.floor, 2 * FRAME_SIZE, 2 * FRAME_SIZE, scene.optics, lens)
        self.place(np.random.default_rng(0))

    def signals(self) -> dict[str, float]:
        return {
            "x_mm": self.odometry.position.real,
            "y_mm": self.odometry.position.imag,
            "heading_rad": self.odometry.heading_rad,
            **dict(zip(TREAD_SPEEDS, self.treads.speeds_mm_s, strict=True)),
            **super().signals(),
        }

    def picture(self) -> Image.Image:
        motion = self._earlier, self._acceleration
        return self._camera.capture(self.pose, self.brightness, self.rng, *motion, self.thing)

    def _set_down(self) -> None:
        self.treads = Treads(self.scene.mechanics, self.rng)
        self.odometry, self._acceleration = Pose(0j, 0.0), 0.0
        self._camera.settle()

    def _moved(self, left_mm_s: float, right_mm_s: float) -> Pose:
        before_mm_s, mechanics = sum(self.treads.speeds_mm_s), self.scene.mechanics
        travel_mm = self.treads.step(left_mm_s, right_mm_s)
        gained_mm_s = (sum(self.treads.speeds_mm_s) - before_mm_s) / 2
        self._acceleration = gained_mm_s / (TREAD_ACCELERATION_MM_S2 * STEP_S)
        # Its heading is a gyro's, which knows how much the treads skid.
        self.odometry = advance(self.odometry, *travel_mm, mechanics.spacing_mm)
        return advance(self.pose, *slip(travel_mm, mechanics, self.rng), mechanics.spacing_mm)
