"""Takes from the ring the steps that today's weights chose, as a `Rollout`."""

import numpy as np
import torch

from runtime.api import Rollout, RolloutSettings
from runtime.episode import CHOSEN_AFTER
from runtime.learning.replay.ring import Indices
from runtime.learning.replay.sampler import Sampler

LEAST_SHARE = 0.25
"""Of a full rollout. Many passes over fewer steps would only fit their noise."""


class Rollouts(Sampler):
    """Which steps an update gets follows from the episode files alone, so a resume repeats it."""

    _settings: RolloutSettings

    def samples(
        self, rng: np.random.Generator, reward_scale: float = 1.0, updates: int = 0, most: int = 1
    ) -> list[tuple[Rollout | None, Indices]]:
        ring, length = self._ring, self._settings.rollout_steps
        stop = min(ring.steps, (updates + 1) * length)
        steps = np.arange(max(ring.oldest, stop - length), stop)
        extras = dict(ring.extras)
        if CHOSEN_AFTER not in extras:
            return [(None, steps[:0])]
        steps = steps[extras.pop(CHOSEN_AFTER)[steps % ring.capacity] == updates]
        slots = steps % ring.capacity
        if len(steps) < LEAST_SHARE * length:
            return [(None, slots)]
        seen = self._observations(steps, np.arange(2)[:, None])
        # A new episode's first frame is no step's last, so the frames' numbers jump there too.
        goes_on = np.append(np.diff(ring.frame[slots]) == 1, False)
        rollout = Rollout(
            observation={key: both[0] for key, both in seen.items()},
            action=torch.from_numpy(ring.actions(np.zeros_like(steps), steps)),
            reward=torch.from_numpy(ring.rewards[0, slots] / reward_scale),
            discount=torch.from_numpy(self._settings.gamma * ring.continues[slots]),
            next_observation={key: both[1] for key, both in seen.items()},
            goes_on=torch.from_numpy(goes_on.astype(np.float32)),
            extras={name: torch.from_numpy(values[slots]) for name, values in extras.items()},
            episodes=ring.episodes,
            updates=updates,
        )
        return [(rollout, slots)]
