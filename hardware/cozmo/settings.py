"""The settings of a link to a real Cozmo."""

import re
from typing import Annotated

from pydantic import BaseModel, field_validator

from hardware.robot import LOWERS_SAFETY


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
