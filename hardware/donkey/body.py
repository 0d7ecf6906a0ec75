"""The Donkey Car's measures."""

from functools import partial
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from hardware.body import Body, Throttle
from hardware.donkey.tub import read_tub
from hardware.robot import LOWERS_SAFETY

RATE_HZ = 20
STEP_S = 1 / RATE_HZ
PICTURE_SIZE = 160, 120
TOP_SPEED_MM_S = 1000.0
"""A guess, at the default top throttle. The car cannot measure its speed."""
DEAD_BAND, TOP_THROTTLE = 0.23, 0.4


class ThrottleSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    dead_band: float = Field(default=DEAD_BAND, ge=0, lt=1)
    """The Donkey Car stands still up to this throttle. `doctor --move` finds it."""
    top_throttle: Annotated[float, LOWERS_SAFETY] = Field(default=TOP_THROTTLE, gt=0, le=1)
    """Its throttle at a speed of 1."""

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if self.top_throttle <= self.dead_band:
            raise ValueError(
                f"top_throttle, {self.top_throttle:g}, must be above dead_band, {self.dead_band:g}"
            )
        return self

    @property
    def donkey(self) -> Body:
        throttle = Throttle(self.dead_band, self.top_throttle)
        return Body(
            name="donkey",
            rate_hz=RATE_HZ,
            frame_shape=(23, 37, 3),
            top_speed_mm_s=TOP_SPEED_MM_S,
            drive_arguments=lambda speed, steering: (steering, throttle.at(speed)),
            camera_aspect=160 / 72,
            sky_share=0.4,
            throttle=throttle,
            recordings=partial(read_tub, throttle=throttle),
        )
