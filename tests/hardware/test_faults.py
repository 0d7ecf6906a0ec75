"""Each fault of the emulators, on the links to Cozmo and Vector."""

import asyncio
import gc
import itertools

import pytest

from hardware.cozmo import wifi_channel
from hardware.robot import RobotError


def never(reading):
    return False


def give_up_sooner(patch):
    patch.setattr("hardware.anki.robot.LOST_TICKS", 3)
    patch.setattr(wifi_channel, "CLOSE_S", 0.1)


async def test_delay_loss_and_reordering_leave_commands_and_frames_in_order(rig):
    async with rig.robot() as robot:
        for fault, value in (("delay_s", 0.05), ("loss", 0.1), ("reordering", 0.1)):
            setattr(rig.faults, fault, value)
            start, readings = len(rig.commands), []
            for speed_mm_s in range(1, 7):
                robot.drive(speed_mm_s, speed_mm_s)
                readings.append(await rig.read(robot))
            async with asyncio.timeout(20):
                while rig.commands[-1].left_mm_s != 6:  # Vector's guard drops a late one
                    robot.drive(6, 6)
                    await rig.read(robot)
            executed = [each.left_mm_s for each in rig.commands[start:] if not each.is_stop]
            assert executed == sorted(executed), fault
            assert all(a.time_s < b.time_s for a, b in itertools.pairwise(readings)), fault
            assert all(reading.camera[200:].std() > 5 for reading in readings), fault
            robot.stop()
            await rig.stopped()
            setattr(rig.faults, fault, 0)


async def test_torn_frames_and_a_stalled_camera_yield_nothing_and_stop_still_works(rig):
    async with rig.robot() as robot:
        for fault in ("torn", "stalled"):
            await rig.drive(robot)
            setattr(rig.faults, fault, True)
            with pytest.raises(TimeoutError):
                for _ in range(20):  # those already on their way
                    await asyncio.wait_for(rig.read(robot), 0.2)
            robot.stop()
            await rig.stopped()
            setattr(rig.faults, fault, False)
            await rig.read(robot)


async def test_a_falling_battery_turns_low_once_in_spite_of_the_sag(rig):
    low_v = 3.6 if rig.emulator.world.body.name == "vector" else 3.5
    rig.faults.battery_v, rig.faults.battery_drain_v_s = low_v + 0.12, 0.05
    async with rig.robot() as robot:
        await rig.drive(robot)
        low = await rig.read(robot, lambda reading: reading.battery_low)
        rig.faults.battery_drain_v_s = 0
        rig.faults.battery_v = low_v + 0.08
        robot.stop()
        rested = await rig.read(robot, lambda reading: reading.battery_v > low_v + 0.05)
        assert low.battery_v < low_v and rested.battery_low
        rig.faults.battery_v = 4.1
        await rig.read(robot, lambda reading: not reading.battery_low)


async def test_a_disconnection_is_noticed_quietly_and_survived(rig, caplog, monkeypatch):
    robot = rig.robot()
    async with robot:
        await rig.drive(robot)
        give_up_sooner(monkeypatch)
        rig.faults.disconnected = True
        with pytest.raises(RobotError, match="Check"):
            await rig.read(robot, never)
        rig.faults.disconnected = False
        robot.drive(33, 33)
    monkeypatch.undo()
    async with robot:
        await rig.stopped()
        await rig.drive(robot, 20, 20)
    gc.collect()
    assert set(rig.drives()) == {100, 20} and rig.commands[-1].is_stop
    assert [record for record in caplog.records if record.name == "asyncio"] == []


async def test_a_silent_outage_is_noticed_and_ends_in_a_stop(rig, monkeypatch):
    async with rig.robot() as robot:
        await rig.drive(robot)
        give_up_sooner(monkeypatch)
        rig.faults.outage = True
        with pytest.raises(RobotError, match="silent"):
            await rig.read(robot, never)
        rig.faults.outage = False
        await rig.stopped()
