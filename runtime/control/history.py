"""The kept episodes' lines, and the totals that follow from them."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from runtime.api import Reward
from runtime.episode import COMPLETE, FAILURES, Episode
from runtime.storage.files import Line
from runtime.tasks.driving import GOAL_MM, goal_mm


class History:
    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.lines: list[Line] = []
        self.steps = self.demo_steps = 0
        self.whole_tens_steps = 0
        """Steps that are learned from, with each episode rounded down to a multiple of ten."""
        self.episodes = self.demos = self.stops = 0
        self.driving_s = 0.0
        self.recent_returns: deque[float] = deque(maxlen=20)
        self.last_test: Line | None = None
        """The line that closed it."""
        self.episodes_at_test = 0
        for line in lines:
            self.add(line)

    @property
    def last_number(self) -> int:
        return int(self.lines[-1]["episode"]) if self.lines else 0

    @property
    def solved(self) -> bool:
        return bool(self.last_test and self.last_test["result"]["solved"])

    def add(self, line: Line) -> None:
        self.lines.append(line)
        if line["kind"] == "test":
            if "result" in line:
                self.last_test, self.episodes_at_test = line, self.episodes
            return
        self.whole_tens_steps += line["steps"] // 10 * 10
        if line["kind"] == "demo":
            self.demo_steps += line["steps"]
            self.demos += 1
        else:
            self.steps += line["steps"]
            self.episodes += 1
            unaided = "helped" in line and line["ended_by"] not in ("stop", "takeover")
            self.stops += line["helped"] if unaided else line["ended_by"] in FAILURES
            self.driving_s += line["duration_s"]
            self.recent_returns.append(line["return"])

    def scored_in(self, test: int) -> list[Line]:
        """The episodes of a test that count. One that a pause or a fault cut short does not."""
        latest = self.lines[-(self.last_number - test + 1) :]
        return [line for line in latest if line.get("test") == test and is_scored(line)]


def is_scored(line: Line) -> bool:
    return line["kind"] != "demo" and line["ended_by"] in COMPLETE


def measure(episode: Episode, reward: Reward, lap_mm: float | None = None) -> Line:
    """An episode's own figures. On an env, `return` is in the env's reward, whatever is learned."""
    signals, learned = episode.signals, float(episode.rewards(reward).sum())
    line: Line = {
        "kind": episode.kind,
        "steps": len(episode),
        "return": float(signals["env_reward"].sum()) if "env_reward" in signals else learned,
        "ended_by": episode.ended_by,
        "duration_s": round(float(episode.durations_s.sum()), 6),
    }
    if "x_mm" in signals and "y_mm" in signals:
        line["distance_mm"] = float(np.hypot(*np.diff([signals["x_mm"], signals["y_mm"]])).sum())
    if "progress_mm" in signals:
        line["progress_mm"] = float(signals["progress_mm"][-1] - signals["progress_mm"][0])
    if lap_mm:
        line["lap_mm"] = round(lap_mm, 1)
    if "helped" in signals:
        line["helped"] = bool(signals["helped"][0])
    if "true_x_mm" in signals and "true_y_mm" in signals:
        line["end_mm"] = [round(float(signals[name][-1]), 1) for name in ("true_x_mm", "true_y_mm")]
    return line


def seeds_of(run_seed: int, episode: int) -> tuple[int, int]:
    """For the world and for the policy. They need no saved state, so resuming cannot shift them."""
    world, policy = np.random.SeedSequence([run_seed, episode]).generate_state(2).tolist()
    return world, policy


def advance_mm(line: Line) -> float | None:
    """Along the lane where that is known, else by odometry; None without either."""
    distance_mm: float | None = line.get("progress_mm", line.get("distance_mm"))
    return distance_mm


def laps(line: Line) -> float:
    """Where the lane's length is unknown, the goal's stands in for it."""
    return (advance_mm(line) or 0) / float(line.get("lap_mm", GOAL_MM))


def reached_goal(line: Line) -> bool:
    return (advance_mm(line) or 0) >= goal_mm(line.get("lap_mm"))


def spread(values: Iterable[float]) -> dict[str, Any]:
    array = np.fromiter(values, float)
    figures = {"mean": array.mean(), "std": array.std(), "min": array.min(), "max": array.max()}
    return {name: float(value) for name, value in figures.items()}


def describe_test(line: Line) -> str:
    result = line["result"]
    lapped = "" if result["laps"] is None else f", {result['laps']} of {result['episodes']} lapped"
    return f"Test at step {line['total_steps']:,}: mean return {result['mean']:,.1f}{lapped}."
