"""A dark mat, a charger and a room's light, as Cozmo's firmware and the app deal with them."""

import itertools

import numpy as np
import pytest

from hardware.anki.report import Status
from hardware.cozmo.body import STEP_S
from hardware.cozmo.robot import SdkRobot
from hardware.emulators.app import AppEmulator

on_cozmo = pytest.mark.parametrize("rig", ["cozmo", "pycozmo"], indirect=True)


async def lift_and_put_down(rig, robot):
    rig.faults.picked_up = True
    await rig.read(robot, lambda reading: reading.picked_up)
    assert all(reading.picked_up for reading in await rig.take(robot, 15))
    rig.faults.picked_up = False


@pytest.mark.parametrize(
    ("rig", "floor_raw", "cliff_stop"),
    [("pycozmo", 500, True), ("pycozmo", 200, False), ("cozmo", 500, False), ("cozmo", 200, False)],
    indirect=["rig"],
)
async def test_on_a_dark_mat_it_drives_on_after_every_lift(rig, floor_raw, cliff_stop):
    rig.faults.floor_raw = floor_raw
    async with rig.robot(cliff_stop=cliff_stop) as robot:
        for _ in range(2):
            await lift_and_put_down(rig, robot)
            await rig.read(robot, lambda reading: not (reading.picked_up or reading.cliff))
            await rig.drive(robot)
        assert Status.PICKED_UP in rig.firmware.state().status, "the firmware's own view"
        if cliff_stop:
            rig.faults.cliff = True
            await rig.stopped()


@on_cozmo
async def test_where_a_mat_cannot_be_told_from_an_edge_it_stays_put_and_says_so(rig):
    rig.faults.floor_raw = 200
    async with rig.robot() as robot:
        await lift_and_put_down(rig, robot)
        reading = await rig.read(robot, lambda reading: reading.advice)
        robot.drive(50, 50)
        await rig.take(robot, 3)
    assert reading.picked_up and "cliff_stop=false" in reading.advice
    assert rig.drives() == []


@on_cozmo
async def test_a_moment_on_the_charger_does_not_fill_the_battery(rig):
    async def dock_and_leave():
        rig.faults.on_charger = True
        docked = await rig.read(robot, lambda reading: reading.on_charger)
        readings = [docked, *await rig.take(robot, 40)]
        rig.faults.on_charger = False
        return readings + await rig.take(robot, 20)

    rig.faults.battery_v = 3.4
    async with rig.robot() as robot:
        readings = await dock_and_leave()
        assert all(reading.battery_low for reading in readings)
        assert (readings[20].battery_v, readings[-1].battery_v) == (None, pytest.approx(3.4))
        rig.faults.battery_v = 4.0
        assert not (await dock_and_leave())[-1].battery_low


@on_cozmo
async def test_the_exposure_follows_the_light(rig):
    async with rig.robot() as robot:
        for light, extreme in [(0.15, min), (6, max)]:
            rig.faults.light = light
            await rig.read(robot, lambda reading: not 80 <= np.median(reading.frame) <= 160)
            await rig.read(robot, lambda reading: 80 <= np.median(reading.frame) <= 160)
            exposure = rig.firmware.exposure_ms * rig.firmware.gain
            assert extreme(exposure, 32) == 32 != exposure


async def test_through_the_app_frames_come_one_or_two_ticks_apart(app):
    with AppEmulator(app.emulator.world, step_s=STEP_S) as emulator:
        async with SdkRobot(SdkRobot.Settings(address=emulator.address)) as robot:
            times_s = [reading.time_s for reading in await app.take(robot, 20)]
    ticks = [round((b - a) / 0.06) for a, b in itertools.pairwise(times_s)]
    assert np.median(np.diff(times_s)) == pytest.approx(0.06, abs=0.004)
    assert 2 in ticks
