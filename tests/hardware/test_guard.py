"""The robot stops when the program dies or freezes, long before its own 5 s timeout."""

import asyncio
import json
import math
import sys
import time

import psutil
import pytest

from hardware.links import guard_process
from hardware.robot import RobotError

DRIVER = """
import asyncio, json, sys
from {module} import {name} as Robot
async def main():
    async with Robot(Robot.Settings(**json.loads(sys.argv[1]))) as robot:
        async for _ in robot.readings():
            robot.drive(100, 100)
asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("rig", "fate"),
    [
        ("cozmo", "kill"),
        ("pycozmo", "kill"),
        ("pycozmo", "tree"),
        ("pycozmo", "suspend"),
        ("vector", "tree"),
        ("vector", "suspend"),
    ],
    indirect=["rig"],
)
async def test_a_killed_or_suspended_program(rig, fate):
    rig.emulator.timeout_s = math.inf
    script = DRIVER.format(module=rig.robot_class.__module__, name=rig.robot_class.__name__)
    program = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, json.dumps(rig.emulator.settings)
    )
    handle = psutil.Process(program.pid)
    try:
        await rig.until(lambda: len(rig.drives()) > 3)
        for child in handle.children(recursive=True) if fate == "tree" else []:
            child.kill()  # as an IDE's stop button does
        handle.suspend() if fate == "suspend" else handle.kill()
        await rig.stopped()
        if fate != "suspend":  # the robot is free for the next program
            await rig.until(lambda: rig.emulator._client is None)
        assert rig.commands[-1].is_stop
    finally:
        if fate == "suspend":
            handle.kill()
        await program.wait()


async def test_the_stop_reaches_an_app_that_is_slow_to_read_it(app):
    script = DRIVER.format(module=app.robot_class.__module__, name=app.robot_class.__name__)
    program = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, json.dumps(app.emulator.settings)
    )
    await app.until(lambda: len(app.drives()) > 3)

    def be_busy():
        app.emulator._pass_on(app.firmware.state(), [])
        program.kill()
        time.sleep(0.1)
        for _ in range(3):
            app.emulator._pass_on(app.firmware.state(), [])
            time.sleep(0.25)

    app.emulator._loop.call_soon_threadsafe(be_busy)
    await program.wait()
    await app.stopped()


async def test_the_guard_ends_with_the_link_and_a_link_with_its_guard(wifi):
    def guards():
        port = wifi.emulator.address.rpartition(":")[2]
        commands = ((each, each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))
        return [
            each for each, words in commands if guard_process.__file__ in words and port in words
        ]

    async with wifi.robot():
        assert guards()
    await wifi.until(lambda: not guards())
    async with wifi.robot() as robot:
        await wifi.drive(robot)
        for guard in guards():
            guard.kill()
        with pytest.raises(RobotError):
            await wifi.read(robot, lambda reading: False)
        await wifi.stopped()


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
