"""Offers the robots in `hardware`."""

from runtime.api import hookimpl


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    from hardware.cozmo.robot import SdkRobot, WifiRobot
    from hardware.donkey.robot import DonkeyRobot
    from hardware.sim.robot import SimRobot
    from hardware.vector.robot import VectorRobot

    return {
        "sim": SimRobot,
        "cozmo": SdkRobot,
        "pycozmo": WifiRobot,
        "vector": VectorRobot,
        "donkey": DonkeyRobot,
    }
