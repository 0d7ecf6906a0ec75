from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from runtime.api import AlgorithmSettings
from runtime.episode import Episode
from runtime.learning.learner import Learner
from runtime.learning.statistics import Statistics
from runtime.spaces.actions import ActionFormat
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat
from runtime.spaces.scaling import Scaling
from runtime.storage import files
from tests.support import line_of

SPACE = spaces.Dict(
    depth=spaces.Box(0, np.inf, (1, 16, 16)),
    gear=spaces.Discrete(2),
    state=spaces.Box(-np.inf, np.inf, (2,), np.float64),
)
LAYOUT = ObservationFormat.of(SPACE, raw=True)


def frames_of(count, offset=0.0, unit=1.0):
    rng = np.random.default_rng(0)
    gear = np.eye(2)[rng.integers(2, size=count)]
    return {
        "image": (unit * (5 + rng.random((count, 1, 16, 16)))).astype(np.float32),
        "vector": np.hstack([gear, offset + unit * rng.normal(size=(count, 2))]),
    }


def scaled(frames):
    statistics, scaling = Statistics(LAYOUT, AlgorithmSettings(), {}), Scaling(LAYOUT)
    statistics.add(frames)
    scaling.load(statistics.numbers())
    return scaling({key: torch.from_numpy(each) for key, each in frames.items()})


@given(st.integers(-12, 12), st.integers(-8, 8))
def test_units_and_offsets_make_no_difference(unit_power, offset_power):
    unit = 10.0**unit_power
    plain, other = scaled(frames_of(50)), scaled(frames_of(50, unit * 10.0**offset_power, unit))
    torch.testing.assert_close(plain["vector"], other["vector"], atol=1e-4, rtol=0)
    assert (plain["image"].int() - other["image"].int()).abs().max() <= 1
    assert (other["image"].min(), other["image"].max()) == (0, 255)
    assert other["vector"][:, :2].unique().tolist() == [0, 1]
    assert other["vector"][:, 2:].std(0, correction=0).tolist() == pytest.approx([1, 1], abs=1e-4)


@given(st.lists(st.integers(1, 399), max_size=9, unique=True))
def test_it_does_not_matter_how_frames_arrive(cuts):
    frames, whole, pieces = (
        frames_of(400),
        *(Statistics(LAYOUT, AlgorithmSettings(), {}) for _ in range(2)),
    )
    whole.add(frames)
    for piece in np.split(np.arange(400), sorted(cuts)):
        pieces.add({key: each[piece] for key, each in frames.items()})
    np.testing.assert_equal(whole.numbers(), pieces.numbers())


def test_an_undo_takes_back_what_an_episode_taught_of_scale(tmp_path):
    task = TaskFormat(
        observation=LAYOUT, action=ActionFormat.of(spaces.Discrete(2)), signals=("env_reward",)
    )
    rewards = {"env_reward": np.ones(10)}
    first = Episode("train", frames_of(10), rewards, np.zeros(9, int), np.ones(9), "time_limit")
    (path := tmp_path / "first.npz").write_bytes(
        files.pack_episode(first, line_of(ended_by="time_limit"))
    )
    learner = Learner({"plugin": "dqn", "env": "Any", "batch_size": 4}, task)
    learner.add(first)
    before, state = learner.learn(1).weights, learner.state()
    expected = learner.learn(2).weights

    learner.add(replace(first, frames=frames_of(10, unit=1000)))
    assert learner.learn(3).weights["scaling/vector.spread"][-1] > 100
    learner.restore(state)
    learner.refill([path])
    np.testing.assert_equal(learner.learn(0).weights, before)
    np.testing.assert_equal(learner.learn(2).weights, expected)

    heir = Learner({"plugin": "dqn", "env": "Any", "batch_size": 4}, task)
    heir.start_from(state)
    heir.restore(heir.state())
    heir.add(replace(first, frames=frames_of(10, offset=50)))
    assert heir.learn(1).weights["scaling/vector.centre"][-1] == pytest.approx(25, abs=1)


def reward_scale_of(rewards):
    statistics = Statistics(LAYOUT, AlgorithmSettings(), {})
    statistics.add_rewards(np.array([rewards], float))
    return statistics.reward_scale


@pytest.mark.parametrize("prize", [7, -7])
def test_rare_rewards_keep_their_scale_as_they_become_less_rare(prize):
    assert {reward_scale_of([prize] * won + [0] * 1000) for won in (1, 10, 30)} == {7 / 5}


def test_common_rewards_are_scaled_by_their_root_mean_square():
    assert reward_scale_of([1, -7]) == 5
