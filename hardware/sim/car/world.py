"""The simulated car on its track."""

import numpy as np
from PIL import Image

from hardware.body import Body
from hardware.sim.car.chassis import Chassis
from hardware.sim.car.fisheye import Fisheye
from hardware.sim.car.hall import Hall
from hardware.sim.lane_world import LaneWorld
from hardware.sim.layouts import CAR_SIZE
from hardware.sim.scene import Scene
from hardware.sim.track import Pose


class CarWorld(LaneWorld):
    size = CAR_SIZE

    def __init__(self, scene: Scene, body: Body) -> None:
        super().__init__(scene, body)
        assert body.throttle
        self.dead_band = body.throttle.dead_band
        self.floor = hall = Hall(self.track, scene.surface.seed)
        self._camera = Fisheye(hall)
        self.place(np.random.default_rng(0))

    def picture(self) -> Image.Image:
        return self._camera.capture(self.pose, self._earlier, self.brightness, self.rng)

    def _set_down(self) -> None:
        self.chassis = Chassis(self.scene.mechanics, self.rng)

    def _moved(self, angle: float, throttle: float) -> Pose:
        return self.chassis.step(self.pose, angle, throttle, self.dead_band)
