import numpy as np
import pytest
from gymnasium.spaces import Box

from harness.job import sets
from plugins.sac.settings import SacSettings
from runtime.api import Spaces
from runtime.learning.learner import Learner
from runtime.settings import config
from runtime.storage.reader import Run
from runtime.training.plan import make_plan
from tests.support import QUICK, ROOT, command, refusal


def test_exploring_holds_each_action_and_replay_gives_whole_holds(tmp_path):
    settings = {"decide_every": 3, "warmup_hold": 2, "n_step": 2, "gamma": 0.5, "batch_size": 256}
    settings |= {"episode_steps": 14, "test_episodes": 1, "scale_vector": False}
    command("--env", "Pendulum-v1", "--steps", 28, "--run-dir", tmp_path, *QUICK, *sets(**settings))
    run = Run(tmp_path)
    warmup, train, test = (run.episode(number) for number in (1, 2, 3))
    changes = [np.flatnonzero(np.diff(each.actions[:14, 0])) + 1 for each in (warmup, train, test)]
    assert [each.tolist() for each in changes] == [[6, 12], [3, 6, 9, 12], [*range(1, 14)]]

    learner = Learner(run.settings, run.task)
    learner.add(warmup)
    learner.add(train)
    batch, slots = learner.sampler.samples(np.random.default_rng(0))[0]
    assert set(slots) == {first + step for first in (0, 14) for step in range(0, 14, 3)}
    row, rewards = slots.tolist().index(17), train.signals["env_reward"][4:10]
    assert batch.reward[row].item() == pytest.approx(rewards @ 0.5 ** np.arange(6), rel=1e-5)
    assert batch.discount[row] == 0.5**6
    assert batch.next_observation["vector"][row].tolist() == train.frames["vector"][9].tolist()


@pytest.mark.parametrize(("step_s", "held"), [(0.002, 4), (0.015, 2), (0.05, 1), (None, 1)])
def test_sac_holds_actions_where_a_bodys_steps_are_brief(step_s, held):
    defaults = SacSettings.defaults_for(Spaces(None, 11, Box(-1, 1, (3,)), step_s=step_s))
    assert SacSettings(**defaults).decide_every == held


def test_a_steps_length_comes_from_the_envs_rate_and_its_repeat():
    plan = make_plan(config.from_table({"env": "Pendulum-v1", "action_repeat": 3}))
    assert plan.task.format.spaces.step_s == pytest.approx(3 / 30)


def test_a_memory_is_not_held(here):
    plugin = ["--plugin", ROOT / "examples" / "recurrent_dqn.py", "--env", "CartPole-v1"]
    assert "decide_every must be 1" in refusal(*plugin, *sets(decide_every=2))
