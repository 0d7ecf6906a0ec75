"""Holds a robot's inherited weights near where they began, until they have been seen to fail.

A policy that laps fills replay with a little driving and no mistakes. Left to fit that alone, or
to fit another reward, its critic forgets where the lane ends, and the robot soon drives worse.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from runtime.api import Algorithm

PULL = 0.05
"""The share of the way back that the weights go after each update, at first."""
HALF_LIFE_UPDATES, HALF_LIFE_FAILURES = 3000, 3


class Anchor:
    def __init__(self, algorithm: Algorithm) -> None:
        network = algorithm if isinstance(algorithm, nn.Module) else algorithm.actor
        self._parameters = dict(network.named_parameters())
        self.weights: dict[str, Tensor] = {}
        """Empty in a run from scratch."""

    def set_here(self) -> None:
        self.load(self._parameters)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = {
            name: each.detach().to(self._parameters[name], copy=True)
            for name, each in weights.items()
        }

    @torch.no_grad()
    def pull(self, updates: int, failures: int) -> None:
        share = PULL * 0.5 ** (updates / HALF_LIFE_UPDATES + failures / HALF_LIFE_FAILURES)
        for name, start in self.weights.items():
            self._parameters[name].lerp_(start, share)
