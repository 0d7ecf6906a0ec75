"""Runs that differ only in their seed form a group. Groups are what a report compares."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from runtime import config
from runtime.errors import UserError
from runtime.storage import files
from runtime.storage.reader import Run

INCIDENTAL = frozenset({"seed", "port", "host", "device", "threads", "backup_s"})
RESAMPLES = 10_000


class Record:
    """A run and its lines."""

    def __init__(self, run: Run) -> None:
        self.run, self.lines = run, run.lines()
        self.training = [line for line in self.lines if line["kind"] in ("warmup", "train")]
        self.tests = [line for line in self.lines if "result" in line]

    @cached_property
    def settings(self) -> dict[str, Any]:
        flat = {key: value for key, value, _ in config.from_table(self.run.settings)}
        return {key: value for key, value in flat.items() if key not in INCIDENTAL}

    @property
    def steps(self) -> int:
        return int(self.lines[-1]["total_steps"]) if self.lines else 0

    @property
    def score(self) -> float | None:
        return self.tests[-1]["result"]["mean"] if self.tests else None

    @property
    def steps_to_solved(self) -> int | None:
        return next((line["total_steps"] for line in self.tests if line["result"]["solved"]), None)


@dataclass(frozen=True)
class Group:
    label: str
    records: list[Record]

    @property
    def scores(self) -> list[float]:
        return [record.score for record in self.records if record.score is not None]

    @property
    def steps_to_solved(self) -> list[int]:
        return [n for record in self.records if (n := record.steps_to_solved) is not None]


def find_runs(paths: list[Path]) -> list[Record]:
    """A folder that is no run stands for the runs in it, as a sweep's does."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = sorted(manifest.parent for manifest in path.glob(f"*/{files.MANIFEST}"))
        for each in [path] if (path / files.MANIFEST).exists() or not inside else inside:
            found.setdefault(each.resolve(), each)
    records = [Record(Run(path)) for path in found.values()]
    if not any(record.lines for record in records):
        raise UserError("there is no finished episode to report on yet")
    return records


def differing_settings(records: list[Record]) -> list[str]:
    keys = dict.fromkeys(key for record in records for key in record.settings)
    return [key for key in keys if len({_text(r.settings.get(key)) for r in records}) > 1]


def group(records: list[Record]) -> list[Group]:
    by_settings: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_settings[_text(record.settings)].append(record)
    firsts = [members[0] for members in by_settings.values()]
    # A label names just enough settings to tell the groups apart.
    keys: list[str] = []
    for key in differing_settings(firsts):
        if _distinct(firsts, [*keys, key]) > _distinct(firsts, keys):
            keys.append(key)
    labels = [
        ", ".join(f"{k}={shown(r.settings[k])}" for k in keys if k in r.settings) for r in firsts
    ]
    return [
        Group(label or shown(members[0].settings["plugin"]), members)
        for label, members in zip(labels, by_settings.values(), strict=True)
    ]


def shown(value: Any) -> str:
    if isinstance(value, dict) and "name" in value:
        return str(value["name"])
    if isinstance(value, float):
        return f"{value:.4g}"
    return "–" if value is None else value if isinstance(value, str) else json.dumps(value)


def interval(values: list[Any], minus: list[Any] | None = None) -> tuple[float, float] | None:
    """A 95% percentile-bootstrap interval of the mean, or of a difference of two means."""
    if len(values) < 2 or (minus is not None and len(minus) < 2):
        return None
    rng = np.random.default_rng(0)
    means = rng.choice(values, (RESAMPLES, len(values))).mean(axis=1)
    if minus:
        means -= rng.choice(minus, (RESAMPLES, len(minus))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def _distinct(records: list[Record], keys: list[str]) -> int:
    return len({_text([record.settings.get(key) for key in keys]) for record in records})


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
