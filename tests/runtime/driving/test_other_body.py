"""A robot that is nothing like Cozmo, from one file: examples/ring_car.py."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from harness.job import lines_of, sets
from runtime import load_policy
from runtime.storage.reader import Run
from tests.support import QUICK, ROOT, command, refusal

pytestmark = pytest.mark.usefixtures("here")
CAR = ROOT / "examples" / "ring_car.py"


def car_with(old, new):
    text = CAR.read_text(encoding="utf-8")
    assert old in text
    Path("car.py").write_text(text.replace(old, new), encoding="utf-8")
    return "car.py"


def is_in_colour(path):
    pixels = np.asarray(Image.open(path).convert("RGB"), int)
    return np.ptp(pixels, axis=2).mean() > 20


def test_it_is_solved_without_odometry_and_has_films_and_a_report():
    limits = sets(budget_steps=900, test_episodes=3)
    output = command("--robot", CAR, "--run-dir", "run", "--port", 0, *limits)
    assert "Solved" in output.stdout
    last = lines_of(Path("run"))[-1]
    assert last["commanded_mm"] >= last["goal_mm"] == 20 * 600
    assert (last["steps"], last["duration_s"]) == (600, 30)
    assert load_policy("run")(np.zeros((6, 48, 80), np.uint8)).shape == (2,)
    assert is_in_colour("run/lap.gif")

    smaller = json.loads(
        command("eval", "run", "--episodes", 1, "--json", *sets(radius_mm=1400)).stdout
    )
    assert smaller["lapped"] == 1
    assert not command("report", "run").stderr
    assert {"lap.gif", "paths.png", "saliency.png"} <= {
        p.name for p in Path("run/report").iterdir()
    }


def test_in_real_time_each_frame_is_a_step_and_its_times_are_kept():
    output = command("--robot", CAR, "--realtime", "--steps", 40, "--run-dir", "run", *QUICK)
    assert "steps a second" not in output.stdout
    episode = Run("run").episode(max(lines_of(Path("run")), key=lambda x: x["steps"])["episode"])
    frame_s, command_s = episode.signals["frame_s"], episode.signals["command_s"]
    assert np.median(episode.durations_s) == 0.05
    assert np.diff(frame_s) == pytest.approx(episode.durations_s)
    assert (command_s[1:] > frame_s[:-1]).all()


def test_a_camera_at_another_rate_than_its_body_is_named():
    slow = car_with("due_s + self.body.step_s", "due_s + 2 * self.body.step_s")
    output = command("--robot", slow, "--realtime", "--steps", 31, *QUICK)
    assert "steps a second, and its `body` says 20" in output.stdout


def test_a_body_may_take_every_fifth_frame():
    fifth = car_with("rate_hz=20", "rate_hz=4")
    Path(fifth).write_text(Path(fifth).read_text().replace("self.body.step_s", "0.05"))
    command("--robot", fifth, "--realtime", "--steps", 8, "--run-dir", "run", *QUICK)
    durations_s = [each for n in (1, 2) for each in Run("run").episode(n).durations_s]
    assert np.median(durations_s) == 0.25


def test_a_run_is_not_used_on_a_body_of_another_pace():
    command("--robot", CAR, "--steps", 3, "--run-dir", "run", *QUICK)
    faster = ["--robot", car_with("top_speed_mm_s=600", "top_speed_mm_s=900")]
    for use in (["eval", "run"], ["--from", "run"], ["--replay-from", "run"]):
        assert "top speed: (20.0, 600.0), not (20.0, 900.0)" in refusal(*use, *faster)


def test_a_signal_with_no_mirror_image_is_named_in_the_log():
    Path("east.py").write_text(
        (ROOT / "examples" / "gentle_reward.py").read_text().replace('"speed_mm_s"', '"true_x_mm"')
    )
    command("--robot", CAR, "--reward", "east.py", "--steps", 3, "--run-dir", "run", *QUICK)
    assert "Nothing is mirrored, as true_x_mm" in Path("run/log.jsonl").read_text()


def test_a_frame_of_another_shape_than_its_body_is_named():
    grey = car_with("frame_shape=(HEIGHT, WIDTH, 3)", "frame_shape=(HEIGHT, WIDTH)")
    assert "a frame is uint8 (48, 80, 3); `body` says uint8 (48, 80)" in refusal("--robot", grey)


def test_the_doctor_moves_it_and_hands_free_says_what_it_lacks():
    findings = command("doctor", "--robot", CAR, "--move", check=False).stdout
    assert "ok   motion      It was steered" in findings
    assert "needs odometry" in refusal("--robot", CAR, "--hands-free")


def test_outside_libraries_drive_it_too():
    with gymnasium.make("CozmoDriver-v0", robot=str(CAR), port=0, render_mode="rgb_array") as env:
        assert env.reset(seed=0)[0].shape == env.observation_space.shape == (6, 48, 80)
        rewards, failed = [], False
        while not failed:
            _, reward, failed, _, info = env.step(np.float32([1, 1]))
            rewards.append(reward)
        assert (rewards[0], info["ended_by"]) == (600 / 20, "left_lane")
        assert env.render().shape[2] == 3
