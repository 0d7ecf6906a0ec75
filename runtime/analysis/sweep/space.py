"""What a sweep varies, as it is typed on the command line."""

import itertools
import math
import re
from typing import Any, Literal

from pydantic import BaseModel

from runtime import config
from runtime.errors import UserError

MAX_RUNS = 10_000
Point = dict[str, Any]
"""A value for each setting that varies."""


class Range(BaseModel, frozen=True):
    low: int | float
    high: int | float
    log: bool


class Space(BaseModel, frozen=True):
    base: list[tuple[str, Any, bool]]
    """The assignments that every run shares."""
    seeds: list[int]
    grid: dict[str, list[Any]]
    ranges: dict[str, Range]
    trials: int
    objective: Literal["score", "solved"]

    @property
    def size(self) -> int:
        """In a search, the grid's settings are searched too, as choices."""
        return self.trials if self.ranges else math.prod(map(len, self.grid.values()))

    def grid_points(self) -> list[Point]:
        rows = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, row, strict=True)) for row in rows]


def parse_seeds(text: str) -> list[int]:
    seeds: dict[int, None] = {}
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d{1,9})(?:\s*-\s*(\d{1,9}))?\s*", part)
        if not span or not 0 <= int(span[2] or span[1]) - int(span[1]) < MAX_RUNS:
            raise UserError(f"--seeds takes numbers and ranges, like 0-4 or 1,5,9, not {text!r}")
        seeds |= dict.fromkeys(range(int(span[1]), int(span[2] or span[1]) + 1))
    return list(seeds)


def parse_grid(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    if not key.strip() or not values.strip():
        raise UserError(f"--grid is written key=a,b,c, not {text!r}")
    listed = config.parse_value(f"[{values}]")  # so that a value may itself be a list
    if not isinstance(listed, list):
        listed = [config.parse_value(value.strip()) for value in values.split(",")]
    return key.strip(), listed


def parse_range(text: str) -> tuple[str, Range]:
    key, _, bounds = text.partition("=")
    match [config.parse_value(part.strip()) for part in bounds.split(":")]:
        case [int() | float() as low, int() | float() as high, *scale] if (
            scale in ([], ["log"]) and (0 if scale else -math.inf) < low < high < math.inf
        ):
            return key.strip(), Range(low=low, high=high, log=bool(scale))
    raise UserError(f"--search is written key=low:high, or key=low:high:log above 0, not {text!r}")
