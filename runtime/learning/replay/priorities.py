"""Which of the ring's steps a sampler gets: all alike, or by priority."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.api import AlgorithmSettings
from runtime.learning.replay.ring import Indices, Ring

BLOCK = 256
FLOOR = 1e-3  # every step keeps some chance
Weights = NDArray[np.float32]


class Uniform:
    def __init__(self, ring: Ring) -> None:
        self._ring = ring

    def pick(self, count: int, rng: np.random.Generator) -> tuple[Indices, Weights]:
        """Steps, and the weights that make up for how they were picked."""
        return rng.integers(self._ring.oldest, self._ring.steps, count), np.ones(count, np.float32)

    def learn(self, slots: Indices, errors: torch.Tensor | None) -> None:
        """From the TD errors of a batch."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Call it once the ring is filled. Steps that it does not know count as new."""


class Priorities(Uniform):
    """A sum tree of two levels, whose cost barely grows with the ring: a block, then a slot."""

    def __init__(self, ring: Ring, settings: AlgorithmSettings) -> None:
        self._ring, self._settings, self._top = ring, settings, 1.0
        self._blocks = np.zeros((-(-ring.capacity // BLOCK), BLOCK), np.float32)
        self._values, self._sums = self._blocks.reshape(-1), np.zeros(len(self._blocks))
        self._known = range(0)

    def pick(self, count: int, rng: np.random.Generator) -> tuple[Indices, Weights]:
        ring = self._follow_ring()
        totals = self._sums.cumsum()
        blocks = totals.searchsorted(rng.random(count) * totals[-1], side="right")
        within = self._blocks[blocks].cumsum(axis=1, dtype=np.float64)
        slots = blocks * BLOCK + (within <= rng.random((count, 1)) * within[:, -1:]).sum(axis=1)
        weights = self._values[slots] ** -self._settings.importance_exponent
        return ring.oldest + (slots - ring.oldest) % ring.capacity, weights / weights.mean()

    def learn(self, slots: Indices, errors: torch.Tensor | None) -> None:
        if errors is not None:
            values = (errors.detach().abs().cpu() + FLOOR) ** self._settings.priority_exponent
            self._follow_ring()
            self._set(slots, values.numpy())
            self._top = max(self._top, float(values.max()))

    def state_dict(self) -> dict[str, Any]:
        ring = self._follow_ring()
        values = self._values[ring.slots(ring.oldest, ring.steps)]
        return {"from": ring.oldest, "top": self._top, "values": torch.tensor(values)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state:
            self._top, self._known = state["top"], range(0)
            ring, steps = self._follow_ring(), state["from"] + np.arange(len(state["values"]))
            held = (steps >= ring.oldest) & (steps < ring.steps)
            self._set(steps[held] % ring.capacity, state["values"].numpy()[held])

    def _follow_ring(self) -> Ring:
        """Steps that have left it get no chance, and new ones the best so far."""
        ring, known = self._ring, self._known
        if known.stop != ring.steps:
            self._set(ring.slots(known.start, min(known.stop, ring.oldest)), 0.0)
            self._set(ring.slots(max(known.stop, ring.oldest), ring.steps), self._top)
            self._known = range(ring.oldest, ring.steps)
        return ring

    def _set(self, slots: Indices, values: Weights | float) -> None:
        self._values[slots] = values
        touched = np.unique(slots // BLOCK)
        self._sums[touched] = self._blocks[touched].sum(axis=1, dtype=np.float64)
