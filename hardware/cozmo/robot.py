"""A real Cozmo, by each of the two ways to it."""

from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel

from hardware.anki.channel import Guard
from hardware.anki.robot import LinkedRobot
from hardware.anki.telemetry import Telemetry
from hardware.cozmo import minijpeg
from hardware.cozmo.body import COZMO, HEAD_ANGLE_DEG
from hardware.cozmo.footing import Footing
from hardware.links.address import AddressSettings
from hardware.links.guard import guarding
from hardware.robot import LOWERS_SAFETY

BATTERY_LOW_V = 3.5


class LinkSettings(AddressSettings):
    address: str | None = None
    """HOST:PORT to connect to, instead of the phone on USB or the robot's own address."""
    cliff_stop: Annotated[bool, LOWERS_SAFETY] = True
    """Stop at an edge. Turn it off only on the floor, if a dark mat trips the sensor."""


class Cozmo(LinkedRobot):
    Settings: ClassVar[type[BaseModel]] = LinkSettings
    head_angle_deg = HEAD_ANGLE_DEG

    def __init__(self, settings: LinkSettings) -> None:
        footing = Footing(settings.cliff_stop)
        super().__init__(settings, Telemetry(COZMO, minijpeg.decode, BATTERY_LOW_V, footing))

    def _guarding(self, channel: Any) -> AbstractAsyncContextManager[Guard]:
        return guarding(channel)


class SdkRobot(Cozmo):
    """A real Cozmo, through its app on an Android or iOS phone on USB."""

    channel_module = "hardware.cozmo.sdk_channel"
    install_command = "pip install cozmo"
    silence_remedy = "Check that the app is on screen in SDK mode, and still connected to Cozmo."


class WifiRobot(Cozmo):
    """A real Cozmo, straight over its Wi-Fi, with no phone."""

    channel_module = "hardware.cozmo.wifi_channel"
    install_command = 'pip install ".[pycozmo]"'
    silence_remedy = "Check that it is awake, and that this computer is still on its Wi-Fi."
