"""The links to Cozmo and Vector on a sound connection, judged by what the emulators receive."""

import asyncio
import math
import subprocess
import sys

import numpy as np
import psutil
import pytest
from PIL import Image
from pydantic import ValidationError

from hardware.cozmo.body import COZMO
from hardware.cozmo.robot import LinkSettings
from hardware.robot import RobotError


async def test_a_session_from_posture_to_the_parting_stop(rig):
    robot, children = rig.robot(), psutil.Process().children()
    robot.stop()
    robot.drive(50, 50)
    async with robot:
        first = await rig.read(robot)
        await rig.until(lambda: rig.firmware.lift_height_mm == 92)
        assert math.degrees(rig.firmware.head_angle_rad) == pytest.approx(robot.head_angle_deg)
        assert rig.firmware.stops_on_cliff
        assert first.camera.shape[:2] == rig.emulator.world.lens.size[::-1]
        assert first.camera[120:].mean() > 50, "a torn frame's lower half is black"
        assert np.array_equal(first.frame, COZMO.frame_of(Image.fromarray(first.camera)))
        assert np.abs(first.frame - rig.emulator.world.read().frame.astype(int)).mean() < 8
        assert robot.signals <= first.signals.keys()
        assert first.battery_v == pytest.approx(4.0)
        assert not (first.battery_low or first.picked_up or first.cliff or first.on_charger)

        for not_a_speed in (math.nan, math.inf, -math.inf):
            await rig.drive(robot, 40, 60)
            robot.drive(40, not_a_speed)
            await rig.stopped()
        robot.drive(np.float32(250), -900)
        await rig.until(lambda: not rig.commands[-1].is_stop)
    robot.stop()
    assert rig.commands[-1].is_stop
    sent = {command[:3] for command in rig.commands if not command.is_stop}
    assert sent == {(40, 60, 600), (200, -200, 600)}
    assert psutil.Process().children() == children
    with pytest.raises(RobotError, match="not connected"):
        await rig.read(robot)


async def test_commands_need_no_turn_of_the_loop_and_a_slow_reader_gets_no_backlog(rig):
    async with rig.robot() as robot:
        old = await rig.read(robot)
        robot.drive(70, 70)
        waited = asyncio.run_coroutine_threadsafe(
            rig.until(lambda: 70 in rig.drives()), rig.emulator._loop
        )
        waited.result()  # blocks this loop
        robot.stop()
        await asyncio.sleep(0.4)
        readings = await rig.take(robot, 5)
    assert readings[0].received_s > old.received_s + 0.2
    assert len({reading.time_s for reading in readings}) == 5
    assert len({reading.camera.tobytes() for reading in readings}) == 5


async def test_odometry_goes_on_through_a_put_back_and_a_new_connection(rig):
    def position(reading):
        return complex(reading.signals["x_mm"], reading.signals["y_mm"])

    async def at_rest():
        robot.stop()
        await rig.stopped()
        await rig.take(robot, 10)
        return await rig.read(robot)

    robot = rig.robot()
    async with robot:
        await rig.drive(robot, -50, 150)
        await rig.read(robot, lambda reading: reading.signals["heading_rad"] > 4)
        before, truth = await at_rest(), rig.emulator.world.odometry
        assert position(before) == pytest.approx(truth.position, abs=0.1)
        assert before.signals["heading_rad"] == pytest.approx(truth.heading_rad, abs=0.01)

        rig.firmware.lift_height_mm = 32
        await asyncio.to_thread(rig.emulator.put_back)
        await rig.read(robot, lambda reading: reading.picked_up)
        await rig.until(lambda: rig.firmware.origin == 2 and rig.firmware.lift_height_mm == 92)
        assert rig.emulator.world.failure is None
        await rig.drive(robot)
        after, onward = await at_rest(), rig.emulator.world.odometry
        expected = truth.position + onward.position * np.exp(1j * truth.heading_rad)
        assert position(after) == pytest.approx(expected, abs=0.2)
    async with robot:
        assert position(await rig.read(robot)) == pytest.approx(position(after), abs=0.01)
        await rig.drive(robot)
    assert rig.commands[-1].is_stop


async def test_pick_up_cliff_and_charger_stop_the_robot_and_keep_it_stopped(rig):
    async with rig.robot() as robot:
        for alarm in ("picked_up", "cliff", "on_charger"):
            await rig.drive(robot)
            setattr(rig.faults, alarm, True)
            await rig.read(robot, lambda reading, alarm=alarm: getattr(reading, alarm))
            await rig.stopped()
            robot.drive(33, 33)
            if alarm == "cliff":
                await rig.drive(robot, -20, -20)
            setattr(rig.faults, alarm, False)
            await rig.read(robot, lambda reading, alarm=alarm: not getattr(reading, alarm))
    assert 33 not in rig.drives()


async def test_it_stays_on_the_charger_and_takes_its_posture_once_off_it(rig):
    rig.faults.on_charger = True
    async with rig.robot() as robot:
        robot.drive(50, 50)
        assert all(reading.on_charger for reading in await rig.take(robot, 5))
        rig.faults.on_charger = False
        await rig.until(
            lambda: rig.firmware.head_angle_rad < 0 and rig.firmware.lift_height_mm == 92
        )
    assert rig.drives() == []


@pytest.mark.parametrize("rig", ["cozmo", "pycozmo"], indirect=True)
async def test_cliff_stop_can_be_turned_off_for_a_dark_floor(rig):
    rig.faults.floor_raw = 200
    async with rig.robot(cliff_stop=False) as robot:
        await rig.drive(robot)
        reading = await rig.read(robot)
    assert not rig.firmware.stops_on_cliff
    assert reading.signals["cliff_seen"] and not reading.cliff


async def test_a_blocked_head_is_explained(app, monkeypatch):
    monkeypatch.setattr(app.emulator, "_act", lambda name, action: None)
    robot = app.robot()
    entering = asyncio.create_task(robot.__aenter__())
    await app.until(lambda: robot._telemetry.streaming)
    assert not entering.done() and "cannot lower its head" in robot._awaited()
    entering.cancel()
    await asyncio.wait([entering])
    await app.until(lambda: app.emulator._client is None)


async def test_an_error_in_the_caller_stops_the_robot_even_on_a_slow_link(rig):
    with pytest.raises(ZeroDivisionError):
        async with rig.robot() as robot:
            await rig.drive(robot)
            rig.faults.delay_s = 0.1
            raise ZeroDivisionError
    assert rig.commands[-1].is_stop


@pytest.mark.parametrize(
    "address", ["", "robot", ":80", "a:0", "a:65536", "a:b", "a b:1", "a..b:1"]
)
def test_an_address_must_be_host_and_port(address):
    with pytest.raises(ValidationError, match="HOST:PORT"):
        LinkSettings(address=address)


def test_a_library_is_imported_only_on_entering_and_a_missing_one_is_explained():
    script = """
import asyncio, sys
from hardware.cozmo.robot import SdkRobot
from hardware.cozmo.robot import WifiRobot
from hardware.robot import RobotError
robot = WifiRobot(WifiRobot.Settings(address="127.0.0.1:1"))
print({"cozmo", "cozmoclad", "pycozmo", "torch"} & sys.modules.keys())
sys.modules["pycozmo"] = None
try:
    asyncio.run(robot.__aenter__())
except RobotError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.startswith("set()\n")
    assert output.endswith('pip install ".[pycozmo]"\n')
