"""When to warm up, learn, test and finish. Pure functions of the settings and the history."""

import math
from dataclasses import dataclass
from typing import Any

from runtime.api import AlgorithmSettings
from runtime.control.history import History, lapped, spread
from runtime.settings import RunSettings
from runtime.storage.files import Line

CONFIRMING_EPISODES, CONFIRMING_MISSES = 20, 2


@dataclass(frozen=True)
class Schedule:
    run: RunSettings
    learning: AlgorithmSettings
    imported_steps: int = 0
    solved_return: float | None = None

    @property
    def automatic(self) -> bool:
        return self.run.operator == "auto"

    @property
    def stops_when_solved(self) -> bool:
        return self.automatic and self.run.steps is None

    @property
    def last_step(self) -> int | None:
        return self.run.budget_steps if self.stops_when_solved else self.run.steps

    @property
    def piece_steps(self) -> int:
        """Steps sent to the learner at a time: enough for the hand-over to cost little."""
        return int(min(max(32 / (self.learning.updates_per_step or 1), 8), 128))

    def warmup_left(self, history: History) -> int:
        experience = self.imported_steps + history.steps + history.demo_steps
        return max(0, self.learning.warmup_steps - experience)

    def acts_at_random(self, history: History) -> bool:
        return self.warmup_left(history) > 0 and not self.run.start_from

    def allowance(self, history: History, running_steps: int = 0) -> int:
        """How many updates all the experience so far has earned."""
        if self.warmup_left(history) > running_steps and not self.out_of_steps(history):
            return 0
        rate = self.learning.updates_per_step
        steps = history.steps + history.demo_steps + running_steps
        if self.learning.learn == "between_episodes":
            steps = history.whole_tens_steps
        initial = self.imported_steps * rate if self.run.updates is None else self.run.updates
        episodes = history.episodes + history.demos
        return int(initial + steps * rate + episodes * self.learning.updates_per_episode)

    def episode_limit(self, history: History) -> tuple[int, str]:
        """The most steps of the next training episode, and its ending if it gets there."""
        cuts = [math.inf if self.last_step is None else self.last_step - history.steps]
        if self.automatic and self.run.robot:  # it goes on from the same pose, so nothing is lost
            cuts.append(self._next_test_step(history) - history.steps)
        if self.acts_at_random(history) and (self.automatic and self.run.robot):
            cuts.append(self.warmup_left(history))
        assert self.run.episode_steps
        cut = min(steps for steps in cuts if steps > 0)
        if cut < self.run.episode_steps:
            return int(cut), "cut"
        return self.run.episode_steps, "time_limit"

    def out_of_steps(self, history: History) -> bool:
        return self.last_step is not None and history.steps >= self.last_step

    def finished(self, history: History) -> bool:
        return self.out_of_steps(history) or (self.stops_when_solved and history.solved)

    def test_due(self, history: History) -> bool:
        if not self.run.test_episodes:
            return False
        if self.out_of_steps(history):  # an automatic run ends by testing its final policy
            tested = history.last_test and history.last_test["total_steps"] == history.steps
            return self.automatic and not tested
        if self.run.test_every_episodes:
            return history.episodes - history.episodes_at_test >= self.run.test_every_episodes
        return history.steps >= self._next_test_step(history) and not self.warmup_left(history)

    def result(self, scored: list[Line]) -> dict[str, Any] | None:
        """The result of a test with these episodes, or None if it needs more."""
        wanted = self.run.test_episodes or 1
        laps = [lap for line in scored if (lap := lapped(line)) is not None]
        returns = spread(line["return"] for line in scored)
        if laps:
            confirms = self.stops_when_solved and not self.run.realtime
            solved = all(laps[:wanted]) and laps.count(False) <= CONFIRMING_MISSES
            wanted += CONFIRMING_EPISODES if confirms else 0
        else:
            solved = self.solved_return is not None and returns["mean"] >= self.solved_return
        given_up = self.automatic and bool(laps) and not solved
        if len(scored) < wanted and not given_up:
            return None
        lap_count = sum(laps) if laps else None
        return {"episodes": len(scored), **returns, "laps": lap_count, "solved": solved}

    def _next_test_step(self, history: History) -> float:
        if self.run.test_every_episodes or not self.run.test_episodes:
            return math.inf
        tested: int = history.last_test["total_steps"] if history.last_test else 0
        early, until, late = (1000, 10_000, 5000) if self.run.env else (150, 1500, 500)
        every = self.run.test_every_steps or (early if tested < until else late)
        return (tested // every + 1) * every
