"""How a task's own observations and actions are laid out. Stored with a run, as JSON."""

import math
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import BaseModel

from runtime.api import Spaces
from runtime.errors import UserError

MIN_IMAGE_SIDE = 16


class Part(BaseModel, frozen=True):
    """One array or integer within an observation."""

    path: tuple[str | int, ...] = ()
    """The keys that lead to it through Dict and Tuple observations."""
    kind: Literal["image", "vector", "one_hot"]
    shape: tuple[int, ...]
    dtype: str
    channels_last: bool = False
    low: float = 0
    high: float = 0
    """The range of an image's values, or of the integer."""

    @property
    def image_shape(self) -> tuple[int, int, int]:
        height, width = self.shape[-3:-1] if self.channels_last else self.shape[-2:]
        return math.prod(self.shape) // (height * width), height, width

    @property
    def size(self) -> int:
        return int(self.high - self.low) + 1 if self.kind == "one_hot" else math.prod(self.shape)


class ObservationFormat(BaseModel, frozen=True):
    parts: tuple[Part, ...]
    stack: int = 1
    """How many consecutive frames make up the image. Each is stored once."""

    @classmethod
    def of(cls, space: spaces.Space[Any], stack: int = 1) -> Self:
        return cls(parts=tuple(_parts(space, ())), stack=stack)

    @property
    def image(self) -> tuple[int, int, int] | None:
        shapes = [part.image_shape for part in self.parts if part.kind == "image"]
        if not shapes:
            return None
        channels, heights, widths = zip(*shapes, strict=True)
        return sum(channels), max(heights), max(widths)

    @property
    def vector(self) -> int:
        return sum(part.size for part in self.parts if part.kind != "image")


class ActionFormat(BaseModel, frozen=True):
    discrete: bool
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    grid: tuple[tuple[float, ...], ...] | None = None
    """Set where a discrete algorithm chooses among these continuous actions."""
    mirror: tuple[float, ...] | None = None
    """Factors that turn an action into the one for the mirrored image, if there is one."""
    motors: bool = False

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Self:
        if isinstance(space, spaces.Discrete):
            first, last = int(space.start), int(space.start + space.n - 1)
            return cls(discrete=True, shape=(), dtype="int64", low=(first,), high=(last,))
        if not isinstance(space, spaces.Box) or not space.is_bounded():
            raise UserError(f"actions must be Discrete or a bounded Box, not {_one_line(space)}")
        low, high = space.low.ravel().tolist(), space.high.ravel().tolist()
        return cls(discrete=False, shape=space.shape, dtype=space.dtype.name, low=low, high=high)

    @property
    def algorithm_space(self) -> spaces.Box | spaces.Discrete:
        if self.discrete:
            return spaces.Discrete(int(self.high[0] - self.low[0]) + 1)
        return spaces.Discrete(len(self.grid)) if self.grid else spaces.Box(-1, 1, (len(self.low),))


class TaskFormat(BaseModel, frozen=True):
    observation: ObservationFormat
    action: ActionFormat
    signals: tuple[str, ...]

    @property
    def spaces(self) -> Spaces:
        seen, action = self.observation, self.action
        return Spaces(seen.image, seen.vector, action.algorithm_space, action.motors)

    def check_fits(self, task: "TaskFormat", owner: str) -> None:
        """Raises UserError unless `owner`, made on this task, sees and acts as `task` does."""
        if self.observation.parts != task.observation.parts:
            theirs, ours = ([part.shape for part in t.observation.parts] for t in (self, task))
            raise UserError(f"{owner} has other observations: shapes {theirs}, not {ours}")
        theirs_, ours_ = ((t.action.discrete, t.action.low, t.action.high) for t in (self, task))
        if theirs_ != ours_:
            raise UserError(f"{owner} has other actions: bounds {theirs_[1:]}, not {ours_[1:]}")


def _parts(space: spaces.Space[Any], path: tuple[str | int, ...]) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, child in children:
            yield from _parts(child, (*path, key))
    elif isinstance(space, spaces.Discrete):
        low, high = int(space.start), int(space.start + space.n - 1)
        yield Part(path=path, kind="one_hot", shape=(), dtype="int64", low=low, high=high)
    elif isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        vector = Part(path=path, kind="vector", shape=space.shape, dtype=np.dtype(space.dtype).name)
        yield _as_image(vector, space) if isinstance(space, spaces.Box) else vector
    else:
        raise UserError(f"observations of {_one_line(space)} are not supported")


def _as_image(part: Part, space: spaces.Box) -> Part:
    """The part as an image, if it looks like one: a large enough grid of bounded values."""
    shape = space.shape
    if len(shape) < (2 if space.dtype == np.uint8 else 3) or not space.is_bounded():
        return part
    last = len(shape) > 2 and shape[-1] < shape[-3]
    if min(shape[-3:-1] if last else shape[-2:]) < MIN_IMAGE_SIDE:
        return part
    bounds = {"low": float(space.low.min()), "high": float(space.high.max())}
    return part.model_copy(update={"kind": "image", "channels_last": last, **bounds})


def _one_line(space: spaces.Space[Any]) -> str:
    return " ".join(str(space).split())
