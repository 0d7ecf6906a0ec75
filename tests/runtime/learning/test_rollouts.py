"""An on-policy learner gets the steps that its present weights chose, and no others."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.job import lines_of, sets
from runtime import load_policy
from runtime.api import RolloutSettings
from runtime.episode import CHOSEN_AFTER
from runtime.learning.replay.ring import Ring
from runtime.learning.replay.rollouts import Rollouts
from runtime.storage.reader import Run
from tests.forking import QuickJob
from tests.support import command, refusal, tiny_episode, tiny_task, train

pytestmark = pytest.mark.usefixtures("here")
LENGTH = 16
PPO = {"plugin": "ppo", "rollout_steps": LENGTH, "epochs": 2, "hidden": [16]}
EPISODE = st.tuples(st.lists(st.integers(0, 2), min_size=1, max_size=9), st.booleans())


@given(st.lists(EPISODE, min_size=1, max_size=12), st.integers(0, 2))
def test_a_rollout_is_the_steps_of_todays_weights_in_order(episodes, updates):
    ring, facts = Ring(tiny_task(), 100, False), []
    for number, (versions, by_a_person) in enumerate(episodes):
        steps = np.arange(len(versions)) + len(facts)
        extras = {} if by_a_person else {CHOSEN_AFTER: np.array(versions), "step": steps}
        ring.add(replace(tiny_episode(len(steps)), extras=extras), steps[None].astype(float))
        facts += [(number, None if by_a_person else version) for version in versions]
    window = range(max(0, min(len(facts), (updates + 1) * LENGTH) - LENGTH), (updates + 1) * LENGTH)
    own = [i for i, (_, version) in enumerate(facts) if version == updates and i in window]
    own = [i for i in own if i >= ring.oldest]

    sampler = Rollouts(ring, RolloutSettings(rollout_steps=LENGTH))
    rollout, _ = sampler.samples(np.random.default_rng(0), 1.0, updates)[0]
    assert (rollout is None) == (len(own) < LENGTH / 4)
    if rollout:
        assert rollout.extras.keys() == {"step"}
        assert rollout.extras["step"].tolist() == rollout.reward.tolist() == own
        goes_on = [i + 1 in own and facts[i + 1][0] == facts[i][0] for i in own]
        assert rollout.goes_on.tolist() == goes_on


def versions_of(run):
    episodes = [Run(run).episode(line["episode"]) for line in lines_of(run)]
    return np.concatenate([each.extras.get(CHOSEN_AFTER, [-1] * len(each)) for each in episodes])


@pytest.mark.parametrize("task", [{"env": "CartPole-v1"}, {"robot": "sim"}])
def test_flat_out_all_but_one_step_of_a_rollout_is_fresh_and_resume_goes_on_exactly(task):
    whole = train(**task, **PPO, steps=100, episode_steps=25)
    lag = np.arange(100) // LENGTH - versions_of(whole.path)
    assert set(lag) == {0, 1} and not lag[np.arange(100) % LENGTH > 0].any()

    part = train(**task, **PPO, episode_steps=25, on_episode=lambda row: row["episode"] == 2)
    command("resume", part, "--steps", 100)
    torch.testing.assert_close(
        load_policy(part).weights, load_policy(whole).weights, rtol=0, atol=0
    )


def test_a_person_and_older_weights_are_marked_in_real_time_and_undo_goes_back(tmp_path):
    options = ["--operator", "manual", "--run-dir", "run", "--port", 0]
    with QuickJob(*options, *sets(**PPO | {"rollout_steps": 8})) as job, job.present():
        job.send("record")
        job.send("drive", speed=0.3, steering=0)
        job.status(lambda status: status["episode_steps"] >= 4)
        job.send("pause")
        job.send("start")
        job.status(lambda status: status["updates"] >= 2 and status["episode_steps"] >= 18)
        job.send("pause")
        versions = versions_of(tmp_path / "run")
        assert job.send("undo")["updates"] <= 1
    taught = (versions == -1).sum()
    assert taught >= 4 and (np.diff(versions) >= 0).all() and versions[-1] >= 1
    assert (versions <= np.arange(len(versions)) // 8).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plugin", "ppo", "--replay-from", "driven"], "only from its own fresh steps"),
        (["--plugin", "ppo", *sets(replay_steps=100)], "and replay holds only 100 steps"),
        (["--plugin", "dreamer", *sets(replay_steps=100, sequence_steps=101)], "holds only 100"),
        (["--plugin", "ppo", *sets(n_step=3)], "ppo has no use for n_step"),
        (["--env", "Pendulum-v1", *sets(encoder="vae")], "encoder=vae needs pictures"),
    ],
)
def test_the_impossible_is_refused_before_anything_moves(driven, options, message):
    assert message in refusal(*options, "--run-dir", "new")
    assert not driven.with_name("new").exists()
