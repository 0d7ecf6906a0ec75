"""Cozmo over its own Wi-Fi, with PyCozmo."""

from hardware.links.linked import LinkedRobot


class WifiRobot(LinkedRobot):
    """A real Cozmo, straight over its Wi-Fi, with no phone."""

    channel_module = "hardware.links.wifi_channel"
    install_command = 'pip install ".[pycozmo]"'
    silence_remedy = "Check that it is awake, and that this computer is still on its Wi-Fi."
