"""The simulator as a plugin that starts an outside library's episodes as ours do in training."""

import numpy as np

from hardware.robot import Reading
from hardware.sim.robot import SimRobot
from runtime.api import hookimpl


class PutBack(SimRobot):
    """Where the last one ended, and back on the lane if it failed."""

    _has_started = False

    def start(self, rng: np.random.Generator) -> Reading:
        self.world.place(rng, self.world.read() if self._has_started else None)
        self._has_started = True
        return self.world.read()


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    return {"put-back": PutBack}
