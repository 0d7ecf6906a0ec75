"""When to warm up, learn, test and finish. Pure functions of the settings and the history."""

import math
from dataclasses import dataclass
from typing import Any

from runtime.api import AlgorithmSettings
from runtime.control.history import History, advance_mm, laps, reached_goal, spread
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
        """The result of a test with these episodes, or None if it needs more.

        A test always runs in full: the mean of one that stopped at a failure would be luck.
        """
        wanted = self.run.test_episodes or 1
        if len(scored) < wanted:
            return None
        result = {"episodes": len(scored), **spread(line["return"] for line in scored)}
        if advance_mm(scored[0]) is None:
            goal = self.solved_return
            solved = goal is not None and result["mean"] >= goal
            return result | {"laps": None, "solved": solved, "goal": goal}
        reached = list(map(reached_goal, scored))
        passed = all(reached[:wanted])
        confirms = self.stops_when_solved and not self.run.realtime
        if passed and confirms and len(scored) < wanted + CONFIRMING_EPISODES:
            return None
        solved = passed and reached.count(False) <= CONFIRMING_MISSES
        return result | {"laps": sum(laps(line) >= 1 for line in scored), "solved": solved}

    def _next_test_step(self, history: History) -> float:
        if self.run.test_every_episodes or not self.run.test_episodes:
            return math.inf
        tested: int = history.last_test["total_steps"] if history.last_test else 0
        early, until, late = (1000, 10_000, 5000) if self.run.env else (150, 1500, 500)
        every = self.run.test_every_steps or (early if tested < until else late)
        return (tested // every + 1) * every
