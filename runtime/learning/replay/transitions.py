"""Samples n-step transitions from the ring, as a `Batch`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.api import AlgorithmSettings, Batch
from runtime.learning.replay.priorities import Priorities, Uniform
from runtime.learning.replay.ring import Indices, Ring


class Transitions:
    """Where the ring has a mirrored view, the first half of each batch is of that."""

    def __init__(
        self,
        ring: Ring,
        settings: AlgorithmSettings,
        scale: Callable[[Mapping[str, Tensor]], dict[str, Tensor]] = dict,
        device: str = "cpu",
    ) -> None:
        self._ring, self._size, self._scale, self._device = ring, settings.batch_size, scale, device
        self.picker = Priorities(ring, settings) if settings.priority_exponent else Uniform(ring)
        self._views = np.outer([0, 1], np.arange(self._size) < self._size // 2)
        self._ahead = np.arange(settings.n_step)
        self._discounts = (settings.gamma ** np.arange(settings.n_step + 1)).astype(np.float32)

    def sample(self, rng: np.random.Generator, reward_scale: float = 1.0) -> tuple[Batch, Indices]:
        """A batch, and its slots for the picker."""
        ring, (steps, weights) = self._ring, self.picker.pick(self._size, rng)
        slots, window = steps % ring.capacity, steps[:, None] + self._ahead
        window_slots, first_frame = window % ring.capacity, ring.first_frame[slots]
        inside = (window < ring.steps) & (ring.first_frame[window_slots] == first_frame[:, None])
        taken, frame = inside.sum(axis=1), ring.frame[slots]

        mirrored = self._size // 2 * (ring.views - 1)
        view = self._views[ring.views - 1]
        rewards = (ring.rewards[view[:, None], window_slots] * inside) @ self._discounts[:-1]
        discounts = self._discounts[taken] * ring.continues[(steps + taken - 1) % ring.capacity]
        seen = self._observations(np.array([frame, frame + taken]), first_frame, mirrored)
        batch = Batch(
            observation={key: both[0] for key, both in seen.items()},
            action=self._tensor(ring.actions[view, slots]),
            reward=self._tensor(rewards / reward_scale),
            discount=self._tensor(discounts),
            next_observation={key: both[1] for key, both in seen.items()},
            weight=self._tensor(weights),
            demonstrated=self._tensor(ring.demonstrated[slots]),
            episodes=ring.episodes,
        )
        return batch, slots

    def _observations(self, frames: Indices, first: Indices, mirrored: int) -> dict[str, Tensor]:
        """(2, B, ...): before and after in one pass, as each pass has a fixed cost."""
        seen = {k: torch.from_numpy(v) for k, v in self._ring.observations(frames, first).items()}
        if mirrored:
            seen["image"][:, :mirrored] = seen["image"][:, :mirrored].flip(-1)
        seen = self._scale(seen)
        return seen if self._device == "cpu" else {k: v.to(self._device) for k, v in seen.items()}

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(values)
        return tensor if self._device == "cpu" else tensor.to(self._device)
