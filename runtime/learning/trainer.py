"""Keeps the learner supplied with steps, and the actor with weights."""

import asyncio
from pathlib import Path

from runtime.episode import Episode
from runtime.learning.learner import Progress
from runtime.learning.process import LearnerProcess


class Trainer:
    """In lockstep, the actor gets weights only from `catch_up`, at points that the steps fix, so
    a seed gives the same run. Otherwise it gets each new version and never waits.
    """

    def __init__(self, learner: LearnerProcess, *, lockstep: bool) -> None:
        self._learner, self.lockstep, self.check = learner, lockstep, learner.check
        self.latest: Progress
        self.published: Progress
        """What the actor uses."""
        self.allowance = 0
        self._busy = asyncio.Lock()
        self._work, self._answered = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            while self.behind:
                async with self._busy:
                    self.latest = await self._learner.call("learn", self.allowance)
                if not self.lockstep:
                    self.published = self.latest
                self._answered.set()

    @property
    def behind(self) -> bool:
        return self.latest.updates < self.allowance

    def feed(self, piece: Episode) -> None:
        # A failure here ends the learner, and its watchdog reports the cause.
        self._learner.call("add", piece)

    def allow(self, updates: int) -> None:
        """Let the learner go on until it has made this many updates in all."""
        self.allowance = updates
        self._work.set()

    async def catch_up(self, unless: asyncio.Event | None = None) -> bool:
        """Wait until every allowed update is made. False if `unless` was set first."""
        while self.behind:
            if unless and unless.is_set():
                return False
            self._answered.clear()
            await self._answered.wait()
        self.published = self.latest
        return True

    def state(self) -> asyncio.Future[bytes]:
        """Taken between two updates, before any step that is fed after this call."""
        return self._learner.call("state")

    async def restore(
        self, state: bytes | None, experience: list[Path]
    ) -> asyncio.Future[list[str]]:
        """Returns once the actor has its weights. Replay then fills, before any later call is
        answered, and the future gives what was wrong with its files.
        """
        self.allowance = 0
        async with self._busy:
            await self._learner.call("restore", state)
            self.latest = self.published = await self._learner.call("learn", 0)
            return self._learner.call("refill", experience)
