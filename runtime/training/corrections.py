"""The operator's corrections, undo and trim. They wait here until no episode is running."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from runtime.errors import RefusedError, Tell
from runtime.storage.history import History
from runtime.threads import settle
from runtime.training.checkpoints import Checkpoints
from runtime.training.journal import Journal

MAX_WAITING = 16
Correction = Callable[[], Awaitable[int]]


class Corrections:
    def __init__(
        self, checkpoints: Checkpoints, journal: Journal, history: History, tell: Tell
    ) -> None:
        self._checkpoints, self._journal = checkpoints, journal
        self._history, self._tell = history, tell
        self._waiting: deque[tuple[Correction, asyncio.Future[None]]] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def undo(self, running: bool) -> asyncio.Future[None]:
        return self._add(partial(self._undo, self._history.next_number if running else None))

    def trim(self, episode: int | None, steps: int | None) -> asyncio.Future[None]:
        return self._add(partial(self._trim, episode, steps))

    async def make_next(self, reopen: Callable[[int], Awaitable[None]]) -> None:
        """`reopen` is told the first episode that changed."""
        correction, done = self._waiting[0]
        try:
            await reopen(await correction())
            settle(done, None)
        except RefusedError as error:
            self._tell(str(error))
            settle(done, None, error)
        self._waiting.popleft()

    def _add(self, correction: Correction) -> asyncio.Future[None]:
        if len(self._waiting) >= MAX_WAITING:
            raise RefusedError("still busy with earlier commands")
        self._waiting.append((correction, asyncio.Future()))
        return self._waiting[-1][1]

    async def _undo(self, running_episode: int | None) -> int:
        last = self._history.next_number - 1
        if running_episode and running_episode > last:
            raise RefusedError("that episode had not taken a step, so there is nothing to undo")
        # An automatic test goes together with the episode before it.
        first = await self._checkpoints.undo(range(self._history.last_learned or 1, last + 1))
        self._tell(f"Undid episode {first}" + (f" to {last}." if last > first else "."))
        return first

    async def _trim(self, number: int | None, steps: int | None) -> int:
        last = self._history.lines[-1] if self._history.lines else None
        if not (last and number) or number != last.episode or last.kind == "test":
            raise RefusedError("only the last episode can be trimmed, and not if it is a test")
        if not steps or not 0 < steps <= last.steps:
            raise RefusedError(f"steps must be from 1 to {last.steps}")
        episode = (await self._checkpoints.episode(number)).failing_at(steps)
        line = self._journal.trimmed(episode, last)
        await self._checkpoints.undo(range(number, number + 1), (episode, line))
        self._tell(f"Episode {number} now fails at step {steps}.")
        return number
