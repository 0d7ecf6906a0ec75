"""Samples n-step transitions from the ring, as a `Batch`."""

from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.api import Batch
from runtime.learning.replay.ring import Indices
from runtime.learning.replay.sampler import Sampler


class Transitions(Sampler):
    @cached_property
    def _discounts(self) -> NDArray[np.float32]:
        return (self._settings.gamma ** np.arange(self._settings.n_step + 1)).astype(np.float32)

    def sample(
        self, rng: np.random.Generator, reward_scale: float = 1.0, updates: int = 0
    ) -> tuple[Batch, Indices]:
        ring, view, (steps, weights) = self._ring, self._view, self.picker.pick(self._size, rng)
        slots, window = steps % ring.capacity, steps[:, None] + np.arange(self._settings.n_step)
        inside = self._inside(steps, window)
        taken = inside.sum(axis=1)

        rewards = ring.rewards[view[:, None], window % ring.capacity] * inside
        discounts = self._discounts[taken] * ring.continues[(steps + taken - 1) % ring.capacity]
        seen = self._observations(steps, np.array([0 * taken, taken]))
        batch = Batch(
            observation={key: both[0] for key, both in seen.items()},
            action=torch.from_numpy(ring.actions(view, steps)),
            reward=torch.from_numpy(rewards @ self._discounts[:-1] / reward_scale),
            discount=torch.from_numpy(discounts),
            next_observation={key: both[1] for key, both in seen.items()},
            weight=torch.from_numpy(weights),
            demonstrated=torch.from_numpy(ring.demonstrated[slots]),
            episodes=ring.episodes,
            updates=updates,
        )
        return batch, slots
