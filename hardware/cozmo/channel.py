"""What each library's side of a link offers to the shared side, and what it is given."""

import re
from typing import Annotated, Protocol

from pydantic import BaseModel, field_validator

from hardware.cozmo.report import Picture, Report
from hardware.links.guard import Guarded
from hardware.robot import LOWERS_SAFETY, Pixels


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}):(\d{1,5})", address, re.ASCII)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError(f"{address!r} is not HOST:PORT, with a port from 1 to 65535")
    return match[1], int(match[2])


class LinkSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    address: str | None = None
    """HOST:PORT to connect to, instead of the phone on USB or the robot's own address."""
    cliff_stop: Annotated[bool, LOWERS_SAFETY] = True
    """Stop at an edge. Turn it off only on the floor, if a dark mat trips the sensor."""

    @field_validator("address")
    @classmethod
    def _is_host_and_port(cls, address: str | None) -> str | None:
        if address is not None:
            split_address(address)
        return address


class Listener(Protocol):
    """Called on the event loop."""

    def on_state(self, state: Report) -> None: ...

    def on_picture(self, picture: Picture) -> None: ...

    def on_lost(self, reason: str) -> None: ...


class Channel(Guarded, Protocol):
    """An open connection with the camera on. Each command leaves before its method returns."""

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None: ...

    def stop(self) -> None: ...

    def meter(self, frame: Pixels) -> None:
        """Each frame, in case the exposure is this side's to set."""

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None: ...
