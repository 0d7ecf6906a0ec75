"""Tests of the greedy policy: the one that is running, its weights, and its verdict."""

from runtime.acting.policy import Weights
from runtime.storage.history import History
from runtime.storage.lines import Line, Result, spread
from runtime.task import Goal

CONFIRMING_EPISODES, CONFIRMING_MISSES = 20, 2


class Tests:
    def __init__(self, history: History, episodes: int, confirms: bool) -> None:
        """If it `confirms`, a pass must hold over further episodes."""
        self._history, self._episodes, self._confirms = history, episodes or 1, confirms
        self._begun: int | None = None
        self.weights: Weights = {}
        self.wanted = False
        """The operator has asked for one."""

    @property
    def number(self) -> int | None:
        """Of the running test's first episode. A test runs until the history has its result."""
        return None if self._begun == self._history.test else self._begun

    def begin(self, weights: Weights) -> int:
        self._begun, self.weights, self.wanted = self._history.next_number, weights, False
        return self._begun

    def go_on(self, stored: tuple[int, Weights] | None) -> None:
        """With the stored test, if it has no result and nothing was trained after it began."""
        self._begun = None
        if stored:
            later = [line for line in self._history.lines if line.episode >= stored[0]]
            if not any(line.result or line.trains for line in later):
                self._begun, self.weights = stored

    @property
    def tally(self) -> tuple[int, int]:
        """Of the running test: the episodes that have counted, and how many it needs."""
        done = len(self._scored())
        return done, self._episodes + CONFIRMING_EPISODES * (done >= self._episodes)

    def judged(self, line: Line, goal: Goal) -> Line:
        """The line of one of its episodes, with the result if that is the last."""
        result = self.result([*self._scored(), line], goal) if line.scored else None
        return line.model_copy(update={"result": result}) if result else line

    def result(self, scored: list[Line], goal: Goal) -> Result | None:
        """None if it needs more. The mean of a test that stopped at a failure would be luck."""
        if len(scored) < self._episodes:
            return None
        figures = {"episodes": len(scored), **spread(line.return_ for line in scored)}
        if goal.advance_mm is None:
            solved = goal.mean_return is not None and figures["mean"] >= goal.mean_return
            return Result(**figures, laps=None, solved=solved, goal=goal.mean_return)
        reached = [(line.advance_mm or 0) >= line.goal_mm for line in scored]
        passed = all(reached[: self._episodes])
        if passed and self._confirms and len(scored) < self._episodes + CONFIRMING_EPISODES:
            return None
        solved = passed and reached.count(False) <= CONFIRMING_MISSES
        return Result(**figures, laps=sum(line.laps >= 1 for line in scored), solved=solved)

    def _scored(self) -> list[Line]:
        """An episode that a pause or a fault cut short does not count."""
        latest = self._history.lines[(self.number or 0) - self._history.next_number - 1 :]
        return [line for line in latest if line.test == self.number and line.scored]
