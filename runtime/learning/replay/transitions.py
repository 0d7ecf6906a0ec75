"""Samples n-step transitions from the ring, as a `Batch`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.api import Batch
from runtime.learning.replay.ring import Indices
from runtime.learning.replay.sampler import Sampler


class Transitions(Sampler):
    @cached_property
    def _discounts(self) -> NDArray[np.float32]:
        steps = self._settings.n_step * self._settings.decide_every
        return (self._settings.gamma ** np.arange(steps + 1)).astype(np.float32)

    def samples(
        self, rng: np.random.Generator, reward_scale: float = 1.0, updates: int = 0, most: int = 1
    ) -> list[tuple[Batch, Indices]]:
        """A batch of vectors costs little but the calls that make it, so several share those."""
        ring, settings = self._ring, self._settings
        count = 1 if ring.has_images or settings.priority_exponent else most
        steps, weights = self.picker.pick(count * self._size, rng)
        if settings.decide_every > 1:  # back to where the action was chosen, if that is still held
            since = (steps - ring.first_step(steps)) % settings.decide_every
            steps = np.maximum(steps - since, ring.oldest)
        view = np.tile(self._view, count)
        slots, window = steps % ring.capacity, steps[:, None] + np.arange(len(self._discounts) - 1)
        inside = self._inside(steps, window)
        taken = inside.sum(axis=1)

        rewards = ring.rewards[view[:, None], window % ring.capacity] * inside
        discounts = self._discounts[taken] * ring.continues[(steps + taken - 1) % ring.capacity]
        # Not a matrix product, whose rounding would depend on how many rows there are.
        returns = (rewards * self._discounts[:-1]).sum(axis=1) / reward_scale
        facts = ring.actions(view, steps), returns, discounts, weights, ring.demonstrated[slots]
        action, reward, discount, weight, demonstrated = (
            self._shared_out(torch.from_numpy(each)) for each in facts
        )
        seen = self._observations(steps, np.array([0 * taken, taken]))
        now, later = ({key: self._shared_out(x[i]) for key, x in seen.items()} for i in (0, 1))
        batches = [
            Batch(
                observation={key: each[i] for key, each in now.items()},
                action=action[i],
                reward=reward[i],
                discount=discount[i],
                next_observation={key: each[i] for key, each in later.items()},
                weight=weight[i],
                demonstrated=demonstrated[i],
                episodes=ring.episodes,
                updates=updates + i,
            )
            for i in range(count)
        ]
        return list(zip(batches, slots.reshape(count, -1), strict=True))

    def _shared_out(self, rows: Tensor) -> Sequence[Tensor]:
        """As copies, since a product's rounding may depend on where in memory its rows begin."""
        if self._ring.has_images:
            return [rows]
        return [each.clone() for each in torch.split(rows, self._size)]
