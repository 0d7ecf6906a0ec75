"""Vector's measures. It is driven as Cozmo is, so a policy of Cozmo's fits it."""

import math
from dataclasses import replace

from pydantic import BaseModel

from hardware.body import Body
from hardware.cozmo.body import COZMO

HEAD_ANGLE_DEG = -22.0
NEAREST_MM, FARTHEST_MM = 30.0, 400.0
"""The firmware clamps the range to these."""
RANGE_SIGNALS = ("range_mm", "nearness")

VECTOR = replace(
    COZMO,
    name="vector",
    camera_aspect=16 / 9,
    wide_view=True,
    sensed=("nearness",),
    signal_mirror={name: name for name in RANGE_SIGNALS},
)


class SensingSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    range_sensor: bool = True
    """Vector's policy sees the range beside the picture."""
    obstacles: bool = False
    """Things stand in Vector's way for a few seconds, and it must learn to wait for them."""

    @property
    def vector(self) -> Body:
        sensed = VECTOR.sensed if self.range_sensor else ()
        return replace(VECTOR, sensed=sensed, obstacles=self.obstacles)


def range_signals(range_mm: float) -> dict[str, float]:
    """`nearness` is 0 with nothing in sight, and changes fastest where the robot has to stop."""
    range_mm = min(max(range_mm, NEAREST_MM), FARTHEST_MM)
    return dict(zip(RANGE_SIGNALS, (range_mm, math.log(FARTHEST_MM / range_mm)), strict=True))
