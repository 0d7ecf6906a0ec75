"""Exploration noise that lasts. A robot smooths away noise that changes at every step."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor


def ornstein_uhlenbeck(
    size: int, theta: float, sigma: float, rng: np.random.Generator
) -> Iterator[Tensor]:
    """x += -theta·x + sigma·N(0, 1), started from its long-run spread."""
    x = rng.standard_normal(size) * sigma / np.sqrt(theta * (2 - theta))
    while True:
        yield torch.from_numpy(x.astype(np.float32))
        x += -theta * x + sigma * rng.standard_normal(size)
