"""SAC's twin critics, of two kinds. Each says how far it is from the soft Bellman target."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from plugins.common.heads import Critics
from runtime.api import Batch

TWINS = 2


class Next(NamedTuple):
    """What follows each transition of a batch."""

    features: Tensor
    action: Tensor
    bonus: Tensor
    """For the action's entropy."""


class Twins(Protocol):
    def values(self, features: Tensor, action: Tensor) -> Tensor:
        """(TWINS, B)."""

    def agreed(self, values: Tensor) -> Tensor:
        """The one value, (B,), that the actor goes by."""

    def loss(
        self, targets: Self, features: Tensor, batch: Batch, then: Next
    ) -> tuple[Tensor, Tensor]: ...

    def constrain(self) -> None:
        """After each step of the optimiser."""

    def parameters(self) -> Iterator[nn.Parameter]: ...


class ScalarCritics(Critics):
    """Values, learned by squared error, as in the paper."""

    def agreed(self, values: Tensor) -> Tensor:
        return values.amin(0)

    def loss(
        self, targets: Self, features: Tensor, batch: Batch, then: Next
    ) -> tuple[Tensor, Tensor]:
        """And each transition's error."""
        with torch.no_grad():
            next_q = self.agreed(targets.values(then.features, then.action))
            target = batch.reward + batch.discount * (next_q + then.bonus)
        errors = self.values(features, batch.action) - target
        return (batch.weight * errors.square()).mean(), errors.detach()[0]

    def constrain(self) -> None:
        """Any weights will do."""


class CategoricalCritics(nn.Module):
    """Distributions over evenly spaced values, learned by cross-entropy (Bellemare et al., 2017),
    from batch-normalised layers whose weights keep their length (XQC: Palenicek et al., 2025).
    """

    support: Tensor

    def __init__(self, inputs: int, hidden: tuple[int, ...], bins: int, most: float) -> None:
        super().__init__()
        self.trunks = nn.ModuleList(_trunk(inputs, hidden) for _ in range(TWINS))
        self.heads = nn.ModuleList(nn.Linear(hidden[-1], bins) for _ in range(TWINS))
        self.register_buffer("support", torch.linspace(-most, most, bins), persistent=False)
        self._most, self._spacing = most, 2 * most / (bins - 1)
        self._layers = [each for each in self.trunks.modules() if isinstance(each, nn.Linear)]
        self.constrain()

    def values(self, features: Tensor, action: Tensor) -> Tensor:
        self.eval()  # normalised as in learning, whatever these actions are
        values = self._logits(torch.cat([features, action], dim=1)).softmax(2) @ self.support
        self.train()
        return values

    def agreed(self, values: Tensor) -> Tensor:
        """Not the lesser, which can keep a body standing still for fear of the unknown."""
        return values.mean(0)

    def loss(
        self, targets: Self, features: Tensor, batch: Batch, then: Next
    ) -> tuple[Tensor, Tensor]:
        """And each transition's cross-entropy."""
        # Together, so that stored actions and the policy's own are normalised alike.
        pairs = [features, batch.action], [then.features, then.action]
        both, count = torch.cat([torch.cat(pair, dim=1) for pair in pairs]), len(features)
        with torch.no_grad():
            chances = targets._logits(both, slice(count, None)).softmax(2).mean(0)
            later = self.support + then.bonus[:, None]
            returns = batch.reward[:, None] + batch.discount[:, None] * later
            target = self._projected(returns, chances)
        losses = -(target * self._logits(both, slice(count)).log_softmax(2)).sum(2)
        return (batch.weight * losses).mean(), losses.detach()[0]

    @torch.no_grad()
    def constrain(self) -> None:
        """Normalised layers ignore their weights' length, but longer ones learn more slowly."""
        for layer in self._layers:
            layer.weight.div_(layer.weight.norm(dim=1, keepdim=True))

    def _logits(self, inputs: Tensor, rows: slice = slice(None)) -> Tensor:
        twins = zip(self.trunks, self.heads, strict=True)
        return torch.stack([head(trunk(inputs)[rows]) for trunk, head in twins])

    def _projected(self, returns: Tensor, chances: Tensor) -> Tensor:
        """Each return's chance is shared between the bins on either side of it."""
        last = len(self.support) - 1
        place = ((returns + self._most) / self._spacing).clamp(0, last)
        below = place.long().clamp(max=last - 1)
        above = (place - below) * chances
        target = torch.zeros_like(chances).scatter_add_(1, below, chances - above)
        return target.scatter_add_(1, below + 1, above)


def _trunk(inputs: int, hidden: tuple[int, ...]) -> nn.Sequential:
    layers = nn.Sequential()
    for fan_in, fan_out in pairwise([inputs, *hidden]):
        layers.append(nn.Linear(fan_in, fan_out, bias=False))
        layers.extend([nn.BatchNorm1d(fan_out, momentum=0.01), nn.ReLU(inplace=True)])
    return layers
