import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import SAC

from runtime.errors import UserError

ID = "runtime:CozmoDriver-v0"


def test_it_passes_gymnasiums_checker_and_renders():
    env = gymnasium.make(ID, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert env.render().shape[2] == 3


def test_the_older_frame_is_first_and_the_failing_step_earns_nothing():
    env = gymnasium.make(ID)
    observation, _ = env.reset(seed=0)
    rewards, terminated = [], False
    while not terminated:
        newest = observation[1]
        observation, reward, terminated, truncated, info = env.step([0.6, 0])
        assert np.array_equal(observation[0], newest)
        rewards.append(reward)
    assert rewards == pytest.approx([6] * (len(rewards) - 1) + [0])
    assert (truncated, info["ended_by"]) == (False, "left_lane")
    assert 0 < info["progress_mm"] < 1.1 * sum(rewards)


def test_the_time_limit_truncates_at_450_steps():
    env = gymnasium.make(ID)
    env.reset(seed=0)
    endings = [env.step([0, 0])[2:4] for _ in range(450)]
    assert endings == [(False, False)] * 449 + [(False, True)]


def test_stable_baselines3_trains_on_it_unchanged():
    model = SAC("CnnPolicy", gymnasium.make(ID), buffer_size=100, learning_starts=58, batch_size=4)
    before = model.actor.mu.weight.clone()
    model.learn(60)
    assert not model.actor.mu.weight.equal(before)


def test_it_needs_no_torch():
    code = (
        f"import gymnasium, sys; gymnasium.make({ID!r}).reset(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bad_arguments_and_actions_are_refused():
    with pytest.raises(UserError, match="Did you mean 'track'"):
        gymnasium.make(ID, trak="oval")
    env = gymnasium.make(ID, track="oval")
    env.reset()
    with pytest.raises(ValueError, match="two finite numbers"):
        env.step([np.nan, 0])
