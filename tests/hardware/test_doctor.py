import itertools

import pytest
from PIL import Image

from hardware import doctor
from hardware.robot import Reading
from hardware.sim.robot import SimRobot


@pytest.fixture(autouse=True)
def fewer_frames(monkeypatch):
    monkeypatch.setattr(doctor, "FRAMES", 12)
    monkeypatch.setattr(doctor, "TURNS", 2)


async def examine(robot, path, move=False):
    return {finding.name: finding async for finding in doctor.examine(robot, move, path)}


async def test_a_sound_robot_is_measured_and_moved(rig, tmp_path):
    findings = await examine(rig.robot(), tmp_path / "frame.png", move=True)
    assert " ".join(findings) == "connection camera frame battery footing cliff motion"
    assert all(findings[name].ok for name in findings.keys() - {"camera", "motion"})
    assert "frames a second, jitter" in findings["camera"].text
    assert int(findings["motion"].text.split(" ms ")[0]) > 0
    assert Image.open(tmp_path / "frame.png").size == (320, 240)
    assert set(rig.drives()) == {60, -60} and rig.commands[-1].is_stop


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
    async for finding in doctor.examine(app.robot(), False, tmp_path / "frame.png"):
        app.faults.stalled, last = True, finding
    assert last[:2] == ("camera", False) and "No picture" in last.text
    app.faults.disconnected = True
    (only,) = (await examine(app.robot(), tmp_path / "frame.png")).values()
    assert only[:2] == ("connection", False) and "Enable SDK" in only.text


async def test_the_simulator_shows_its_two_steps_of_delay(tmp_path):
    findings = await examine(SimRobot(SimRobot.Settings()), tmp_path / "frame.png", move=True)
    assert int(findings["motion"].text.split(" ms ")[0]) > 2000 / 15
    assert float(findings["camera"].text.split()[0]) < 17
