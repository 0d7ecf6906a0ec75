"""Gradient steps and target updates, each as one fused operation and not one for each tensor.

Against `torch.optim.Adam(fused=True)`, that saves 5% of a pixel SAC update, and 17% of a DQN one.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from plugins.common.settings import EncodingSettings
from plugins.common.soap import Soap


class _Flat:
    """Parameters as views of one tensor. If they are moved, copied or replaced, it gathers them."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self.parameters, self._addresses = list(parameters), list[int]()
        self._flat: Tensor

    def __call__(self) -> Tensor:
        if list(map(Tensor.data_ptr, self.parameters)) != self._addresses:
            self._flat = nn.utils.parameters_to_vector(self.parameters).detach()
            nn.utils.vector_to_parameters(self._flat, self.parameters)
            self._addresses = [each.data_ptr() for each in self.parameters]
        return self._flat


class Optimiser(nn.Module):
    """Adam, SOAP or SGD. It is a module so that its moments are in its owner's `state_dict`."""

    mean: Tensor
    variance: Tensor
    steps: Tensor

    def __init__(self, parameters: Iterable[nn.Parameter], settings: EncodingSettings) -> None:
        super().__init__()
        self.flat, self._settings = _Flat(parameters), settings
        self.register_buffer("mean", torch.zeros_like(self.flat()))
        self.register_buffer("variance", torch.zeros_like(self.flat()))
        self.register_buffer("steps", self.flat().new_zeros(()))
        self.soap = Soap(self.flat.parameters) if settings.optimiser == "soap" else None
        self.count = 0
        """The steps taken. Unlike `steps` it never waits for a GPU."""

    def get_extra_state(self) -> int:
        return self.count

    def set_extra_state(self, state: int) -> None:
        self.count = state

    def minimise(self, loss: Tensor) -> None:
        """One step down `loss`. Only this optimiser's own gradients are computed."""
        gradients = torch.autograd.grad(loss, self.flat.parameters, materialize_grads=True)
        gradient = torch.cat([each.reshape(-1) for each in gradients])
        if most := self._settings.max_gradient_norm:
            gradient *= (most / (gradient.norm() + 1e-6)).clamp(max=1)
        self.count += 1
        if self._settings.optimiser == "sgd":
            self.flat().sub_(gradient, alpha=self._settings.learning_rate)
        elif self.soap is None:
            self._adam(self.flat(), gradient, memory=0.999)
        else:
            self.soap.along(gradient, self.mean, self.variance, self.count)
            self._adam(step := torch.zeros_like(gradient), gradient, memory=0.99)
            self.soap.back(step)
            self.flat().add_(step)

    def _adam(self, weights: Tensor, gradient: Tensor, memory: float) -> None:
        # The kernel of `Adam(fused=True)`, whose Python costs more than a small network's step.
        torch._fused_adam_(
            [weights], [gradient], [self.mean], [self.variance], [], [self.steps.add_(1)],
            lr=self._settings.learning_rate, beta1=0.9, beta2=memory, eps=1e-8, weight_decay=0.0,
            amsgrad=False, maximize=False,
        )  # fmt: skip


class Follower:
    """Keeps a target network a slow copy of the first parameters of an optimiser."""

    def __init__(self, target: Iterable[nn.Parameter], leader: Optimiser) -> None:
        self._target, self._leader = _Flat(target), leader.flat
        shapes = [each.shape for each in self._target.parameters]
        if shapes != [each.shape for each in leader.flat.parameters[: len(shapes)]]:
            raise ValueError("a target's parameters must be the optimiser's first, in their order")

    def follow(self, tau: float) -> None:
        target = self._target()
        target.lerp_(self._leader()[: len(target)], tau)
