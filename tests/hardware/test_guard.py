"""The robot stops when the program dies or freezes, long before its own 5 s timeout."""

import asyncio
import math
import sys
import time

import psutil
import pytest

from hardware.robot import RobotError

DRIVER = """
import asyncio, sys
from {module} import {name} as Robot
async def main():
    async with Robot(Robot.Settings(address=sys.argv[1])) as robot:
        async for _ in robot.readings():
            robot.drive(100, 100)
asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("rig", "fate"),
    [("cozmo", "kill"), ("pycozmo", "kill"), ("pycozmo", "suspend")],
    indirect=["rig"],
)
async def test_a_killed_or_suspended_program(rig, fate):
    rig.emulator.timeout_s = math.inf
    script = DRIVER.format(module=rig.robot_class.__module__, name=rig.robot_class.__name__)
    program = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, rig.emulator.address
    )
    handle = psutil.Process(program.pid)
    try:
        await rig.until(lambda: len(rig.drives()) > 3)
        getattr(handle, fate)()
        await rig.stopped()
        if fate == "kill":  # the robot is free for the next program
            await rig.until(lambda: rig.emulator._client is None)
        assert rig.commands[-1].is_stop
    finally:
        if fate != "kill":
            handle.kill()
        await program.wait()


async def test_a_blocked_event_loop_loses_the_link_and_cannot_drive_on(rig):
    def block_until_stopped():
        deadline_s = time.monotonic() + 20
        while not rig.commands[-1].is_stop and time.monotonic() < deadline_s:
            time.sleep(0.01)
        return rig.commands[-1].is_stop

    rig.emulator.timeout_s = math.inf
    async with rig.robot() as robot:
        await rig.drive(robot)
        assert block_until_stopped()
        for _ in range(20):
            robot.drive(33, 33)
        with pytest.raises(RobotError):
            await rig.read(robot, lambda reading: False)
    await rig.until(lambda: rig.emulator._client is None)
    assert 33 not in rig.drives()
