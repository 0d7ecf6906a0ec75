"""Gradient steps and target updates on flat weights: one fused operation, not one a tensor."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from plugins.common.settings import NetworkSettings


def flatten(parameters: list[nn.Parameter]) -> Tensor:
    """One tensor that the parameters become views of. Move them to their device first."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


class Optimiser(nn.Module):
    """Adam or SGD. It is a module so that its moments are in its owner's `state_dict`."""

    mean: Tensor
    variance: Tensor
    steps: Tensor

    def __init__(self, parameters: Iterable[nn.Parameter], settings: NetworkSettings) -> None:
        super().__init__()
        self._learned, self._settings = list(parameters), settings
        self.weights = flatten(self._learned)
        self.register_buffer("mean", torch.zeros_like(self.weights))
        self.register_buffer("variance", torch.zeros_like(self.weights))
        self.register_buffer("steps", self.weights.new_zeros(()))
        self.count = 0
        """The steps taken. Unlike `steps`, it is read without waiting for a GPU."""

    def get_extra_state(self) -> int:
        return self.count

    def set_extra_state(self, state: int) -> None:
        self.count = state

    def minimise(self, loss: Tensor) -> None:
        """One step down `loss`. Only this optimiser's own gradients are computed."""
        gradients = torch.autograd.grad(loss, self._learned)
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        self.count += 1
        rate = self._settings.learning_rate
        if self._settings.optimiser == "sgd":
            self.weights.sub_(gradient, alpha=rate)
            return
        adam(
            [self.weights], [gradient], [self.mean], [self.variance], [], [self.steps],
            lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0,
            fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip


class Follower:
    """Keeps a target network a slow copy of the first weights of an optimiser."""

    def __init__(self, target: Iterable[nn.Parameter], leader: Optimiser) -> None:
        self._weights = flatten(list(target))
        self._leader = leader.weights[: len(self._weights)]

    def follow(self, tau: float) -> None:
        self._weights.lerp_(self._leader, tau)
