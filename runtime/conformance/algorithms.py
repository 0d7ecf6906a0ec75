"""Checks that an algorithm plugin acts within bounds, saves exactly, and learns a toy task."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from runtime.acting.policy import TaskPolicy
from runtime.api import AlgorithmSettings, EpisodeContext
from runtime.episode import Ending, Episode, Frame
from runtime.learning.learner import Learner
from runtime.settings import config, registry, resolve
from runtime.spaces.actions import ActionFormat
from runtime.spaces.codecs import as_batch
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat
from runtime.storage.archive import unpack

CUES = ("left", "right")
SCENES = (*CUES, "won", "lost")


class Toy:
    """A cue says to go left or right. The reward comes a step later, so it takes a TD target."""

    def __init__(self, observations: str, discrete: bool) -> None:
        self._image, self._discrete = observations == "image", discrete
        space = Box(0, 255, (1, 32, 32), np.uint8) if self._image else Box(0, 1, (len(SCENES),))
        self.format = TaskFormat(
            observation=ObservationFormat.of(space),
            action=ActionFormat.of(Discrete(2) if discrete else Box(0, 10, (1,))),
            signals=("env_reward",),
        )

    def see(self, scene: str) -> Frame:
        lit = np.arange(len(SCENES)) == SCENES.index(scene)
        if self._image:
            return {"image": np.kron(lit.reshape(1, 2, 2), np.full((16, 16), 200, np.uint8))}
        return {"vector": lit.astype(np.float32)}

    def wins(self, cue: str, action: Any) -> bool:
        return bool(np.asarray(action).item() > (0.5 if self._discrete else 5)) == (cue == "right")

    def random_episode(self, rng: np.random.Generator) -> Episode:
        cue = CUES[rng.integers(2)]
        actions = rng.integers(2, size=2) if self._discrete else rng.uniform(0, 10, (2, 1))
        won = self.wins(cue, actions[0])
        scenes = [self.see(scene) for scene in (cue, *["won" if won else "lost"] * 2)]
        frames = {key: np.array([scene[key] for scene in scenes]) for key in scenes[0]}
        rewards = {"env_reward": np.array([0.0, 0.0, won])}
        return Episode("warmup", frames, rewards, actions, np.ones(2), Ending.TERMINATED)


class AlgorithmConformance:
    plugin: ClassVar[str]
    """As for --plugin: an installed name, or the path of a file."""
    observations: ClassVar[tuple[str, ...]] = ("vector", "image")
    settings: ClassVar[Mapping[str, Any]] = {}
    updates_to_learn: ClassVar[int] = 400

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "toy" in metafunc.fixturenames:
            discrete = registry.algorithm(self.plugin).cls.action_space is Discrete
            toys = [Toy(kind, discrete) for kind in self.observations]
            metafunc.parametrize("toy", toys, ids=self.observations)

    def test_declares_its_spaces_and_settings(self) -> None:
        algorithm = registry.algorithm(self.plugin).cls
        assert algorithm.action_space in (Box, Discrete)
        assert issubclass(algorithm.Settings, AlgorithmSettings)

    @pytest.mark.parametrize("explore", [False, True], ids=["greedy", "exploring"])
    def test_actions_are_within_the_space(self, toy: Toy, explore: bool) -> None:
        acting = self._acting(toy, self._learner(toy, updates=20), explore)
        with torch.no_grad():
            for scene in SCENES * 50:
                seen = as_batch(toy.see(scene))
                action, acting.carried = acting.state.step(acting.policy.act, seen, acting.carried)
                assert len(action) == 1, "a batch of one observation gives a batch of one action"
                assert action.numpy()[0] in toy.format.spaces.action

    def test_the_greedy_policy_is_the_actor(self, toy: Toy) -> None:
        """Or else an export would not act as the policy did in its tests."""
        acting = self._acting(toy, self._learner(toy, updates=20))
        with torch.no_grad():
            for scene in SCENES:
                seen = as_batch(toy.see(scene))
                alone = acting.state.step(acting.actor, seen, acting.carried)
                action, acting.carried = acting.state.step(acting.policy.act, seen, acting.carried)
                assert torch.equal(action, alone[0]) and torch.equal(acting.carried, alone[1])

    def test_the_same_seed_learns_the_same(self, toy: Toy) -> None:
        assert self._learner(toy, updates=20).state() == self._learner(toy, updates=20).state()

    def test_a_restored_state_goes_on_exactly(self, toy: Toy) -> None:
        """Fails if `state_dict` leaves out anything, such as an optimiser or a counter."""
        original = self._learner(toy, updates=21)
        saved = original.state()
        _learn(original, 40)
        expected = original.state()
        restored = self._learner(toy, updates=0, seed=1)
        restored.load(saved)
        _learn(restored, 40)
        assert unpack(restored.state())["updates"] == 40
        assert restored.state() == expected

    def test_it_learns_a_toy_task(self, toy: Toy) -> None:
        learner = self._learner(toy, self.updates_to_learn)
        actions = {cue: self._acting(toy, learner).act(toy.see(cue)) for cue in CUES}
        assert [cue for cue in CUES if toy.wins(cue, actions[cue])] == list(CUES)

    def _table(self, seed: int = 0) -> dict[str, Any]:
        return {"plugin": self.plugin, "env": "Toy", "seed": seed, "n_step": 1, **self.settings}

    def _learner(self, toy: Toy, updates: int, seed: int = 0) -> Learner:
        learner, rng = Learner(self._table(seed), toy.format), np.random.default_rng(0)
        for _ in range(150):
            learner.add(toy.random_episode(rng))
        _learn(learner, updates)
        return learner

    def _acting(self, toy: Toy, learner: Learner, explore: bool = False) -> TaskPolicy:
        """As in a run: a second instance, which is given the actor's weights and nothing else."""
        plugin, given = registry.algorithm(self.plugin), config.from_table(self._table())
        settings = resolve.algorithm_settings(plugin, toy.format.spaces, given)
        acting = TaskPolicy(
            plugin.cls(toy.format.spaces, settings, "cpu"), toy.format, settings.commands
        )
        acting.load(learner.learn(0).weights)
        acting.begin(EpisodeContext(explore, 0, 0, np.random.default_rng(0)))
        return acting


def _learn(learner: Learner, updates: int) -> None:
    while learner.learn(updates).updates < updates:
        pass
