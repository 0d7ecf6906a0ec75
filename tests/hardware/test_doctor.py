import asyncio
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest
from PIL import Image

from hardware import doctor
from hardware.cozmo.body import STEP_S
from hardware.robot import Reading
from hardware.sim.robot import SimRobot
from hardware.sim.scene import Mechanics
from hardware.sim.treads import Treads
from harness.job import sets
from runtime.settings import config
from runtime.training.tasks import set_up
from tests.support import command


@pytest.fixture(autouse=True)
def fewer_frames(monkeypatch):
    monkeypatch.setattr(doctor, "FRAMES", 12)


async def examine(robot, path, move=False):
    found = doctor.examine(robot, move, path, None)
    return {getattr(each, "name", "calibration"): each async for each in found}


async def test_a_robot_with_known_faults_is_measured(rig, tmp_path):
    known = Mechanics(delay_steps=5, spacing_mm=100, dead_band_mm_s=20, speed_share=0.8)
    world = rig.emulator.world
    world.scene, world.treads = replace(world.scene, mechanics=known), Treads(known, world.rng)
    rig.emulator.step_s, robot = STEP_S / 2, rig.robot()
    robot.body = replace(
        world.body, rate_hz=2 / STEP_S
    )  # at twice the speed, it turns twice as fast
    findings = await examine(robot, tmp_path / "frame.png", move=True)
    assert findings.pop("range").ok if world.body.sensed else "range" not in findings
    assert " ".join(findings) == "connection camera frame battery footing cliff motion calibration"
    assert all(findings[name].ok for name in ("connection", "frame", "battery", "footing", "cliff"))
    assert "frames a second, jitter" in findings["camera"].text
    assert Image.open(tmp_path / "frame.png").size == world.lens.size
    found = SimpleNamespace(**findings["calibration"])
    assert found.delay_steps in (4, 5, 6)
    assert found.speed_share == pytest.approx(0.8, abs=0.03)
    assert 2 * found.spacing_mm == pytest.approx(100, rel=0.25)
    assert found.dead_band_mm_s == pytest.approx(20, abs=2)
    assert all(c.left_mm_s == -c.right_mm_s for c in rig.commands) and rig.commands[-1].is_stop


async def test_a_robot_that_is_lifted_while_it_turns_is_stopped(wifi, tmp_path):
    examining = asyncio.create_task(examine(wifi.robot(), tmp_path / "frame.png", move=True))
    await wifi.until(wifi.drives)
    wifi.faults.picked_up = True
    findings = await examining
    assert not findings["motion"].ok and "calibration" not in findings
    await wifi.stopped()


async def test_a_dark_floor_and_a_low_battery_get_remedies(app, tmp_path):
    app.faults.floor_raw, app.faults.battery_v = 300, 3.4
    findings = await examine(app.robot(cliff_stop=False), tmp_path / "no" / "frame.png")
    assert not any(findings[name].ok for name in ("cliff", "battery", "frame"))
    assert "floor trips" in findings["cliff"].text and "lighter mat" in findings["cliff"].text
    assert "charge" in findings["battery"].text
    assert "motion" not in findings and app.drives() == []


def test_frames_at_the_apps_ticks_count_as_steady():
    def verdict(*gaps_s):
        times_s = itertools.accumulate(gaps_s)
        return doctor._camera([Reading(None, 0, received_s=each) for each in times_s], 15).ok

    assert verdict(*[0.06, 0.06, 0.12] * 3, 0.06)
    assert not verdict(*[0.03] * 8, 0.3)


async def test_a_floor_close_to_tripping_is_told_by_its_raw_value(wifi, tmp_path):
    wifi.faults.floor_raw = 420
    cliff = (await examine(wifi.robot(), tmp_path / "frame.png"))["cliff"]
    assert not cliff.ok and "may trip the cliff sensor (it reads 420" in cliff.text


async def test_a_robot_on_its_charger_is_not_moved(app, tmp_path):
    app.faults.on_charger = True
    findings = await examine(app.robot(), tmp_path / "frame.png", move=True)
    assert not (findings["footing"].ok or findings["motion"].ok) and app.drives() == []


async def test_a_failure_ends_the_examination_with_its_remedy(app, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "FRAME_TIMEOUT_S", 0.2)
    async for finding in doctor.examine(app.robot(), False, tmp_path / "frame.png", None):
        app.faults.stalled, last = True, finding
    assert last[:2] == ("camera", False) and "No picture" in last.text
    app.faults.disconnected = True
    (only,) = (await examine(app.robot(), tmp_path / "frame.png")).values()
    assert only[:2] == ("connection", False) and "Enable SDK" in only.text


async def losing_frames(robot, readings=SimRobot.readings):
    async for reading in readings(robot):
        if round(reading.time_s / STEP_S) % 7:
            yield reading


def test_the_config_that_it_writes_makes_the_simulator_that_robot(here, tmp_path, monkeypatch):
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda delay_s: sleep(min(delay_s, 0.002)))
    monkeypatch.setattr(SimRobot, "readings", losing_frames)
    (tmp_path / "robot.toml").write_text("# mine")
    given = sets(delay_steps=4, speed_share=0.9, spacing_mm=48, dead_band_mm_s=12)
    said = command("doctor", "--move", *given).stdout
    assert "It can read this floor" in said and "--config robot-2.toml" in said
    assert (tmp_path / "robot.toml").read_text() == "# mine"
    found = set_up(config.from_file(tmp_path / "robot-2.toml")).task.robot.world.scene.mechanics
    assert (found.delay_steps, found.speed_share) == (4, 0.9)
    assert (found.spacing_mm, found.dead_band_mm_s) == pytest.approx((48, 12), abs=1)
