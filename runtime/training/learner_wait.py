"""Holding the robot while the learner catches up, and how far that is."""

from typing import Any

from runtime.learning.trainer import Trainer
from runtime.supervision.status import progress
from runtime.supervision.supervisor import Supervisor


class LearnerWait:
    def __init__(self, trainer: Trainer, supervisor: Supervisor) -> None:
        self._trainer, self._supervisor = trainer, supervisor
        self._learned_before = 0

    def hold(self) -> None:
        if self._supervisor.state.wait != "learning":
            self._learned_before = self._trainer.latest.updates
            self._supervisor.hold("learning")

    async def caught_up(self) -> bool:
        """Wait for the learner, but not past a command that should come first."""
        if self._trainer.behind:
            self.hold()
        self._supervisor.changed.clear()
        return await self._trainer.catch_up(unless=self._supervisor.changed)

    def progress(self) -> dict[str, Any]:
        done = self._trainer.latest.updates - self._learned_before
        total = self._trainer.allowance - self._learned_before
        return progress(f"Learning: {done:,} of {total:,} updates", done, total)
