"""The weights that act are a running average of the learned ones, and so do not jitter."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

EVERY_UPDATES = 8
SHARE_OF_RUN = 0.1
"""Early in a run the average is this short, so that it does not hold back fast progress."""


class Average:
    def __init__(self, actor: nn.Module, span_updates: int) -> None:
        self._actor, self._span_updates = actor, span_updates
        self._means = {name: each.detach().clone() for name, each in actor.named_parameters()}

    @property
    def weights(self) -> dict[str, Tensor]:
        """A state dict for the actor."""
        return {**self._actor.state_dict(), **(self._means if self._span_updates else {})}

    @torch.no_grad()
    def follow(self, updates: int) -> None:
        if updates % EVERY_UPDATES == 0:
            span = min(self._span_updates, SHARE_OF_RUN * updates)
            for name, learned in self._actor.named_parameters():
                self._means[name].lerp_(learned, EVERY_UPDATES / max(span, EVERY_UPDATES))

    def load(self, weights: Mapping[str, Tensor]) -> None:
        for name, mean in self._means.items():
            mean.copy_(weights[name])
