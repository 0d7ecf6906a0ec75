"""Fully connected networks."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.settings import EncodingSettings

WIDE = 256


def _cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class Mlp(nn.Module):
    """Maps (B, inputs) to (B, outputs).

    With `copies`, it is that many independent networks, run as one batched product, and maps
    (B, inputs) to (copies, B, outputs).
    """

    __call__: Callable[..., Tensor]

    def __init__(
        self, inputs: int, outputs: int, settings: EncodingSettings, copies: int | None = None
    ) -> None:
        super().__init__()
        self._copies, self._layer_norm = copies, settings.layer_norm
        self._activation = torch.relu_ if settings.activation == "relu" else torch.tanh
        wide = min(settings.hidden, default=0) >= WIDE
        self._halves = settings.bfloat16 and wide and _cpu_has_bfloat16()
        stack = (copies,) if copies else ()
        self._names = [(f"weight{i}", f"bias{i}") for i in range(len(settings.hidden) + 1)]
        for i, (fan_in, fan_out) in enumerate(pairwise([inputs, *settings.hidden, outputs])):
            bound = bias_bound = fan_in**-0.5
            if settings.initialisation == "xavier":
                bound, bias_bound = (6 / (fan_in + fan_out)) ** 0.5, 0.0
            weight = nn.Parameter(torch.empty(*stack, fan_in, fan_out).uniform_(-bound, bound))
            bias = nn.Parameter(torch.empty(*stack, 1, fan_out).uniform_(-bias_bound, bias_bound))
            self.register_parameter(self._names[i][0], weight)
            self.register_parameter(self._names[i][1], bias)

    def forward(self, x: Tensor) -> Tensor:
        linear = torch.baddbmm if self._copies else torch.addmm
        if self._copies:
            x = x.expand(self._copies, -1, -1)
        *hidden, last = [(getattr(self, w), getattr(self, b)) for w, b in self._names]
        for weight, bias in hidden:
            if self._halves and self.training and x.is_cpu and weight.shape[-2] >= WIDE:
                x, weight, bias = x.bfloat16(), weight.bfloat16(), bias.bfloat16()
            x = linear(bias, x, weight)
            x = self._activation(F.layer_norm(x, x.shape[-1:]) if self._layer_norm else x)
        weight, bias = last
        return linear(bias, x.float() if self._halves else x, weight)


class Critics(Mlp):
    """Maps features and actions to values, (copies, B)."""

    def __init__(
        self, features: int, actions: int, settings: EncodingSettings, copies: int
    ) -> None:
        super().__init__(features + actions, 1, settings, copies)

    def values(self, features: Tensor, action: Tensor) -> Tensor:
        return self(torch.cat([features, action], dim=1)).squeeze(2)
