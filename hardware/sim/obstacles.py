"""Things that stand on the lane for a few seconds: upright cylinders, taller than the robot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hardware.sim.track import LanePose, Pose, Track

# Each is drawn from this range.
CLEAR_S, STANDS_S = (2.0, 6.0), (2.5, 4.0)
AHEAD_MM, ASIDE_MM, RADIUS_MM, GREY = (180, 320), (-15, 15), (25, 40), (20, 240)


class Thing(NamedTuple):
    position: complex
    radius_mm: float
    grey: float

    @classmethod
    def ahead_of(cls, along_mm: float, track: Track, rng: np.random.Generator) -> Thing:
        """So near that a robot which goes on will hit it before it is taken away."""
        place = LanePose(along_mm + rng.uniform(*AHEAD_MM), rng.uniform(*ASIDE_MM), 0)
        return cls(track.pose_at(place).position, rng.uniform(*RADIUS_MM), rng.uniform(*GREY))

    def distances_mm(
        self, pose: Pose, eye_mm: float, rays: NDArray[np.complex64]
    ) -> NDArray[np.float32]:
        """From a point this far ahead of the robot's centre, along each of these unit vectors in
        the robot's own frame. Infinite for one that misses.
        """
        centre = (self.position - pose.position) * np.exp(-1j * pose.heading_rad) - eye_mm
        local = np.complex64(centre) * rays.conj()
        inside = self.radius_mm**2 - local.imag**2
        hits = (inside > 0) & (local.real > 0)
        return np.where(hits, local.real - np.sqrt(inside.clip(0)), np.float32(np.inf))
