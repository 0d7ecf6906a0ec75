"""Cozmo through the phone app, with Anki's SDK."""

from hardware.links.linked import LinkedRobot


class SdkRobot(LinkedRobot):
    """A real Cozmo, through its app on an Android or iOS phone on USB."""

    channel_module = "hardware.links.sdk_channel"
    install_command = "pip install cozmo"
    silence_remedy = "Check that the app is on screen in SDK mode, and still connected to Cozmo."
