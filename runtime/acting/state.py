"""What a policy carries from step to step: its last actions, and its actor's memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from runtime.api import Observation
from runtime.spaces.codecs import ActionCodec


class State:
    """It is one tensor, (B, size), of zeros at an episode's start. Every way of acting goes
    through `step`, so that an exported policy contains the very same code.
    """

    def __init__(self, actor: nn.Module, commands: int, codec: ActionCodec) -> None:
        self._commands, self._codec = commands, codec
        self._sizes = [commands * codec.size, int(getattr(actor, "memory_size", 0))]
        self.size = sum(self._sizes)

    def first(self, count: int = 1) -> Tensor:
        return torch.zeros(count, self.size)

    def step(
        self, act: Callable[[Observation], Any], observation: Observation, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The algorithm's actions, and the next state."""
        if not self.size:
            return act(observation), state
        seen, kept = dict(observation), []
        commands, memory = state[:, : self._sizes[0]], state[:, self._sizes[0] :]
        if self._commands:
            seen["commands"] = commands.reshape(-1, self._commands, self._codec.size)
        if self._sizes[1]:
            actions, *kept = act(seen | {"memory": memory})
        else:
            actions = act(seen)
        if self._commands:
            kept = [commands[:, self._codec.size :], self._codec.as_command(actions), *kept]
        return actions, torch.cat(kept, dim=1)
