"""The whole product on the simulator's other two bodies."""

import io
import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from hardware.body import resized
from harness import judge
from harness.job import sets
from runtime import load_policy
from runtime.analysis.film import film
from runtime.storage.carry import robot_of
from runtime.storage.reader import Run
from tests.support import QUICK, command

BRIEF = {"ppo": sets(rollout_steps=16, test_episodes=0)}


@pytest.mark.parametrize("body", ["vector", "donkey"])
@pytest.mark.parametrize("plugin", ["ddpg", "dqn", "ppo", "dreamer"])
def test_every_algorithm_learns_on_it(here, plugin, body):
    brief = BRIEF.get(plugin, sets(warmup_steps=20, updates_per_step=0.1, test_episodes=0))
    command("--plugin", plugin, "--body", body, "--steps", 40, "--run-dir", "run", *brief)
    assert Run("run").lines()[-1].updates
    assert Run("run").task.spaces.vector == (body == "vector")


def test_vectors_policy_sees_the_range_in_python_in_a_report_and_as_onnx(here):
    command("--body", "vector", "--steps", 60, "--run-dir", "run", *QUICK, *sets(obstacles=True))
    env = gymnasium.make("runtime:CozmoDriver-v0", body="vector")
    seen, policy, actions = env.reset(seed=0)[0], load_policy("run"), []
    assert seen in env.observation_space
    for nearness in (0, 2):
        policy.reset()
        actions.append(policy(seen | {"vector": np.float32([nearness])}))
    assert not np.allclose(*actions)
    assert "driver.onnx" in command("export", "run").stdout
    command("report", "run")
    assert Path("run/report/saliency.png").exists()


def test_the_starter_laps_on_vector_with_the_picture_alone(here):
    assert all(judge.laps(load_policy("starter"), 2, body="vector", range_sensor=False))
    given = "--body", "vector", "--from", "starter", "--port", 0, *sets(test_episodes=0)
    said = command(*given, "--steps", 2, "--run-dir", "run")
    assert "nearness goes unseen" in said.stdout + said.stderr
    command("resume", "run", "--steps", 4)
    assert Run("run").task.spaces.vector == 0


@pytest.mark.parametrize(("stored", "carried"), [(0.3, 0.3), (0.9, 0.4)])
def test_only_a_gentler_top_throttle_is_carried_over(here, stored, carried):
    command(
        "--body", "donkey", "--steps", 0, "--run-dir", "run", *QUICK, *sets(top_throttle=stored)
    )
    assert json.loads(Path("run/run.json").read_text())["settings"]["sim"]["top_throttle"] == stored
    assert robot_of(Run("run")).body.drive_arguments(1, 0) == pytest.approx((0, carried))


def test_a_film_keeps_the_dull_colours_of_the_cars_floor(here):
    command("--body", "donkey", "--steps", 20, "--run-dir", "run", *QUICK)
    episode = Run("run").episode(1)
    seen = episode.frames["image"][0].transpose(1, 2, 0)
    shown = Image.open(io.BytesIO(film(episode, None))).convert("RGB")
    assert np.abs(resized(shown, seen.shape) - seen.astype(int)).mean() < 5
