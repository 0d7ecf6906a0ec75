"""When to warm up, learn, test and finish. Pure functions of the settings and the history."""

import math
from dataclasses import dataclass

from runtime.api import AlgorithmSettings, RolloutSettings
from runtime.episode import Ending
from runtime.settings.run import RunSettings
from runtime.storage.history import History
from runtime.task import RunMode


@dataclass(frozen=True)
class Schedule:
    run: RunSettings
    learning: AlgorithmSettings
    mode: RunMode
    imported_steps: int = 0

    @property
    def stops_when_solved(self) -> bool:
        return not self.mode.attended and self.run.steps is None

    @property
    def confirms(self) -> bool:
        """A pass that would end the run must hold over further episodes, where those are cheap."""
        return self.stops_when_solved and not self.mode.real_time

    @property
    def last_step(self) -> int | None:
        return self.run.budget_steps if self.stops_when_solved else self.run.steps

    @property
    def on_policy(self) -> bool:
        """Steps that older weights choose are wasted."""
        return isinstance(self.learning, RolloutSettings)

    def piece_due(self, history: History, sent_steps: int, ready_steps: int) -> bool:
        """Of a running episode: a rollout's end, or enough for the hand-over to cost little."""
        if self.on_policy:
            return self.allowance(history, ready_steps) > self.allowance(history, sent_steps)
        piece_steps = int(min(max(32 / (self.learning.updates_per_step or 1), 8), 128))
        return ready_steps - sent_steps >= piece_steps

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
        if isinstance(self.learning, RolloutSettings):
            return steps // self.learning.rollout_steps
        if self.learning.learn == "between_episodes":
            steps = history.whole_tens_steps
        initial = self.imported_steps * rate if self.run.updates is None else self.run.updates
        initial += self.learning.pretraining_updates * bool(self.run.replay_from)
        episodes = history.episodes + history.demos
        return int(initial + steps * rate + episodes * self.learning.updates_per_episode)

    def episode_limit(self, history: History) -> tuple[int, Ending]:
        """The most steps of the next training episode, and its ending if it gets there."""
        cuts = [math.inf if self.last_step is None else self.last_step - history.steps]
        if self.run.robot and not self.mode.attended:  # it goes on from the same pose
            cuts.append(self._next_test_step(history) - history.steps)
            cuts.append(self.warmup_left(history) * self.acts_at_random(history))
        assert self.run.episode_steps
        cut = min(steps for steps in cuts if steps > 0)
        if cut < self.run.episode_steps:
            return int(cut), Ending.CUT
        return self.run.episode_steps, Ending.TIME_LIMIT

    def out_of_steps(self, history: History) -> bool:
        return self.last_step is not None and history.steps >= self.last_step

    def finished(self, history: History) -> bool:
        return self.out_of_steps(history) or (self.stops_when_solved and history.solved)

    def test_due(self, history: History) -> bool:
        if not self.run.test_episodes:
            return False
        if self.out_of_steps(history):  # an unattended run ends by testing its final policy
            tested = history.result and history.steps_at_test == history.steps
            return not (self.mode.attended or tested)
        if self.run.test_every_episodes:
            return history.episodes - history.episodes_at_test >= self.run.test_every_episodes
        return history.steps >= self._next_test_step(history) and not self.warmup_left(history)

    def _next_test_step(self, history: History) -> float:
        if self.run.test_every_episodes or not self.run.test_episodes:
            return math.inf
        tested = history.steps_at_test
        early, until, late = (1000, 10_000, 5000) if self.run.env else (150, 1500, 500)
        every = self.run.test_every_steps or (early if tested < until else late)
        return (tested // every + 1) * every
