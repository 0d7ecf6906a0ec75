"""What is particular to Vector: its SDK, its control of the wheels, its range and its secret."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hardware.robot import RobotError
from hardware.sim.obstacles import Thing
from hardware.sim.track import LanePose
from harness.job import Job, sets

WITH_THE_SDK = """
import time, anki_vector
from anki_vector.util import degrees
with anki_vector.Robot() as robot:
    robot.behavior.set_head_angle(degrees(-22))
    robot.camera.init_camera_feed()
    robot.motors.set_wheel_motors(40, 50)
    while not robot.camera._latest_image or robot.pose.position.x < 5:
        time.sleep(0.02)
    print(robot.camera.latest_image.raw_image.size, robot.get_battery_state().battery_volts > 3.5)
    print(robot.proximity.last_sensor_reading.distance.distance_mm)
"""


def never(reading):
    return False


async def test_the_real_sdk_drives_the_emulator_which_drives_on_after_it(vector, tmp_path):
    shutil.copytree(vector.emulator.sdk_config.parent, tmp_path / ".anki_vector")
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path))
    options = {"env": os.environ | home, "text": True, "timeout": 60}
    said = await asyncio.to_thread(
        subprocess.check_output, [sys.executable, "-c", WITH_THE_SDK], **options
    )
    assert said == "(640, 360) True\n400.0\n"
    await vector.until(lambda: vector.emulator._client is None)
    assert vector.firmware.speeds_mm_s == (40, 50) and vector.firmware.head_angle_rad < 0


async def test_a_loss_of_control_is_a_fault_and_nothing_follows_when_it_returns(vector):
    robot = vector.robot()
    async with robot:
        await vector.drive(robot)
        vector.faults.own_behaviour = True
        with pytest.raises(RobotError, match="own behaviour took control"):
            await vector.read(robot, never)
        robot.drive(33, 33)
        vector.faults.own_behaviour = False
    async with robot:
        assert vector.commands[-1].is_stop
    assert vector.drives() == [100]


async def test_commands_that_an_outage_held_up_never_reach_the_wheels(vector):
    async with vector.robot() as robot:
        await vector.drive(robot)
        vector.faults.deaf = True
        for speed_mm_s in range(1, 9):
            robot.drive(speed_mm_s, speed_mm_s)
            await asyncio.sleep(0.02)
        with pytest.raises(RobotError, match="too late"):
            await vector.read(robot, never)
        vector.faults.deaf = False
    await vector.until(lambda: vector.emulator._client is None)
    # Only the one that had left already can arrive, in the same burst as the stop.
    assert vector.drives() in ([100], [100, 1]) and vector.commands[-1].is_stop


async def test_the_range_is_that_of_a_thing_ahead(vector):
    world = vector.emulator.world
    async with vector.robot() as robot:
        clear = await vector.read(robot)
        assert (clear.signals["range_mm"], clear.signals["nearness"]) == (400, 0)
        world.pose = world.track.pose_at(LanePose(0, 0, 0))
        world.thing = Thing(world.pose.position + 165 * world.track.tangents[0], 30, 0)
        near = await vector.read(robot, lambda reading: reading.signals["nearness"])
    assert near.signals["range_mm"] == pytest.approx(100, abs=15)


async def test_a_file_as_owners_save_it_connects(vector, tmp_path):
    own = vector.emulator.sdk_config.read_text()
    other = "; the kitchen's\n[00aaaaaa]\nname = Vector-K1\nip = 127.0.0.1\n"
    (path := tmp_path / "sdk_config.ini").write_text(other + own, "utf-8-sig", newline="\r\n")
    async with vector.robot(address=None, sdk_config=str(path), serial="vector-e5a1") as robot:
        await vector.drive(robot)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("guid = ", "guid = x", "refuses the guid"),
        ("guid = ", "guid = é", "sdk_config.ini"),
        ("guid = ", "guid ", "no `key = value`"),
        ("guid = ", "token = ", "no `guid`"),
        ("\nguid = ", "\nguid = x\nname = a\n  ", "indented line below `name`"),
        ("[00e00000]", "", "under a \\[serial\\]"),
        ("[00e00000]", "[00aaaaaa]\n[00e00000]", "00aaaaaa, 00e00000. Choose"),
        ("vector.cert", "gone.cert", "the `cert` of"),
        ("Vector-E5A1", "Vector-X", "with that name and certificate"),
    ],
)
async def test_a_bad_login_is_named_without_the_guid(vector, tmp_path, capfd, old, new, cause):
    text = vector.emulator.sdk_config.read_text().replace(old, new)
    (path := tmp_path / "sdk_config.ini").write_text(text, "utf-8")
    with pytest.raises(RobotError, match=cause) as refusal:
        await vector.robot(sdk_config=str(path)).__aenter__()
    assert vector.emulator.guid not in f"{refusal.value!r} {capfd.readouterr()}"


def test_a_run_learns_undoes_and_never_holds_the_guid(vector, here):
    vector.emulator.step_s = vector.emulator.world.body.step_s
    given = sets(**vector.emulator.settings, warmup_steps=4, updates_per_step=0.5)
    with Job("--robot", "vector", "--run-dir", "run", "--port", 0, *given) as job, job.present():
        for _ in range(2):
            job.drive(8)
            job.send("stop")
        kept = job.status(lambda status: status["updates"])["kept_episodes"]
        assert job.send("undo")["kept_episodes"] == kept - 1
        shown = [job.request(path)[1] for path in ("/status", "/metrics", "/episodes")]
        job.send("quit")
        assert job.wait() == 0
        files = [path.read_bytes() for path in Path("run").rglob("*") if path.is_file()]
        everything = b"".join([job.output.encode(), *shown, *files])
    assert b"nearness" in everything and vector.emulator.guid.encode() not in everything
    assert vector.drives() and vector.commands[-1].is_stop
