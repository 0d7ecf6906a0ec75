from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from runtime.api import AlgorithmSettings
from runtime.episode import Episode
from runtime.learning.learner import Learner
from runtime.learning.replay.ring import Ring
from runtime.learning.replay.sequences import Windows
from runtime.learning.replay.transitions import Transitions
from runtime.spaces.actions import ActionFormat
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat
from tests.support import tiny_episode, tiny_task

GAMMA = 0.5
episodes = st.lists(
    st.tuples(st.integers(1, 30), st.sampled_from(["left_lane", "stop", "time_limit", "estop"])),
    min_size=1,
    max_size=8,
)


def replay_of(stack=2, mirror=False, **given):
    """A ring, and its sampler."""
    settings = AlgorithmSettings(gamma=GAMMA, **given)
    ring = Ring(tiny_task(stack), 100, mirror, settings.commands)
    return ring, (Windows if settings.sequence_steps else Transitions)(ring, settings)


def assert_seen(observation, now, first, stack):
    """One row: the frames up to this one, and the steering of the three steps before it."""
    assert observation["image"][:, 0, 0].tolist() == [
        max(first, now - back) for back in reversed(range(stack))
    ]
    assert (256 * observation["commands"][:, 1]).tolist() == [
        number * (number >= first) for number in range(now - 3, now)
    ]


def fill(ring, shapes, piece_steps=100, then=None):
    """Returns, for each frame's number: its episode's first and last, and whether that failed."""
    facts, count = {}, 0
    for steps, ended_by in shapes:
        whole = tiny_episode(steps, ended_by, count)
        for start in range(0, steps, piece_steps):
            stop = min(start + piece_steps, steps)
            piece = tiny_episode(stop - start, ended_by if stop == steps else None, count + start)
            numbers = count + 1.0 + np.arange(start, stop)
            piece.actions[:, 1] = numbers / 256
            ring.add(replace(piece, start=start), numbers[None])
        for number in range(count + 1, count + steps + 1):
            facts[number] = count + 1, count + steps + 1, whole.failed
        count += steps + 1
        if (
            then and steps % 2
        ):  # so that a sampler meets a ring that has moved on, and one that has not
            then()
    return facts


@given(episodes, st.integers(1, 5), st.integers(1, 3), st.integers(1, 9), st.sampled_from([0, 0.6]))
def test_every_sample_is_what_happened(shapes, n_step, stack, piece_steps, priority):
    """Through wrap-around too: no unwritten slot, and nothing from across an episode's end."""
    ring, replay = replay_of(stack, n_step=n_step, priority_exponent=priority, commands=3)
    facts = fill(ring, shapes, piece_steps, then=lambda: replay.samples(np.random.default_rng(0)))
    batch, _ = replay.samples(np.random.default_rng(0))[0]
    for row in range(64):
        now = int(batch.observation["image"][row, -1, 0, 0])
        first, last, failed = facts[now]
        later = min(now + n_step, last)
        for seen, number in [(batch.observation, now), (batch.next_observation, later)]:
            assert_seen({key: each[row] for key, each in seen.items()}, number, first, stack)
        assert 256 * batch.action[row, 1] == now
        assert batch.reward[row] == sum(GAMMA ** (n - now) * n for n in range(now, later))
        assert batch.discount[row] == (0 if failed and later == last else GAMMA ** (later - now))


@given(episodes, st.integers(1, 12), st.integers(1, 3), st.sampled_from([0, 0.6]))
def test_every_sequence_is_what_happened(shapes, length, stack, priority):
    settings = {"priority_exponent": priority, "commands": 3, "batch_size": 8}
    ring, replay = replay_of(stack, sequence_steps=length, **settings)
    facts = fill(ring, shapes, piece_steps=7)
    batch, slots = replay.samples(np.random.default_rng(0))[0]
    for row in range(8):
        start = int(batch.observation["image"][0, row, -1, 0, 0])
        first, last, failed = facts[start]
        for step in range(length + 1):
            seen = {key: each[step, row] for key, each in batch.observation.items()}
            assert_seen(seen, min(start + step, last), first, stack)
        numbers = [min(start + step, last - 1) for step in range(length)]
        assert batch.reward[:, row].tolist() == numbers == (256 * batch.action[:, row, 1]).tolist()
        assert batch.valid[:, row].tolist() == [start + step < last for step in range(length)]
        goes_on = [not (failed and number == last - 1) for number in numbers]
        assert batch.discount[:, row].tolist() == [GAMMA * each for each in goes_on]
        assert batch.first[row] == (start == first)
        assert ring.rewards[0, slots[row]] in numbers, "the step that a priority goes to"


@given(episodes, st.integers(1, 9))
def test_it_does_not_matter_how_episodes_arrive(shapes, piece_steps):
    streamed, loaded = replay_of(), replay_of()
    fill(streamed[0], shapes, piece_steps)
    fill(loaded[0], shapes)
    (one, _), (other, _) = (r.samples(np.random.default_rng(0))[0] for _, r in (streamed, loaded))
    assert torch.equal(one.observation["image"], other.observation["image"])
    assert torch.equal(one.reward, other.reward)


def test_mirroring_flips_the_picture_the_steering_and_the_reward_together():
    ring, replay = replay_of(mirror=True, n_step=1, commands=1)
    ring.add(tiny_episode(20), np.full((2, 20), [[3.0], [7.0]]))
    batch, _ = replay.samples(np.random.default_rng(0))[0]
    for images in (batch.observation["image"], batch.next_observation["image"]):
        flipped = images[:, 0, 0, 0] == 0
        assert flipped.sum() == 32
        assert batch.action[flipped].unique(dim=0).tolist() == [[1, -0.5]]
        assert batch.action[~flipped].unique(dim=0).tolist() == [[1, 0.5]]
        assert torch.equal(batch.reward, torch.where(flipped, 7.0, 3.0))
    assert torch.equal(batch.next_observation["commands"][:, 0], batch.action)


def test_the_rewards_unit_makes_no_difference():
    def learned(scale):
        learner = Learner({"hidden": [8]}, tiny_task())
        learner.add(replace(tiny_episode(20), signals={"speed_mm_s": scale * np.arange(21.0)}))
        return learner.learn(1).metrics["critic_loss"]

    assert learned(1e-4) == pytest.approx(learned(1e6), rel=1e-4)


def test_priorities_shape_sampling_and_survive_a_restore():
    settings = {"priority_exponent": 1, "importance_exponent": 1, "batch_size": 4000}
    (ring, replay), (refilled, restored) = replay_of(**settings), replay_of(**settings)
    fill(ring, [(4, "stop")])
    fill(refilled, [(4, "stop")])
    replay.picker.learn(np.arange(4), torch.tensor([1.0, -1.0, 1.0, 7.0]))
    restored.picker.load_state_dict(replay.picker.state_dict())
    batch, slots = restored.samples(np.random.default_rng(0))[0]
    assert np.bincount(slots) / 4000 == pytest.approx([0.1, 0.1, 0.1, 0.7], abs=0.03)
    assert batch.weight[slots == 0][0] / batch.weight[slots == 3][0] == pytest.approx(7, rel=0.01)


def test_an_episode_longer_than_replay_leaves_its_newest_steps():
    ring, replay = replay_of(n_step=1)
    fill(ring, [(250, "time_limit")], piece_steps=250)
    batch, _ = replay.samples(np.random.default_rng(0))[0]
    assert len(ring) == 100
    assert batch.reward.min() > 150
    assert torch.equal(batch.reward, batch.observation["image"][:, -1, 0, 0].float())


@given(st.integers(1, 9), st.integers(1, 12), st.integers(1, 7))
def test_batches_that_are_sampled_together_are_those_that_would_come_singly(count, n_step, size):
    task = TaskFormat(
        observation=ObservationFormat.of(spaces.Box(-9, 9, (4,)), raw=True),
        action=ActionFormat.of(spaces.Discrete(2)),
        signals=("env_reward",),
    )
    settings = {"n_step": n_step, "batch_size": size + 1, "commands": 2}
    learner = Learner({"plugin": "dqn", "env": "Any", **settings}, task)
    frames, rewards = {"vector": np.arange(84.0).reshape(21, 4)}, {"env_reward": np.arange(21) / 7}
    learner.add(Episode("train", frames, rewards, np.arange(20) % 2, np.ones(20), "terminated"))
    together, rng = (np.random.default_rng(0) for _ in range(2))
    samples = learner.sampler.samples(together, 3.0, 5, count)
    assert len(samples) == count
    for updates, (batch, slots) in enumerate(samples, 5):
        single, its_slots = learner.sampler.samples(rng, 3.0, updates)[0]
        torch.testing.assert_close(astuple(batch), astuple(single), rtol=0, atol=0)
        assert slots.tolist() == its_slots.tolist()
    assert together.bit_generator.state == rng.bit_generator.state
