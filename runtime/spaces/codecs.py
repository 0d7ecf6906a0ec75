"""Converts between a task's own observations and actions and an algorithm's.

These are torch operations on batches, so that an exported policy contains the very same code.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from runtime.episode import Frame
from runtime.spaces.actions import ActionFormat
from runtime.spaces.observations import ObservationFormat, Part


class ObservationCodec:
    def __init__(self, layout: ObservationFormat) -> None:
        self._parts, self._image_shape, self._raw = layout.parts, layout.image, layout.raw
        self._dtypes = {key: getattr(torch, name) for key, name in layout.dtypes.items()}
        part, alone = layout.parts[0], len(layout.parts) == 1
        shape = (part.size,) if part.kind == "vector" else layout.image
        unscaled = part.kind == "vector" or layout.raw or part.is_bytes
        fits = part.shape == shape and part.dtype == layout.dtypes.get(part.kind)
        self._as_it_is = alone and fits and unscaled and not part.channels_last

    def __call__(self, parts: Sequence[Tensor]) -> dict[str, Tensor]:
        """From a batch of each of the format's parts."""
        groups: dict[str, list[Tensor]] = {}
        for part, values in zip(self._parts, parts, strict=True):
            if part.kind == "image":
                groups.setdefault("image", []).append(self._image(part, values))
            else:
                if part.kind == "one_hot":
                    values = F.one_hot(values - int(part.low), part.size)
                flat = values.reshape(-1, part.size).to(self._dtypes["vector"])
                groups.setdefault("vector", []).append(flat)
        return {key: torch.cat(group, dim=1) for key, group in groups.items()}

    def encode(self, parts: Sequence[NDArray[Any]]) -> Frame:
        """From one observation, as `Part.read` gives it."""
        if self._as_it_is:
            return {self._parts[0].kind: parts[0]}
        batches = self([torch.from_numpy(part[None]) for part in parts])
        return {key: batch.numpy()[0] for key, batch in batches.items()}

    def decode(self, frame: Frame) -> list[NDArray[Any]]:
        """Parts that `encode` turns into this frame."""
        rest, parts = dict(frame), []
        for part in self._parts:
            if part.kind == "image":
                channels, height, width = part.image_shape
                values, rest["image"] = np.split(rest["image"], [channels])
                values = values[:, :height, :width]
                if not (self._raw or part.is_bytes):
                    values = part.low + values * ((part.high - part.low) / 255)
                if part.channels_last:
                    values = np.moveaxis(values.reshape(-1, part.shape[-1], height, width), 1, -1)
            else:
                values, rest["vector"] = np.split(rest["vector"], [part.size])
                values = np.array(values.argmax() + part.low) if part.kind == "one_hot" else values
            parts.append(np.array(values, part.dtype, order="C").reshape(part.shape))
        return parts

    def _image(self, part: Part, values: Tensor) -> Tensor:
        assert self._image_shape
        if self._raw:
            values = values.to(self._dtypes["image"])
        elif not part.is_bytes:
            scaled = (values.float() - part.low) * (255 / (part.high - part.low))
            values = scaled.round().clamp(0, 255).to(torch.uint8)
        values = (values.movedim(-1, -3) if part.channels_last else values).flatten(0, -3)
        _, height, width = part.image_shape
        padding = (0, self._image_shape[2] - width, 0, self._image_shape[1] - height)
        values = values.reshape(-1, *part.image_shape)
        if not any(padding):
            return values
        # Zeros among raw values would upset their scale.
        return F.pad(values, padding, "replicate" if self._raw else "constant")


class ActionCodec:
    def __init__(self, layout: ActionFormat) -> None:
        self._layout, space = layout, layout.algorithm_space
        self._chooses = isinstance(space, Discrete)
        self.size = int(space.n) if isinstance(space, Discrete) else space.shape[0]
        self._dtype: torch.dtype = getattr(torch, layout.dtype)
        precision = self._dtype if self._dtype.is_floating_point else torch.float32
        self._low = torch.tensor(layout.low, dtype=precision)
        self._high = torch.tensor(layout.high, dtype=precision)
        self._middle, self._radius = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._grid = torch.tensor(layout.grid) if layout.grid else None
        self._whole = torch.tensor(layout.whole) if any(layout.whole) else None
        if layout.discrete:  # an action's number has a digit for each value
            choices = layout.choices
            self._choices, self._first = torch.tensor(choices), torch.tensor(layout.low).long()
            self._places = torch.tensor([math.prod(choices[i + 1 :]) for i in range(len(choices))])

    def __call__(self, actions: Tensor) -> Tensor:
        """From a batch of the algorithm's actions to the task's."""
        if self._layout.discrete:
            if len(self._layout.low) > 1:
                actions = actions[:, None] // self._places % self._choices
            return (actions + self._first).to(self._dtype).reshape(-1, *self._layout.shape)
        if self._grid is not None:
            return self._grid[actions]
        scaled = torch.addcmul(self._middle, actions, self._radius).clamp(self._low, self._high)
        if self._whole is not None:
            scaled = torch.where(self._whole, scaled.round(), scaled)
        return scaled.to(self._dtype).reshape(-1, *self._layout.shape)

    def decode(self, action: Tensor) -> NDArray[Any]:
        """From a batch of one action."""
        return np.asarray(self(action).numpy()[0])

    def as_command(self, actions: Tensor) -> Tensor:
        """(..., size): the algorithm's actions as they are carried out, for it to see."""
        if self._chooses:
            return F.one_hot(actions, self.size).float()
        if self._whole is None:
            return actions.clamp(-1, 1)
        executed = self(actions).reshape(actions.shape)
        return ((executed - self._middle) / self._radius).nan_to_num().float()

    def encode(self, actions: NDArray[Any], mirrored: bool = False) -> NDArray[Any]:
        """From executed actions to the algorithm's: the nearest, if it chooses from a grid."""
        if self._layout.discrete:
            digits = actions.reshape(len(actions), -1) - self._first.numpy()
            return np.asarray(digits @ self._places.numpy())
        middle, radius = self._middle.numpy(), self._radius.numpy()
        flat = actions.reshape(len(actions), -1).astype(middle.dtype)
        if mirrored:
            flat *= np.array(self._layout.mirror, flat.dtype)
        if self._grid is not None:
            return np.asarray(np.square(flat[:, None] - self._grid.numpy()).sum(-1).argmin(-1))
        return np.asarray((flat - middle) / np.where(radius, radius, np.inf), np.float32)


def as_batch(observation: Frame) -> dict[str, Tensor]:
    return {key: torch.from_numpy(values[None].copy()) for key, values in observation.items()}
