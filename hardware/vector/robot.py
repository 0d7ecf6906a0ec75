"""A real Vector."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, ClassVar

from pydantic import BaseModel

from hardware.anki.channel import Guard
from hardware.anki.report import Report
from hardware.anki.robot import LinkedRobot
from hardware.anki.telemetry import Senses, Telemetry
from hardware.links import jpeg
from hardware.links.address import AddressSettings
from hardware.vector.body import HEAD_ANGLE_DEG, RANGE_SIGNALS, SensingSettings, range_signals

BATTERY_LOW_V = 3.6


class VectorSettings(AddressSettings, SensingSettings):
    address: str | None = None
    """HOST:PORT to connect to, instead of the one in sdk_config."""
    sdk_config: str = "~/.anki_vector/sdk_config.ini"
    """The SDK's file with the robot's address, certificate and guid. Only its path is stored."""
    serial: str | None = None
    """Which robot, if that file has several: its serial number or its name."""


class Ranging(Senses):
    def signals(self, report: Report) -> dict[str, float]:
        return range_signals(report.range_mm)


class VectorRobot(LinkedRobot):
    """A real Anki Vector over Wi-Fi, as set up for its SDK."""

    Settings: ClassVar[type[BaseModel]] = VectorSettings
    signals = LinkedRobot.signals | {*RANGE_SIGNALS}
    head_angle_deg = HEAD_ANGLE_DEG
    channel_module = "hardware.vector.channel"
    install_command = 'pip install ".[vector]"'
    silence_remedy = "Check that it is awake, and on the same Wi-Fi as this computer."

    def __init__(self, settings: VectorSettings) -> None:
        self.body = settings.vector
        super().__init__(settings, Telemetry(self.body, jpeg.decode, BATTERY_LOW_V, Ranging()))

    def _guarding(self, channel: Any) -> AbstractAsyncContextManager[Guard]:
        return nullcontext(channel)
