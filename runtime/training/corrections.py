"""The operator's corrections, undo and trim. One waits here until no episode is running."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from runtime.errors import RefusedError, Tell
from runtime.storage.history import History
from runtime.storage.store import UNDO_DEPTH
from runtime.supervision.commands import Offer
from runtime.threads import settle
from runtime.training.checkpoints import Checkpoints
from runtime.training.journal import Journal

BUSY = "The last undo is not done yet."


class Corrections:
    def __init__(
        self, checkpoints: Checkpoints, journal: Journal, history: History, tell: Tell
    ) -> None:
        self._checkpoints, self._journal = checkpoints, journal
        self._history, self._tell = history, tell
        self._waiting: tuple[int, Callable[[], Awaitable[str]], asyncio.Future[None]] | None = None

    def __bool__(self) -> bool:
        return self._waiting is not None

    def undo_offer(self, unsaved: bool) -> Offer:
        """An automatic test has no undo points, and so goes together with the episode before it."""
        last = self._history.next_number - 1 + unsaved
        among = range(self._history.last_learned or 1, last + 1)
        first = max((n for n in self._checkpoints.undoable if n in among), default=None)
        if first and not self:
            return Offer(f"Undo #{first}" + (f"–{last}" if last > first else ""), episode=first)
        deep = f"Undo goes back {UNDO_DEPTH} episodes at most."
        empty = "There is no episode to undo yet." if not self._history.last_learned else deep
        return Offer("Undo", BUSY if self else empty)

    def trim_offer(self, moving: bool) -> Offer:
        last = self._history.lines[-1] if self._history.lines else None
        if not last or last.kind == "test" or last.episode not in self._checkpoints.undoable:
            return Offer("Fail here", "Only the last episode can be trimmed, and not a test.")
        refusal = BUSY if self else "Stop it first." if moving else None
        return Offer("Fail here", refusal, episode=last.episode)

    def undo(self, unsaved: bool) -> asyncio.Future[None]:
        first = self.undo_offer(unsaved).episode
        assert first
        return self._add(first, partial(self._undo, first))

    def trim(self, steps: int | None) -> asyncio.Future[None]:
        last = self._history.lines[-1]
        if not steps or not 0 < steps <= last.steps:
            raise RefusedError(f"steps must be from 1 to {last.steps}")
        return self._add(last.episode, partial(self._trim, steps))

    async def make(self, reopen: Callable[[int], Awaitable[str]]) -> None:
        """`reopen` is told the first episode that changed, and says what follows from that."""
        assert self._waiting
        first, correction, done = self._waiting
        try:
            self._tell(f"{await correction()} {await reopen(first)}".rstrip())
            settle(done, None)
        except RefusedError as error:  # a file is damaged
            self._tell(str(error))
            settle(done, None, error)
        self._waiting = None

    def _add(self, first: int, correction: Callable[[], Awaitable[str]]) -> asyncio.Future[None]:
        self._waiting = first, correction, (done := asyncio.Future[None]())
        return done

    async def _undo(self, first: int) -> str:
        last = self._history.next_number - 1
        await self._checkpoints.undo(first)
        return f"Undid episodes {first} to {last}." if last > first else f"Undid episode {first}."

    async def _trim(self, steps: int) -> str:
        last = self._history.lines[-1]
        episode = (await self._checkpoints.episode(last.episode)).failing_at(steps)
        await self._checkpoints.undo(last.episode, (episode, self._journal.trimmed(episode, last)))
        return f"Episode {last.episode} now fails at step {steps}."
