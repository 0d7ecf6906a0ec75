"""What a sweep varies, as it is typed on the command line."""

import itertools
import math
import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from runtime.errors import UserError
from runtime.settings import config

MAX_RUNS = 10_000
Point = dict[str, Any]
"""A value for each setting that varies."""


class Range(BaseModel, frozen=True):
    low: int | float
    high: int | float
    log: bool


class Space(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    base: list[config.Assignment]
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

    def extremes(self) -> list[Point]:
        """Points of a search that between them have every choice, and both ends of every range."""
        values = self.grid | {key: [span.low, span.high] for key, span in self.ranges.items()}
        first = {key: each[0] for key, each in values.items()}
        return [first | {key: value} for key, each in values.items() for value in each]


def parse_axes(
    grids: Iterable[str], searches: Iterable[str]
) -> tuple[dict[str, list[Any]], dict[str, Range]]:
    """A key that is given to --grid again gains those values."""
    grid: dict[str, list[Any]] = {}
    for key, values in map(parse_grid, grids):
        grid.setdefault(key, []).extend(values)
    ranges = list(map(parse_range, searches))
    for one, other in itertools.permutations([*grid, *(key for key, _ in ranges)], 2):
        in_section = "" if other.startswith("env_options.") else other.partition(".")[2]
        if one in (other, in_section):
            raise UserError(f"{other} is varied twice: give all its values in one place")
    return grid, dict(ranges)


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
