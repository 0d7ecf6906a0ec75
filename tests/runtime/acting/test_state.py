"""A policy's last commands and its memory, in each place where it acts."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch

from harness.job import lines_of, sets
from runtime import load_policy
from runtime.learning.learner import Learner
from runtime.storage.reader import Run
from tests.support import QUICK, ROOT, command

pytestmark = pytest.mark.usefixtures("here")


def test_a_recurrent_plugin_remembers_through_resume_load_policy_and_onnx(tmp_path):
    plugin = ["--plugin", ROOT / "examples" / "recurrent_dqn.py", "--port", 0]
    small = sets(sequence_steps=4, memory=16, commands=1, gamma=0.5)
    command(*plugin, "--env", "awkward_envs:Earlier-v0", "--steps", 300, "--run-dir", "run", *small)
    command("resume", "run", "--steps", 700)
    assert lines_of(tmp_path / "run")[-1]["result"]["mean"] >= 9.5  # with no memory, 5.5

    command("export", "run")
    session, policy = onnxruntime.InferenceSession("run/export/policy.onnx"), load_policy("run")
    env = gymnasium.make("Earlier-v0")
    for seed in range(3):
        (observation, _), state = env.reset(seed=seed), np.zeros((1, 2 + 16), np.float32)
        policy.reset()
        for _ in range(10):
            action, state = session.run(None, {"observation": observation[None], "state": state})
            assert action[0] == policy(observation) == env.unwrapped.earlier
            observation = env.step(action[0])[0]


@pytest.mark.parametrize(
    "task", [["--plugin", "dqn"], ["--plugin", "sac", "--env", "awkward_envs:Levers-v0"]]
)
def test_the_commands_that_a_policy_acts_on_are_those_that_replay_gives(tmp_path, task):
    settings = sets(commands=2, updates_per_step=0, mirror=False, test_episodes=1, episode_steps=9)
    command(*task, "--steps", 0, "--run-dir", "run", *QUICK, *settings)
    run, policy = Run(tmp_path / "run"), load_policy("run")
    episode, learner = run.episode(1), Learner(run.settings, run.task)
    learner.ring.add(episode, np.zeros((1, len(episode))))
    for step in range(len(episode)):
        at, zero = np.array([step]), np.zeros(1, int)
        replayed = learner.ring.commands(zero, at, zero)
        torch.testing.assert_close(policy.acting.carried, replayed.flatten(1))
        policy.acting.act(episode.observation(step, run.task.observation.stack))
    assert replayed.any()
