"""Converts between a task's own observations and actions and an algorithm's.

These are torch modules over batches, so that an exported policy contains the very same code.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from runtime.episode import Frame
from runtime.tasks.formats import ActionFormat, ObservationFormat, Part


class ObservationCodec(nn.Module):
    def __init__(self, layout: ObservationFormat) -> None:
        super().__init__()
        self._parts, self._image_shape = layout.parts, layout.image

    def forward(self, parts: Sequence[Tensor]) -> dict[str, Tensor]:
        """From a batch of each of the format's parts."""
        groups: dict[str, list[Tensor]] = {}
        for part, values in zip(self._parts, parts, strict=True):
            if part.kind == "image":
                groups.setdefault("image", []).append(self._image(part, values))
            else:
                if part.kind == "one_hot":
                    values = F.one_hot(values - int(part.low), part.size)
                groups.setdefault("vector", []).append(values.reshape(-1, part.size).float())
        return {key: torch.cat(group, dim=1) for key, group in groups.items()}

    def split(self, observation: Any) -> list[Tensor]:
        """One observation of the env's, as a batch of one for each part."""
        arrays = (
            np.array(reduce(operator.getitem, part.path, observation), part.dtype, order="C")
            for part in self._parts
        )
        return [torch.from_numpy(array[None]) for array in arrays]

    def encode(self, observation: Any) -> Frame:
        return {
            key: batch.numpy()[0] for key, batch in self.forward(self.split(observation)).items()
        }

    def _image(self, part: Part, values: Tensor) -> Tensor:
        assert self._image_shape
        if (part.dtype, part.low, part.high) != ("uint8", 0, 255):
            scaled = (values.float() - part.low) * (255 / (part.high - part.low))
            values = scaled.round().clamp(0, 255).to(torch.uint8)
        values = (values.movedim(-1, -3) if part.channels_last else values).flatten(0, -3)
        _, height, width = part.image_shape
        padding = (0, self._image_shape[2] - width, 0, self._image_shape[1] - height)
        values = values.reshape(-1, *part.image_shape)
        return F.pad(values, padding) if any(padding) else values


class ActionCodec(nn.Module):
    def __init__(self, layout: ActionFormat) -> None:
        super().__init__()
        self._layout = layout
        self._dtype: torch.dtype = getattr(torch, layout.dtype)
        precision = self._dtype if self._dtype.is_floating_point else torch.float32
        self._low = torch.tensor(layout.low, dtype=precision)
        self._high = torch.tensor(layout.high, dtype=precision)
        self._middle, self._radius = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._grid = torch.tensor(layout.grid) if layout.grid else None

    def forward(self, actions: Tensor) -> Tensor:
        """From a batch of the algorithm's actions to the task's."""
        if self._layout.discrete:
            return actions + int(self._layout.low[0])
        if self._grid is not None:
            return self._grid[actions]
        scaled = torch.addcmul(self._middle, actions, self._radius).clamp(self._low, self._high)
        if not self._dtype.is_floating_point:
            scaled = scaled.round().to(self._dtype)
        return scaled.reshape(-1, *self._layout.shape)

    def decode(self, action: Tensor) -> NDArray[Any]:
        """From a batch of one action."""
        return self.forward(action).numpy()[0, ...]

    def encode(self, actions: NDArray[Any], mirrored: bool = False) -> NDArray[Any]:
        """From executed actions to the algorithm's: the nearest, if it chooses from a grid."""
        if self._layout.discrete:
            return actions.astype(np.int64) - int(self._layout.low[0])
        flat = torch.tensor(actions.reshape(len(actions), -1), dtype=self._low.dtype)
        if mirrored:
            flat = flat * torch.tensor(self._layout.mirror)
        if self._grid is not None:
            return (flat[:, None] - self._grid).square().sum(-1).argmin(-1).numpy()
        return ((flat - self._middle) / self._radius).nan_to_num().float().numpy()


def as_batch(observation: Frame) -> dict[str, Tensor]:
    return {key: torch.tensor(values[None]) for key, values in observation.items()}
