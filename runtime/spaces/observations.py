"""How a task's own observations are laid out, and whether one is as its space declares."""

import math
import operator
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import BaseModel

from runtime.errors import ObservationError, UserError, one_line

MIN_IMAGE_SIDE = 16
MAX_TABLE_VALUES = 2500
"""A grid of floats with no channels is a table of readings up to this size, and then a picture."""
UNBOUNDED = float(np.finfo(np.float32).max)
"""JSON has no infinity."""
Keys = tuple[str | int, ...]
"""What leads to a value through Dicts and Tuples."""


class Part(BaseModel, frozen=True):
    """One array or integer within an observation."""

    path: Keys = ()
    kind: Literal["image", "vector", "one_hot"]
    shape: tuple[int, ...]
    dtype: str
    channels_last: bool = False
    low: float = 0
    high: float = 0
    """The range of an image's values, or of the integer."""
    lows: tuple[float, ...] = (-UNBOUNDED,)
    highs: tuple[float, ...] = (UNBOUNDED,)
    """The range of each of a vector's values, or one for them all."""

    @property
    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    @property
    def image_shape(self) -> tuple[int, int, int]:
        height, width = self.shape[-3:-1] if self.channels_last else self.shape[-2:]
        return math.prod(self.shape) // (height * width), height, width

    @property
    def size(self) -> int:
        return int(self.high - self.low) + 1 if self.kind == "one_hot" else math.prod(self.shape)

    @property
    def is_bytes(self) -> bool:
        return (self.dtype, self.low, self.high) == ("uint8", 0, 255)

    @cached_property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For the flattened values."""
        pair = (self.lows, self.highs) if self.kind == "vector" else ([self.low], [self.high])
        return np.array(pair[0]), np.array(pair[1])

    def read(self, observation: Any) -> NDArray[Any]:
        """A copy of this part of an observation. Raises ObservationError if it is unusable."""
        try:
            given = reduce(operator.getitem, self.path, observation)
        except LookupError, TypeError:
            raise ObservationError(f"{self.name} is missing") from None
        try:
            values = np.asarray(given)
        except ValueError, TypeError, RuntimeError:
            values = np.array(None)
        if values.dtype.kind not in "biuf":
            raise ObservationError(f"{self.name} is not an array of numbers: {one_line(given, 60)}")
        if values.shape != self.shape and not values.size == math.prod(self.shape) == 1:
            raise ObservationError(
                f"{self.name} has shape {values.shape}, but its space declares {self.shape}"
            )
        if values.dtype == self.dtype:
            cast = values.copy()
        else:
            with np.errstate(all="ignore"):
                cast = values.astype(self.dtype, order="C")
        if cast.dtype.kind == "f":
            if not np.isfinite(cast).all():
                place = np.argwhere(~np.isfinite(cast))[0].tolist()
                raise ObservationError(f"{self.name}{place or ''} is {cast[tuple(place)]}")
        elif values.dtype != cast.dtype and (cast != values).any():
            raise ObservationError(
                f"{self.name} holds {values[cast != values].flat[0]:g} ({values.dtype}),"
                f" but its space declares {self.dtype}"
            )
        if self.kind == "one_hot" and (problem := self.excess(cast)):
            raise ObservationError(problem)
        return cast.reshape(self.shape)

    def excess(self, values: NDArray[Any], slack: float = 0.0) -> str | None:
        """Names a value that is outside the declared range by over this share of its width."""
        if self.kind == "image" and self.is_bytes:
            return None
        (low, high), flat = self.bounds, values.ravel()
        margin = slack * np.where(high - low < UNBOUNDED, high - low, 0)
        outside = (flat < low - margin) | (flat > high + margin)
        if not outside.any():
            return None
        index = int(outside.argmax())
        place = list(map(int, np.unravel_index(index, self.shape))) if self.shape else ""
        ends = (bound[index % len(bound)] for bound in (low, high))
        declared = " to ".join(f"{e if abs(e) < UNBOUNDED else e * math.inf:g}" for e in ends)
        return f"{self.name}{place} is {flat[index]:g}, but its space declares {declared}"


class ObservationFormat(BaseModel, frozen=True):
    parts: tuple[Part, ...]
    stack: int = 1
    """How many consecutive frames make up the image. Each is stored once."""
    raw: bool = False
    """Frames keep the env's own values, and the run learns how to scale them. Otherwise an image
    is turned into bytes by its declared range, and a vector is used as it is.
    """

    @classmethod
    def of(cls, space: spaces.Space[Any], stack: int = 1, *, raw: bool = False) -> Self:
        parts = tuple(part for path, leaf in leaves(space) if (part := _part(path, leaf)))
        if not parts:
            raise UserError(f"observations of {one_line(space)} hold no numbers to learn from")
        return cls(parts=parts, stack=stack, raw=raw)

    @classmethod
    def of_frames(cls, shape: tuple[int, ...], stack: int, *, raw: bool = False) -> Self:
        """Our own pictures, which are channel-first whatever their proportions."""
        part = Part(kind="image", shape=shape, dtype="uint8", high=255)
        return cls(parts=(part,), stack=stack, raw=raw)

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

    @property
    def dtypes(self) -> dict[str, str]:
        """Of a frame's image and vector. Raw ones are wide enough to lose nothing."""
        images = [part for part in self.parts if part.kind == "image"]
        vectors = [part.dtype for part in self.parts if part.kind == "vector"]
        in_bytes = not self.raw or all(part.is_bytes for part in images)
        return {
            "image": "uint8" if in_bytes else "float32",
            "vector": np.result_type("float32", *vectors).name if self.raw else "float32",
        }


def leaves(space: spaces.Space[Any], path: Keys = ()) -> Iterator[tuple[Keys, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(child, (*path, key))
    else:
        yield path, space


def range_of(space: spaces.Space[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The least and greatest of each value, flat; None if the space is not one of numbers."""
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(math.prod(space.shape)), np.ones(math.prod(space.shape))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return np.ravel(space.start), np.ravel(space.start + counts - 1)
    return None


def _part(path: Keys, space: spaces.Space[Any]) -> Part | None:
    if not (ends := range_of(space)) or not ends[0].size:
        return None
    low, high = (end.astype(float).clip(-UNBOUNDED, UNBOUNDED) for end in ends)
    if isinstance(space, spaces.Discrete):
        return Part(path=path, kind="one_hot", shape=(), dtype="int64", low=low[0], high=high[0])
    shape, dtype = space.shape or (), np.dtype(space.dtype)
    part = Part(path=path, kind="vector", shape=shape, dtype=dtype.name)
    last = len(shape) > 2 and shape[-1] < shape[-3]
    table = len(shape) == 2 and dtype.kind != "u" and low.size <= MAX_TABLE_VALUES
    grid = isinstance(space, spaces.Box) and len(shape) > 1 and not table
    changes: dict[str, Any]
    if grid and min(shape[-3:-1] if last else shape[-2:]) >= MIN_IMAGE_SIDE:
        changes = {"kind": "image", "channels_last": last}
        changes |= {"low": float(low.min()), "high": float(high.max())}
    else:
        count = 1 if np.ptp(low) == np.ptp(high) == 0 else None
        changes = {"lows": tuple(low[:count].tolist()), "highs": tuple(high[:count].tolist())}
    return part.model_copy(update=changes)
