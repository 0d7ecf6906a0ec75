"""Offers the robots in `hardware`."""

from runtime.api import hookimpl


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    from hardware.cozmo.robot import SdkRobot, WifiRobot
    from hardware.sim.robot import SimRobot

    return {"sim": SimRobot, "cozmo": SdkRobot, "pycozmo": WifiRobot}
