"""Checks that an algorithm plugin acts within bounds, saves exactly, and learns a toy task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from runtime.acting.policy import TaskPolicy
from runtime.api import AlgorithmSettings, EpisodeContext, RolloutSettings, Sequences
from runtime.conformance.toy import CUES, SCENES, Toy
from runtime.episode import Episode
from runtime.learning.devices import moved
from runtime.learning.learner import Learner
from runtime.settings import config, registry, resolve
from runtime.spaces.codecs import as_batch
from runtime.storage.archive import unpack

RANDOM_EPISODES = 150


class AlgorithmConformance:
    plugin: ClassVar[str]
    """As for --plugin: an installed name, or the path of a file."""
    observations: ClassVar[tuple[str, ...]] = ("vector", "image")
    settings: ClassVar[Mapping[str, Any]] = {}
    updates_to_learn: ClassVar[int] = 400
    """An update on a rollout counts as 20."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "toy" in metafunc.fixturenames:
            taken = registry.algorithm(self.plugin).cls.action_space
            spaces = [space for space in (Box, Discrete) if issubclass(space, taken)]
            toys = {
                f"{kind}-{space.__name__}": Toy(kind, space is Discrete)
                for kind in self.observations
                for space in spaces
            }
            metafunc.parametrize("toy", toys.values(), ids=toys)

    def test_declares_its_spaces_and_settings(self) -> None:
        algorithm = registry.algorithm(self.plugin).cls
        assert issubclass(Box, algorithm.action_space) or issubclass(
            Discrete, algorithm.action_space
        )
        assert issubclass(algorithm.Settings, AlgorithmSettings)

    @pytest.mark.parametrize("explore", [False, True], ids=["greedy", "exploring"])
    def test_actions_are_within_the_space(self, toy: Toy, explore: bool) -> None:
        acting = self._acting(toy, self._learner(toy, updates=20), explore)
        with torch.no_grad():
            for scene in SCENES * 50:
                seen = as_batch(toy.see(scene))
                action, acting.carried = acting.state.step(acting.choose, seen, acting.carried)
                assert len(action) == 1, "a batch of one observation gives a batch of one action"
                assert action.numpy()[0] in toy.format.spaces.action
                assert acting.carried.shape == (1, acting.state.size), "memory_size is wrong"

    def test_the_greedy_policy_is_the_actor(self, toy: Toy) -> None:
        """Or else an export would not act as the policy did in its tests."""
        acting = self._acting(toy, self._learner(toy, updates=20))
        with torch.no_grad():
            for scene in SCENES:
                seen = as_batch(toy.see(scene))
                alone = acting.state.step(acting.actor, seen, acting.carried)
                action, acting.carried = acting.state.step(acting.choose, seen, acting.carried)
                assert torch.equal(action, alone[0]) and torch.equal(acting.carried, alone[1])

    def test_the_same_seed_learns_the_same(self, toy: Toy) -> None:
        """Whatever is in the padding of `Sequences`."""

        def state(reward_in_padding: float) -> bytes:
            learner = self._learner(toy, updates=20)
            batch, _ = learner.sampler.samples(np.random.default_rng(0))[0]
            if isinstance(batch, Sequences):
                rewards = batch.reward.where(batch.valid > 0, reward_in_padding)
                device = self.settings.get("device", "cpu")
                learner.algorithm.update(moved(replace(batch, reward=rewards), device))
            return learner.state()

        assert state(0) == state(100)

    def test_a_restored_state_goes_on_exactly(self, toy: Toy) -> None:
        """Fails if `state_dict` leaves out anything, such as an optimiser or a counter."""
        episodes: list[Episode] = []
        original = self._learner(toy, updates=21, episodes=episodes)
        saved = original.state()
        self._learn(toy, original, 60, episodes)
        expected = original.state()
        restored = Learner(self._table(seed=1), toy.format)
        for episode in episodes:
            restored.add(episode)
        restored.load(saved)
        _catch_up(restored, unpack(expected)["updates"])
        assert restored.state() == expected

    def test_it_learns_a_toy_task(self, toy: Toy) -> None:
        """An actor with a memory must act on a cue that has gone."""
        remembers = hasattr(self._learner(toy, updates=0).algorithm.actor, "memory_size")
        toy = Toy(toy.observations, toy.discrete, hides=remembers)
        learner = self._learner(toy, self.updates_to_learn)
        played = {cue: _play(toy, cue, self._acting(toy, learner)) for cue in CUES}
        assert [cue for cue in CUES if played[cue].signals["env_reward"][-1]] == list(CUES)

    def _table(self, seed: int = 0) -> dict[str, Any]:
        # Or rollouts that are learned from again would be scaled by later steps too.
        unscaled = {"scale_rewards": False, "scale_vector": False} if self._on_policy else {}
        return {
            "plugin": self.plugin,
            "env": "Toy",
            "seed": seed,
            "n_step": 1,
            **unscaled,
            **self.settings,
        }

    @property
    def _on_policy(self) -> bool:
        return issubclass(registry.algorithm(self.plugin).cls.Settings, RolloutSettings)

    def _settings(self, toy: Toy) -> Any:
        plugin, given = registry.algorithm(self.plugin), config.from_table(self._table())
        return resolve.algorithm_settings(plugin, toy.format.spaces, given)

    def _learner(self, toy: Toy, updates: int, episodes: list[Episode] | None = None) -> Learner:
        """What it is given is appended to `episodes`."""
        learner, rng = Learner(self._table(), toy.format), np.random.default_rng(0)
        episodes = [] if episodes is None else episodes
        for _ in range(0 if self._on_policy else RANDOM_EPISODES):
            episodes.append(toy.play(CUES[rng.integers(2)], toy.at_random(rng)))
            learner.add(episodes[-1])
        self._learn(toy, learner, updates, episodes)
        return learner

    def _learn(self, toy: Toy, learner: Learner, updates: int, episodes: list[Episode]) -> None:
        if not self._on_policy:
            _catch_up(learner, updates)
            return
        length = self._settings(toy).rollout_steps
        for update in range(learner.learn(0).updates, updates // 20):
            with torch.random.fork_rng(devices=[]):  # in a run, acting has its own process
                acting = self._acting(toy, learner, explore=True)
                while learner.ring.steps < (update + 1) * length:
                    episodes.append(_play(toy, CUES[len(episodes) % 2], acting))
                    learner.add(episodes[-1])
            _catch_up(learner, update + 1)

    def _acting(self, toy: Toy, learner: Learner, explore: bool = False) -> TaskPolicy:
        """As in a run: a second instance, which is given the actor's weights and nothing else."""
        settings = self._settings(toy)
        algorithm = registry.algorithm(self.plugin).cls(toy.format.spaces, settings, "cpu")
        acting = TaskPolicy(algorithm, toy.format, settings)
        acting.load(learner.learn(0).weights)
        acting.begin(EpisodeContext(explore, 0, 0, np.random.default_rng(0)))
        return acting


def _play(toy: Toy, cue: str, acting: TaskPolicy) -> Episode:
    acting.carried = acting.state.first()
    return toy.play(cue, lambda seen: (acting.act(seen), acting.extras))


def _catch_up(learner: Learner, updates: int) -> None:
    while learner.learn(updates).updates < updates:
        pass
