"""Offers the robots in `hardware`."""

from runtime.api import Robot, hookimpl


@hookimpl
def cozmo_rl_robots() -> dict[str, type[Robot]]:
    from hardware.sim.robot import SimRobot

    return {"sim": SimRobot}
