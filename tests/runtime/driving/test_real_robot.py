"""The main command on each link, judged by what the emulated robot received."""

import contextlib
import json
import re
import socket
import threading
import time
import urllib.request

import gymnasium
import pytest

from hardware.emulators.app import AppEmulator
from hardware.emulators.robot import RobotEmulator
from harness.job import lines_of, until
from runtime.storage.reader import Run
from tests.forking import QuickJob
from tests.support import LIGHT, command

EMULATORS = {"cozmo": AppEmulator, "pycozmo": RobotEmulator}


@pytest.fixture(scope="module", params=EMULATORS)
def rig(request, tmp_path_factory):
    run = tmp_path_factory.mktemp(request.param) / "run"
    with EMULATORS[request.param]() as emulator:
        emulator.timeout_s = 2
        link = ["--robot", request.param, "--address", emulator.address]
        with QuickJob(*link, "--run-dir", run, "--port", 0, *LIGHT) as job, job.present():
            job.status()
            assert all(command.is_stop for command in emulator.wheel_commands)
            yield job, emulator, run


def drive(job, emulator):
    steps = job.drive(3)["episode_steps"]
    until(lambda: emulator.wheel_commands and not emulator.wheel_commands[-1].is_stop)
    return steps


def assert_stopped_and_kept(rig, steps):
    job, emulator, run = rig
    line = job.last_line()
    until(lambda: emulator.wheel_commands[-1].is_stop)
    assert len(Run(run).episode(line["episode"])) == line["steps"] >= steps
    assert job.status()["mode"] == "idle"
    return line


def test_an_episode_keeps_its_times_and_the_measured_tread_speeds(rig):
    job, emulator, run = rig

    def demonstrated():  # on a busy machine, a late frame may end it
        job.status(lambda s: not (s["episode_steps"] or s["controls"]["record"]["refusal"]))
        job.send("drive")
        job.send("record")
        job.send("drive", speed=0.4, steering=0.1)
        status = job.status(lambda s: s["episode_steps"] >= 8 or s["mode"] == "idle")
        return status["mode"] != "idle"

    until(demonstrated)
    job.send("pause")
    job.send("drive")
    signals = Run(run).episode(job.last_line()["episode"]).signals
    emulator.put_back()
    assert (signals["left_mm_s"][-1], signals["right_mm_s"][-1]) == pytest.approx((70, 50))
    assert signals["left_mm_s"][1] < 70  # measured, and so behind the command
    assert (signals["frame_s"][:-1] < signals["command_s"][1:]).all()
    assert (signals["command_s"][1:] < signals["frame_s"][1:]).all()


@pytest.mark.parametrize(
    ("fault", "value", "endings"),
    [
        ("stalled", True, ["stale_camera"]),
        ("torn", 1.0, ["stale_camera"]),
        ("picked_up", True, ["picked_up"]),
        ("cliff", True, ["cliff"]),
        ("on_charger", True, ["on_charger"]),
        ("disconnected", True, ["link_lost", "stale_camera"]),
        ("outage", True, ["stale_camera"]),
    ],
)
def test_a_fault_truncates_the_episode_and_then_the_robot_waits(rig, fault, value, endings):
    job, emulator, _ = rig
    steps, healthy = drive(job, emulator), getattr(emulator.faults, fault)
    setattr(emulator.faults, fault, value)
    link_goes = fault in ("disconnected", "outage")
    job.status(lambda s: s["robot"]["hazard"] == "link_lost" if link_goes else s["robot"]["hazard"])
    job.send("start", 409)
    assert job.status()["last_stop"]["ended_by"] == ("link_lost" if link_goes else endings[0])
    setattr(emulator.faults, fault, healthy)
    job.status(lambda s: not s["robot"]["hazard"])
    assert assert_stopped_and_kept(rig, steps)["ended_by"] in endings


@pytest.mark.parametrize(
    ("fault", "value"), [("delay_s", 0.1), ("loss", 0.05), ("reordering", 0.1)]
)
def test_stop_gets_through_a_poor_link(rig, fault, value):
    job, emulator, _ = rig
    steps = drive(job, emulator)
    setattr(emulator.faults, fault, value)
    job.status(lambda s: s["episode_steps"] >= steps + 3 or s["mode"] == "idle")
    emulator.faults.lose_next = 1
    job.send("stop")
    assert_stopped_and_kept(rig, steps)
    setattr(emulator.faults, fault, 0)


def test_lifting_between_episodes_is_no_fault(rig):
    job, emulator, _ = rig
    notice = job.status()["notice"]
    emulator.put_back()
    assert job.status(lambda s: not s["robot"]["hazard"])["notice"] == notice


def test_a_falling_battery_checkpoints_and_the_run_goes_on_after_charging(rig):
    job, emulator, run = rig
    for _ in range(5):  # on a busy machine, a late frame may end the drive first
        emulator.faults.battery_drain_v_s, emulator.faults.battery_v = 0, 4.0
        steps = drive(job, emulator)
        emulator.faults.battery_drain_v_s = 2
        if (ended_by := assert_stopped_and_kept(rig, steps)["ended_by"]) != "stale_camera":
            break
    assert ended_by == "low_battery"
    emulator.faults.battery_drain_v_s, emulator.faults.battery_v = 0, 3.3
    until(lambda: any(line["event"] == "checkpoint" for line in lines_of(run, "log.jsonl")))
    emulator.faults.on_charger, emulator.faults.battery_v = True, 4.1
    job.status(lambda s: s["robot"]["hazard"] == "on_charger")
    emulator.faults.on_charger = False
    drive(job, emulator)
    job.send("quit")
    assert job.wait() == 0
    assert emulator.wheel_commands[-1].is_stop
    assert lines_of(run)[-1]["ended_by"] == "quit"


def test_with_no_robot_nothing_is_written(here, tmp_path):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        link = ["--robot", "cozmo", "--address", f"127.0.0.1:{nobody.getsockname()[1]}"]
        training = command(*link, check=False)
        doctor = command("doctor", *link, check=False)
    assert (training.returncode, doctor.returncode) == (1, 1)
    assert re.fullmatch(r"error: .*SDK.*\n", training.stderr)
    assert doctor.stdout.startswith("FAIL connection")
    assert not list(tmp_path.iterdir())


def test_an_outside_library_gets_the_robot_with_the_safety_layer(capsys):
    def post(command):
        body = json.dumps({"command": command}).encode()
        urllib.request.urlopen(url + "command", body).close()

    def be_present():
        while not gone.wait(0.1):
            with contextlib.suppress(OSError):  # the console has closed
                post("heartbeat")

    def status():
        with urllib.request.urlopen(url + "status") as response:
            return json.load(response)

    def start_until(begun):  # on a busy machine, a Start may be dropped
        while not begun.wait(0.1):
            with contextlib.suppress(OSError):
                post("start")

    def reset():
        starter = threading.Thread(target=start_until, args=[begun := threading.Event()])
        starter.start()
        try:
            return env.reset()[0]
        finally:
            begun.set()
            starter.join()

    with AppEmulator() as emulator:
        env = gymnasium.make(
            "runtime:CozmoDriver-v0", robot="cozmo", address=emulator.address, port=0
        )
        url, gone = re.search(r"Console: (\S+)", capsys.readouterr().out)[1], threading.Event()
        operator = threading.Thread(target=be_present)
        operator.start()
        try:
            assert "has not asked" in until(lambda: status()["controls"]["start"]["refusal"])
            assert not {"undo", "record", "test", "checkpoint"} & status()["controls"].keys()
            assert reset() in env.observation_space
            assert all(command.is_stop for command in emulator.wheel_commands)
            _, reward, terminated, truncated, info = env.step([1, 0])
            assert "lane_offset_mm" in info
            assert (reward > 0, terminated, truncated) == (True, False, False)
            post("stop")
            assert env.step([1, 0])[1:4] == (0, True, False)

            reset()
            env.step([0.5, 0])
            until(lambda: emulator.wheel_commands[-1].left_mm_s == 75)
            until(lambda: emulator.wheel_commands[-1].is_stop)  # the caller has stopped calling
            time.sleep(0.1)
            _, _, terminated, truncated, info = env.step([0.5, 0])
            assert (terminated, truncated, info["ended_by"]) == (False, True, "late_policy")
            assert (status()["kept_episodes"], status()["steps"], status()["stops"]) == (2, 2, 1)
            reset()
            env.step([1, 0])
            post("quit")
            with pytest.raises(SystemExit) as ended:
                env.step([1, 0])
            assert not ended.value.code
        finally:
            gone.set()
            operator.join()
            env.close()
        assert emulator.wheel_commands[-1].is_stop
