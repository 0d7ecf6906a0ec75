"""Runs of the first release open whole, and their policies act as they did."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

from hardware.sim.random_scenes import random_scene
from harness.job import lines_of
from runtime import load_policy
from runtime.analysis.evaluation import task_settings
from runtime.analysis.report.record import find_runs
from runtime.storage.reader import Run
from runtime.training.tasks import set_up
from tests.support import QUICK, command, edit_settings

pytestmark = pytest.mark.usefixtures("here")
ENVS = {
    "sac-driving": "CozmoDriver-v0",
    "dqn-cartpole": "CartPole-v1",
    "ddpg-pendulum": "Pendulum-v1",
    "sac-odd": "odd_envs:Odd-v0",
}


def drive(run, env_id):
    policy, env, steps = load_policy(run), gymnasium.make(env_id), []
    observation, _ = env.reset(seed=0)
    for _ in range(16):
        steps.append((observation, policy(observation)))
        observation = env.step(steps[-1][1])[0]
    return zip(*steps, strict=True)


@pytest.mark.parametrize("name", ENVS)
def test_it_acts_exports_reports_and_resumes(format_1, name):
    run, recorded = format_1 / name, json.loads((format_1 / "actions.json").read_text())[name]
    observations, actions = drive(run, ENVS[name])
    assert np.array(actions) == pytest.approx(np.array(recorded), abs=1e-3)

    command("export", run, "--minari")
    session = onnxruntime.InferenceSession(run / "export" / "policy.onnx")
    if name != "sac-odd":
        (exported,) = session.run(None, {"observation": np.array(observations)})
        assert exported == pytest.approx(np.array(recorded), abs=1e-3)

    before, stored = lines_of(run), Run(run)
    assert [line.to_json() for line in stored.lines()] == before
    command("report", run)
    command("approve", run)
    steps = before[-1]["total_steps"] + 5
    assert "damaged" not in command("resume", run, "--steps", steps).stdout
    assert lines_of(run)[: len(before)] == before
    assert lines_of(run)[-1]["total_steps"] == steps
    assert Run(run).task == stored.task


def test_a_new_run_from_it_starts_with_the_same_policy(format_1):
    old = format_1 / "sac-odd"
    sources = ["--from", old, "--replay-from", old, "--updates", 0]
    command("--env", ENVS["sac-odd"], *sources, "--steps", 0, "--run-dir", "new", *QUICK)
    (_, theirs), (_, ours) = (drive(run, ENVS["sac-odd"]) for run in (old, Path("new")))
    assert np.array_equal(theirs, ours)


def test_a_test_that_it_cut_short_gives_no_score(format_1):
    driving, cartpole = find_runs([format_1 / "sac-driving", format_1 / "dqn-cartpole"])
    assert (len(driving.tests), driving.score) == (1, None)
    assert cartpole.score == 90


def test_its_random_scene_is_still_the_mat_that_it_learned_on(format_1):
    run = Run(edit_settings(format_1 / "sac-driving", sim={"scene": 1}))
    stored = set_up(task_settings(run, [])).task.robot.world.scene
    assert (stored.surface.pattern, stored.layout.look) == ("mat", None)
    assert stored.surface != random_scene(1).surface

    run = format_1 / "dqn-cartpole"
    edit_settings(run, env="runtime:CozmoDriver-v0", env_options={"scene": 1})
    assert Run(run).settings["env_options"] == {"scene": 1, "mats_only": True}
