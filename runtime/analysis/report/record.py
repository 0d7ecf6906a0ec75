"""A run as a report sees it: its task, the measure that it is judged by, and its score."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from hardware.robot import Robot, Simulated
from runtime.envs.task import ENDLESS_LIMIT_STEPS
from runtime.errors import UserError
from runtime.settings import config, registry
from runtime.storage import files, ledger
from runtime.storage.carry import robot_of
from runtime.storage.lines import Line, Result, spread
from runtime.storage.reader import Run

INCIDENTAL = frozenset({"seed", "port", "host", "device", "threads", "backup_s"})
OF_THE_LINK = frozenset({"address", "cliff_stop"})
Flat = dict[str, Any]
"""Settings by their dotted keys."""


class Measure(NamedTuple):
    name: str
    label: str

    def of(self, line: Line) -> float:
        return line.return_ if self.name == "return" else line.advance_mm or 0.0


RETURN = Measure("return", "return")


def measure_of(signals: Collection[str]) -> Measure:
    """Driving is judged by distance, which means the same whatever the reward was."""
    if "progress_mm" in signals:
        return Measure("distance", "mm along the lane")
    return Measure("distance", "mm by odometry") if {"x_mm", "y_mm"} <= {*signals} else RETURN


def sections_of(settings: Mapping[str, Any]) -> tuple[list[str], list[str], list[str]]:
    """The robot's, the algorithm's and the reward's: a run stores them in that order. Asking the
    plugins for their names would mean importing them.
    """
    names = [k for k, v in settings.items() if isinstance(v, dict) and k != "env_options"]
    at = next((i for i, name in enumerate(names) if "n_step" in settings[name]), len(names))
    return names[:at], names[at : at + 1], names[at + 1 :]


def flattened(settings: Mapping[str, Any], keys: Collection[str]) -> Flat:
    table = {key: settings[key] for key in keys}
    return {
        key: {"name": "random"} if isinstance(value, dict) and value.get("by_seed") else value
        for key, value, _ in config.from_table(table)
    }


def task_of(settings: Mapping[str, Any], signals: Collection[str]) -> Flat:
    """The settings that must be equal for two runs' scores to be comparable."""
    robot, _, reward = sections_of(settings)
    if settings["env"]:
        task = flattened(settings, ["env", "env_options"])
        task["env"] = (
            PureWindowsPath(task["env"]).name if registry.is_file(task["env"]) else task["env"]
        )
        longer = (settings["episode_steps"] or 0) > ENDLESS_LIMIT_STEPS
        return task | ({"episode_steps": settings["episode_steps"]} if longer else {})
    by_reward = ["reward", *reward] if measure_of(signals) is RETURN else []
    task = flattened(settings, ["robot", *robot, *by_reward])
    return {key: value for key, value in task.items() if key.partition(".")[2] not in OF_THE_LINK}


class Record:
    def __init__(self, run: Run) -> None:
        self.run, self.lines = run, run.lines()
        self.task = task_of(run.settings, run.task.signals)
        self.measure = measure_of(run.task.signals)
        self.training = [line for line in self.lines if line.trains]
        self.tests = [line for line in self.lines if line.result]
        self._scored: dict[int, list[Line]] = defaultdict(list)
        for line in self.lines:
            if line.kind == "test" and line.scored:
                self._scored[line.test].append(line)

    @cached_property
    def settings(self) -> Flat:
        """With a mark of each plugin file's contents, as it may have been edited between runs."""
        stored = self.run.settings
        flat = flattened(stored, [key for key in stored if key not in INCIDENTAL])
        for role in registry.ROLES:
            if registry.is_file(named := stored[role] or ""):
                flat[role] = PureWindowsPath(named).name
                copy = files.code_copy(self.run.path, role, named)
                flat[f"{role} code"] = ledger.digest(copy)[:8] or named
        return flat

    @cached_property
    def robot(self) -> Robot | None:
        """To draw it."""
        if not self.run.settings["robot"]:
            return None
        try:
            return robot_of(self.run)
        except UserError as error:
            self.run.warn(f"the lane is left out of the pictures: {error}")
            return None

    @property
    def steps(self) -> int:
        return self.lines[-1].total_steps if self.lines else 0

    def figures(self, test: Line) -> dict[str, float] | None:
        """The mean, std, min and max of a test's episodes; None unless it ran in full."""
        if not (self.run.ran_in_full(test) and self._had_time_to_lap(test)):
            return None
        return spread(map(self.measure.of, self._scored[test.test] or [test]))

    @property
    def score(self) -> float | None:
        figures = self.figures(self.tests[-1]) if self.tests else None
        return figures["mean"] if figures else None

    @property
    def judged(self) -> list[tuple[int, Result]]:
        """The tests that could have found it solved, at their steps. Many envs name no goal."""
        fair = filter(self._had_time_to_lap, self.tests)
        return [(t.total_steps, t.result) for t in fair if t.result and t.result.goal is not None]

    @property
    def steps_to_solved(self) -> int | None:
        return next((steps for steps, result in self.judged if result.solved), None)

    def lapped(self, line: Line) -> bool:
        return (line.advance_mm or 0) >= self._lap_mm(line)

    def _lap_mm(self, line: Line) -> float:
        if not line.lap_mm and isinstance(self.robot, Simulated):  # format 1 did not store it
            return self.robot.lap_mm
        return line.lap_mm or line.goal_mm

    def _had_time_to_lap(self, test: Line) -> bool:
        """Format 1 gave a long track no more time than a short one."""
        return self._lap_mm(test) <= test.goal_mm


def find_runs(paths: list[Path]) -> list[Record]:
    """A folder that is no run stands for the runs in it, as a sweep's does."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = sorted(manifest.parent for manifest in path.glob(f"*/{files.MANIFEST}"))
        for each in [path] if files.holds_run(path) or not inside else inside:
            found.setdefault(each.resolve(), each)
    records = [Record(Run(path)) for path in found.values()]
    if not any(record.lines for record in records):
        raise UserError("there is no finished episode to report on yet")
    return records
