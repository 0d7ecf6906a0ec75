"""What the samplers share: picking steps, and turning the ring's rows into tensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from runtime.api import AlgorithmSettings, Batch, Rollout, Sequences
from runtime.learning.replay.priorities import Priorities, Uniform
from runtime.learning.replay.ring import Indices, Ring


class Sampler(ABC):
    """Where the ring has a mirrored view, the first half of each batch is of that."""

    def __init__(
        self,
        ring: Ring,
        settings: AlgorithmSettings,
        scale: Callable[[Mapping[str, Tensor]], dict[str, Tensor]] = dict,
    ) -> None:
        self._ring, self._settings, self._scale = ring, settings, scale
        self._size = settings.batch_size
        self.picker = Priorities(ring, settings) if settings.priority_exponent else Uniform(ring)
        self._views = np.outer([0, 1], np.arange(self._size) < self._size // 2)

    @abstractmethod
    def samples(
        self, rng: np.random.Generator, reward_scale: float = 1.0, updates: int = 0, most: int = 1
    ) -> Sequence[tuple[Batch | Sequences | Rollout | None, Indices]]:
        """For the next update after this many, and up to `most` in all: its batch, if there is
        one, and that batch's slots for the picker.
        """

    @property
    def _view(self) -> Indices:
        return np.asarray(self._views[self._ring.views - 1])

    def _inside(self, steps: Indices, window: Indices) -> NDArray[np.bool_]:
        """Which steps of each row are there, and of the episode of that row's own step."""
        ring = self._ring
        episodes = ring.first_frame[steps % ring.capacity, None]
        same = ring.first_frame[window % ring.capacity] == episodes
        return np.asarray((window < ring.steps) & same)

    def _observations(self, steps: Indices, later: Indices) -> dict[str, Tensor]:
        """(N, B, ...), this many steps `later`; all in one pass, as each pass has a fixed cost."""
        ring, slots = self._ring, steps % self._ring.capacity
        arrays = ring.observations(ring.frame[slots] + later, ring.first_frame[slots])
        seen = {key: torch.from_numpy(values) for key, values in arrays.items()}
        if mirrored := self._size // 2 * (ring.views - 1):
            seen["image"][:, :mirrored] = seen["image"][:, :mirrored].flip(-1)
        seen = self._scale(seen)
        if self._settings.commands:
            view = self._view if mirrored else np.zeros_like(steps)
            seen["commands"] = ring.commands(view, steps + later, ring.first_step(steps))
        return seen
