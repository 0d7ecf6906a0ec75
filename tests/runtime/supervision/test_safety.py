"""The rules of docs/safety.md that concern the program. For the link, see test_real_robot."""

import contextlib
import signal
import sys

import psutil
import pytest

from harness.job import Job, lines_of, sets, until
from runtime import load_policy
from tests.forking import QuickJob
from tests.support import FIXTURES, LIGHT

posix = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")


class Bench(QuickJob):
    def __init__(self, folder):
        self.folder, self.run = folder, folder / "run"
        plugins = [
            "--robot",
            FIXTURES / "spy_robot.py",
            "--plugin",
            FIXTURES / "faulty_algorithm.py",
        ]
        super().__init__(
            *plugins,
            "--run-dir",
            self.run,
            "--port",
            0,
            *LIGHT,
            *sets(warmup_steps=0, updates_per_step=4),
            cwd=folder,
        )

    def wheels(self):
        diary = self.folder / "diary.txt"
        return diary.read_text().splitlines() if diary.exists() else []

    def inject(self, fault):
        (self.folder / "fault.new").write_text(fault)
        (self.folder / "fault.new").replace(self.folder / "fault")

    def assert_ends_stopped_and_saved(self, exit_code):
        assert self.wait() == exit_code, self.output
        closing = self.wheels().index("exit")
        assert set(self.wheels()[closing - 1 :]) == {"stop", "exit"}
        assert "nan" not in "".join(self.wheels())
        assert lines_of(self.run)[-1]["steps"] >= 3
        assert all(weight.isfinite().all() for weight in load_policy(self.run).weights.values())


class UnforkedBench(Bench):
    """It begins with the signal handlers that a user's process has."""

    _start = Job._start


@pytest.fixture
def driving(tmp_path, request):
    with getattr(request, "param", Bench)(tmp_path) as bench, bench.present():
        bench.drive(3)
        yield bench


def test_the_delay_of_a_slow_policy_counts_from_the_frame_that_it_saw(tmp_path):
    with Bench(tmp_path) as bench, bench.present():
        bench.inject("slow")
        assert bench.drive(3)["timing"]["frame_to_command_ms"]["p50"] >= 140


def test_the_faults_that_a_run_survives(tmp_path):
    def assert_stopped_by(ending):
        assert bench.last_line()["ended_by"] == ending
        wheels, frames = bench.wheels(), bench.status()["timing"]["frames_used"]
        assert wheels[-1] == "stop"
        assert (
            bench.status(lambda s: s["operator"] is None or bench.send("release"))["mode"] == "idle"
        )
        assert (bench.wheels(), bench.status()["timing"]["frames_used"]) == (wheels, frames)

    with Bench(tmp_path) as bench:
        assert bench.status()["phase"] == "waiting"
        assert not any(command.startswith("drive") for command in bench.wheels())
        with bench.present():
            for command in ("stop", "pause", "estop"):
                bench.drive(3)
                bench.send(command, client="an onlooker")
                assert bench.wheels()[-1] == "stop"
                assert_stopped_by(command)
            bench.drive(3)
            bench.inject("late")
            assert_stopped_by("late_policy")
            bench.drive(3)
        assert_stopped_by("operator_lost")

        bench.send("drive", speed=1)
        assert bench.wheels()[-1] == "drive 150.0 150.0"
        until(lambda: bench.wheels()[-1] == "stop")


@posix
@pytest.mark.parametrize("driving", [UnforkedBench], indirect=True)
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_and_saves(driving, name):
    number = getattr(signal, name)
    for process in psutil.Process(driving.process.pid).children():
        process.send_signal(number)  # as a terminal does, to the whole group
    driving.process.send_signal(number)
    driving.assert_ends_stopped_and_saved(128 + number)
    assert "Saved" in driving.output
    assert "Traceback" not in driving.output


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("raise", "the policy's own bug"),
        ("nan", "error: the policy gave an action that is not finite"),
        ("learner raises", 'raise KeyError("the update\'s own bug")'),
        ("diverge", "error: learning diverged"),
    ],
)
def test_a_broken_plugin_stops_the_motors_and_says_why(driving, fault, said):
    driving.inject(fault)
    driving.assert_ends_stopped_and_saved(1)
    assert said in driving.output
    assert ("faulty_algorithm.py" in driving.output) == ("raise" in fault)


def test_a_hanging_policy_cannot_keep_the_motors_on(driving):
    driving.inject("hang")
    assert driving.last_line()["ended_by"] == "late_policy"
    assert driving.wheels()[-1] == "stop"
    driving.assert_ends_stopped_and_saved(1)
    assert "the policy hangs" in driving.output


def test_a_dead_learner_stops_the_motors(driving):
    children = psutil.Process(driving.process.pid).children()
    max(children, key=lambda child: child.memory_info().rss).kill()
    driving.assert_ends_stopped_and_saved(1)
    assert "error: the learner process died" in driving.output


def test_an_exception_in_driving_by_hand_stops_the_motors(driving):
    driving.send("pause")
    driving.send("drive", speed=1)
    with contextlib.suppress(OSError):  # the console may go before it answers
        driving.send("drive", speed=-1)
    driving.assert_ends_stopped_and_saved(1)
    assert "the robot's own bug" in driving.output


@posix
def test_a_signal_ends_a_run_whose_algorithm_hangs_as_it_is_built(tmp_path):
    (tmp_path / "fault").write_text("slow start")
    with UnforkedBench(tmp_path) as bench:
        until((tmp_path / "building").exists)
        bench.process.send_signal(signal.SIGINT)
        assert bench.wait() == 130


def test_an_exception_in_another_task_stops_the_motors(driving):
    (driving.folder / "break").touch()
    driving.assert_ends_stopped_and_saved(1)
    assert "the robot's own bug" in driving.output
