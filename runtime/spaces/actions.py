"""How a task's own actions are laid out. Any space of numbers is one array, or a flat row."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import BaseModel

from runtime.errors import UserError, one_line
from runtime.spaces.observations import Keys, leaves, range_of

ASSUMED_WIDTH = 2.0
"""Of an action with no bounds: -1 to 1, or this far from the one bound that it has."""


class Field(BaseModel, frozen=True):
    """One array or integer within a Tuple or Dict of actions."""

    path: Keys
    in_dict: tuple[bool, ...]
    """For each key of the path: it is a Dict's, not a Tuple's."""
    shape: tuple[int, ...]
    dtype: str


class ActionFormat(BaseModel, frozen=True):
    discrete: bool
    """The algorithm chooses among every combination of the values, by number."""
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    fields: tuple[Field, ...] = ()
    """What the flat row is split into, for a Tuple or a Dict."""
    grid: tuple[tuple[float, ...], ...] | None = None
    """Set where a discrete algorithm chooses among these continuous actions."""
    mirror: tuple[float, ...] | None = None
    """Factors that turn an action into the one for the mirrored image, if there is one."""
    motors: bool = False

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Self:
        fields, bounds = [], []
        for path, leaf in leaves(space):
            if not (ends := range_of(leaf)):
                raise UserError(f"actions must be numbers, not {one_line(leaf)}")
            dtype = "int64" if isinstance(leaf, spaces.Discrete) else np.dtype(leaf.dtype).name
            in_dict = tuple(_dicts_along(space, path))
            fields.append(Field(path=path, in_dict=in_dict, shape=leaf.shape, dtype=dtype))
            bounds.append(usable_bounds(*ends, dtype))
        if not any(math.prod(field.shape) for field in fields):
            raise UserError(f"actions of {one_line(space)} hold no numbers")
        low, high = np.concatenate(bounds, axis=1).tolist()
        discrete = not any(isinstance(leaf, spaces.Box) for _, leaf in leaves(space))
        layout: dict[str, Any] = {"shape": fields[0].shape, "dtype": fields[0].dtype}
        if fields[0].path:
            layout = {"shape": (len(low),), "dtype": "int64" if discrete else "float64"}
            layout["fields"] = fields
        return cls(discrete=discrete, low=low, high=high, **layout)

    @property
    def choices(self) -> list[int]:
        """For each value of a discrete action."""
        return [int(high - low) + 1 for low, high in zip(self.low, self.high, strict=True)]

    @property
    def whole(self) -> list[bool]:
        """For each value: it is an integer."""
        dtypes = [field.dtype for field in self.fields for _ in range(math.prod(field.shape))]
        return [np.dtype(dtype).kind != "f" for dtype in dtypes or [self.dtype] * len(self.low)]

    @property
    def algorithm_space(self) -> spaces.Box | spaces.Discrete:
        if self.discrete:
            return spaces.Discrete(math.prod(self.choices))
        return spaces.Discrete(len(self.grid)) if self.grid else spaces.Box(-1, 1, (len(self.low),))

    @property
    def spans(self) -> list[slice]:
        """Where each field is in the flat row."""
        ends = np.cumsum([0, *(math.prod(field.shape) for field in self.fields)]).tolist()
        return list(map(slice, ends, ends[1:], strict=False))

    def for_env(self, action: NDArray[Any]) -> Any:
        """An executed action as a member of the env's own space."""
        if not self.fields:
            return _plain(action, self.shape, self.dtype)
        pairs = zip(self.fields, self.spans, strict=True)
        return _nested([(f, _plain(action[span], f.shape, f.dtype)) for f, span in pairs], 0)


def usable_bounds(low: Any, high: Any, dtype: str) -> NDArray[np.float64]:
    """(2, n). People write "no bound" as infinity, or as the most that the type can hold."""
    kind = np.dtype(dtype)
    most = min(float(np.finfo(kind).max), 1e30) if kind.kind == "f" else 2**31 - 1
    low, high = np.array([low, high], float)
    no_low, no_high = low <= -most, high >= most
    low = np.where(no_low, np.where(no_high, ASSUMED_WIDTH / 2, high) - ASSUMED_WIDTH, low)
    return np.array([low, np.where(no_high, low + ASSUMED_WIDTH, high)])


def _dicts_along(space: Any, path: Keys) -> Iterator[bool]:
    for key in path:
        yield isinstance(space, spaces.Dict)
        space = space[key]


def _plain(values: NDArray[Any], shape: tuple[int, ...], dtype: str) -> Any:
    """A copy, because some envs clip in place, and a plain int, because some index with it."""
    array = values.astype(dtype).reshape(shape)
    return int(array) if not shape and dtype == "int64" else array


def _nested(values: Sequence[tuple[Field, Any]], depth: int) -> Any:
    first, value = values[0]
    if len(first.path) == depth:
        return value
    children = {
        key: _nested([pair for pair in values if pair[0].path[depth] == key], depth + 1)
        for key in dict.fromkeys(field.path[depth] for field, _ in values)
    }
    return children if first.in_dict[depth] else tuple(children.values())
