"""A run as a script sees it: its episodes as flat rows."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runtime.errors import counted
from runtime.storage.lines import Line
from runtime.storage.reader import Run

type Row = dict[str, Any]
type OnEpisode = Callable[[Row], object]


def row_of(line: Line) -> Row:
    """Its metrics under their own names, and its result's figures as test_mean and so on."""
    row = line.to_json()
    result = {f"test_{name}": value for name, value in row.pop("result", {}).items()}
    metrics = {name: value for name, value in row.pop("metrics", {}).items() if name not in row}
    return row | metrics | result


class StoredRun:
    """It stands for its directory wherever a path is taken."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        run = Run(path)
        self.path: Path = run.path.absolute()
        self.settings: dict[str, Any] = run.settings
        self.episodes: list[Row] = [row_of(line) for line in run.lines()]
        tests = [row["test_solved"] for row in self.episodes if "test_solved" in row]
        self.solved: bool = bool(tests and tests[-1])

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return (
            f"<run {self.path}: {counted(len(self.episodes), 'episode')}{', solved' * self.solved}>"
        )
