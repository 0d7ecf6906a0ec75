"""Sampling in proportion to priority, in time that barely grows with the replay's size."""

import numpy as np
from numpy.typing import NDArray

BLOCK = 256
FLOOR = 1e-3  # every step keeps some chance


class Priorities:
    """A sum tree of two levels: pick a block of slots, then a slot within it."""

    def __init__(self, capacity: int) -> None:
        blocks = -(-capacity // BLOCK)
        self._blocks = np.zeros((blocks, BLOCK), np.float32)
        self._sums = np.zeros(blocks)
        self.values = self._blocks.reshape(-1)

    def set(self, slots: NDArray[np.int64], values: NDArray[np.float32] | float) -> None:
        self.values[slots] = values
        touched = np.unique(slots // BLOCK)
        self._sums[touched] = self._blocks[touched].sum(axis=1, dtype=np.float64)

    def sample(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        totals = self._sums.cumsum()
        blocks = totals.searchsorted(rng.random(count) * totals[-1], side="right")
        within = self._blocks[blocks].cumsum(axis=1, dtype=np.float64)
        places = (within <= rng.random((count, 1)) * within[:, -1:]).sum(axis=1)
        return np.asarray(blocks * BLOCK + places, dtype=np.int64)
