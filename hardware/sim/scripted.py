"""A driver that sees the world's hidden state. It stands in for a person, never for a policy."""

import cmath
import math

from hardware.cozmo.body import FORWARD_MM_S, TURN_MM_S
from hardware.sim.scene import Mechanics
from hardware.sim.track import LanePose, Pose, Track

LOOKAHEAD_MM = 110


def steering_for(track: Track, pose: Pose, speed: float, offset_mm: float = 0.0) -> float:
    """Pure pursuit of a point ahead, this far to the left of the centre line."""
    ahead = track.pose_at(LanePose(track.locate(pose).along_mm + LOOKAHEAD_MM, offset_mm, 0))
    distance_mm, bearing_rad = cmath.polar(ahead.position - pose.position)
    curvature = 2 * math.sin(bearing_rad - pose.heading_rad) / distance_mm
    return -curvature * speed * FORWARD_MM_S * Mechanics.spacing_mm / 2 / TURN_MM_S
