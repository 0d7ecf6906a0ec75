"""The kept episodes' lines, and the totals that follow from them."""

from collections import deque
from collections.abc import Iterable

from runtime.episode import Ending
from runtime.storage.lines import Line, Result


class History:
    def __init__(self, lines: Iterable[Line] = ()) -> None:
        self.revision = -1
        """Counts the times that lines were taken back, so that a reader knows to start again."""
        self.replace(lines)

    def replace(self, lines: Iterable[Line]) -> None:
        self.revision += 1
        self.lines: list[Line] = []
        self.steps = self.demo_steps = 0
        self.whole_tens_steps = 0
        """Steps that are learned from, with each episode rounded down to a multiple of ten."""
        self.episodes = self.demos = self.stops = 0
        self.driving_s = 0.0
        self.recent_returns: deque[float] = deque(maxlen=20)
        self.result: Result | None = None
        """Of the last test; and below, its number and how far the run was then."""
        self.test = self.steps_at_test = self.episodes_at_test = 0
        for line in lines:
            self.add(line)

    @property
    def next_number(self) -> int:
        return self.lines[-1].episode + 1 if self.lines else 1

    @property
    def last_learned(self) -> int | None:
        return next((line.episode for line in reversed(self.lines) if line.kind != "test"), None)

    @property
    def solved(self) -> bool:
        return bool(self.result and self.result.solved)

    def add(self, line: Line) -> None:
        self.lines.append(line)
        if line.kind == "test":
            if line.result:
                self.result, self.test = line.result, line.test
                self.steps_at_test, self.episodes_at_test = line.total_steps, self.episodes
            return
        self.whole_tens_steps += line.steps // 10 * 10
        if line.kind == "demo":
            self.demo_steps += line.steps
            self.demos += 1
        else:
            self.steps += line.steps
            self.episodes += 1
            by_a_person = line.helped is None or line.ended_by in (Ending.STOP, Ending.TAKEOVER)
            self.stops += (by_a_person and line.ended_by.failed) + bool(line.helped)
            self.driving_s += line.duration_s
            self.recent_returns.append(line.return_)

    def describe_test(self, result: Result) -> str:
        lapped = "" if result.laps is None else f", {result.laps} of {result.episodes} lapped"
        return f"Test at step {self.steps_at_test:,}: mean return {result.mean:,.1f}{lapped}."
