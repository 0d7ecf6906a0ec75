"""Samples runs of consecutive steps from the ring, as `Sequences`."""

import numpy as np
import torch

from runtime.api import Sequences
from runtime.learning.replay.ring import Indices
from runtime.learning.replay.sampler import Sampler


class Windows(Sampler):
    def samples(
        self, rng: np.random.Generator, reward_scale: float = 1.0, updates: int = 0, most: int = 1
    ) -> list[tuple[Sequences, Indices]]:
        ring, view, (picked, weights) = self._ring, self._view, self.picker.pick(self._size, rng)
        length, first_step = self._settings.sequence_steps, ring.first_step(picked)
        # The picked step may be anywhere in its window, or an episode's start would be rare.
        starts = picked - rng.integers(length, size=self._size)
        starts = np.maximum(starts, np.maximum(first_step, ring.oldest))
        inside = self._inside(starts, starts[:, None] + np.arange(length))
        later = np.minimum(np.arange(length + 1)[:, None], inside.sum(axis=1))
        steps = starts + later[1:] - 1
        slots = steps % ring.capacity
        sequences = Sequences(
            observation=self._observations(starts, later),
            action=torch.from_numpy(ring.actions(view, steps)),
            reward=torch.from_numpy(ring.rewards[view, slots] / reward_scale),
            discount=torch.from_numpy(self._settings.gamma * ring.continues[slots]),
            valid=torch.from_numpy(inside.T.astype(np.float32)),
            demonstrated=torch.from_numpy(ring.demonstrated[slots]),
            first=torch.from_numpy((starts == first_step).astype(np.float32)),
            weight=torch.from_numpy(weights),
            episodes=ring.episodes,
            updates=updates,
        )
        return [(sequences, picked % ring.capacity)]
