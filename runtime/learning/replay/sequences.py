"""Samples runs of consecutive steps from the ring, as `Sequences`."""

import numpy as np

from runtime.api import Sequences
from runtime.learning.replay.ring import Indices
from runtime.learning.replay.sampler import Sampler


class Windows(Sampler):
    def sample(
        self, rng: np.random.Generator, reward_scale: float = 1.0
    ) -> tuple[Sequences, Indices]:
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
            action=self._tensor(ring.actions(view, steps)),
            reward=self._tensor(ring.rewards[view, slots] / reward_scale),
            discount=self._tensor(self._settings.gamma * ring.continues[slots]),
            valid=self._tensor(inside.T.astype(np.float32)),
            demonstrated=self._tensor(ring.demonstrated[slots]),
            first=self._tensor((starts == first_step).astype(np.float32)),
            weight=self._tensor(weights),
            episodes=ring.episodes,
        )
        return sequences, picked % ring.capacity
