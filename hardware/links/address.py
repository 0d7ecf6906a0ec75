"""The setting that says where a robot listens."""

import re

from pydantic import BaseModel, field_validator


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"((?:[\w-]{1,63}\.)*[\w-]{1,63}):(\d{1,5})", address, re.ASCII)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError(f"{address!r} is not HOST:PORT, with a port from 1 to 65535")
    return match[1], int(match[2])


class AddressSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    address: str | None = None

    @field_validator("address")
    @classmethod
    def _is_host_and_port(cls, address: str | None) -> str | None:
        if address is not None:
            split_address(address)
        return address
