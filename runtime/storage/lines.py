"""A line of the index: the summary of one episode. docs/runs.md says what each key means."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field

from runtime.api import Reward
from runtime.episode import Ending, Episode, Kind
from runtime.task import Goal

_FORMAT_1_GOAL_MM = 3000.0
_FROM_SIGNALS = {
    "distance_mm": {"x_mm", "y_mm"},
    "progress_mm": {"progress_mm"},
    "end_mm": {"true_x_mm", "true_y_mm"},
    "helped": {"helped"},
}


class Result(BaseModel, frozen=True):
    """Of a test. It is in the line of the test's last episode."""

    episodes: int
    mean: float
    std: float
    min: float
    max: float
    laps: int | None
    solved: bool
    goal: float | None = 0.0
    """The mean that solves an env; None if it names none."""


class Line(BaseModel, frozen=True):
    episode: int = Field(ge=1)
    kind: Kind
    steps: int
    return_: float = Field(alias="return")
    ended_by: Ending
    duration_s: float
    total_steps: int
    updates: int
    metrics: dict[str, float] = {}
    test: int = 0
    result: Result | None = None
    distance_mm: float | None = None
    progress_mm: float | None = None
    commanded_mm: float | None = None
    goal_mm: float = _FORMAT_1_GOAL_MM
    lap_mm: float | None = None
    end_mm: list[float] | None = None
    helped: bool | None = None

    @classmethod
    def of(cls, episode: Episode, reward: Reward, goal: Goal, /, **place: Any) -> Self:
        """`place` is the rest: where the episode stands in its run."""
        signals, learned = episode.signals, float(episode.rewards(reward).sum())
        figures: dict[str, Any] = {
            "kind": episode.kind,
            "steps": len(episode),
            "return": float(signals["env_reward"].sum()) if "env_reward" in signals else learned,
            "ended_by": episode.ended_by,
            "duration_s": round(float(episode.durations_s.sum()), 6),
            "goal_mm": goal.advance_mm and round(goal.advance_mm, 1),
            "lap_mm": goal.lap_mm and round(goal.lap_mm, 1),
        }
        has = {key for key, needed in _FROM_SIGNALS.items() if needed <= signals.keys()}
        if "distance_mm" in has:
            figures["distance_mm"] = np.hypot(*np.diff([signals["x_mm"], signals["y_mm"]])).sum()
        elif "speed_mm_s" in signals:
            figures["commanded_mm"] = signals["speed_mm_s"][1:] @ episode.durations_s
        if "progress_mm" in has:
            figures["progress_mm"] = signals["progress_mm"][-1] - signals["progress_mm"][0]
        if "end_mm" in has:
            figures["end_mm"] = [round(signals[f"true_{axis}_mm"][-1].item(), 1) for axis in "xy"]
        if "helped" in has:
            figures["helped"] = bool(signals["helped"][0])
        return cls.model_validate(place | {k: v for k, v in figures.items() if v is not None})

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def is_whole(self, signals: Collection[str]) -> bool:
        """It has every key that a task with these signals gives it."""
        measured = {key for key, needed in _FROM_SIGNALS.items() if needed.issubset(signals)}
        return {"test" if self.kind == "test" else "metrics", *measured} <= self.model_fields_set

    @property
    def trains(self) -> bool:
        """It counts in the run's steps."""
        return self.kind in ("warmup", "train")

    @property
    def scored(self) -> bool:
        return self.kind != "demo" and self.ended_by.complete

    @property
    def advance_mm(self) -> float | None:
        """By the best measure that there is: along the lane, by odometry, or as commanded."""
        measures = self.progress_mm, self.distance_mm, self.commanded_mm
        return next((each for each in measures if each is not None), None)

    @property
    def laps(self) -> float:
        """Where the lane's length is unknown, the goal stands in for it."""
        return (self.advance_mm or 0) / (self.lap_mm or self.goal_mm)


def spread(values: Iterable[float]) -> dict[str, Any]:
    array = np.fromiter(values, float)
    return {name: float(getattr(array, name)()) for name in ("mean", "std", "min", "max")}
