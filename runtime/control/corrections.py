"""The operator's corrections, undo and trim. They wait here until no episode is running."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from runtime.api import Reward
from runtime.control.history import History, measure
from runtime.control.keeper import Keeper
from runtime.errors import RefusedError
from runtime.threads import settle_with

MAX_WAITING = 16
Correction = Callable[[History], Awaitable[int]]


class Corrections:
    def __init__(self, keeper: Keeper, reward: Reward, tell: Callable[[str], None]) -> None:
        self._keeper, self._reward, self._tell = keeper, reward, tell
        self._waiting: deque[tuple[Correction, asyncio.Future[None]]] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def undo(self, running_episode: int | None) -> asyncio.Future[None]:
        return self._add(partial(self._undo, running_episode))

    def trim(self, episode: int | None, steps: int | None) -> asyncio.Future[None]:
        return self._add(partial(self._trim, episode, steps))

    async def make_next(self, history: History, reopen: Callable[[int], Awaitable[None]]) -> None:
        """`reopen` is told the first episode that changed."""
        correction, done = self._waiting[0]
        try:
            await reopen(await correction(history))
            if not done.done():
                done.set_result(None)
        except RefusedError as error:
            self._tell(str(error))
            settle_with(done, error)
        self._waiting.popleft()

    def _add(self, correction: Correction) -> asyncio.Future[None]:
        if len(self._waiting) >= MAX_WAITING:
            raise RefusedError("still busy with earlier commands")
        self._waiting.append((correction, asyncio.Future()))
        return self._waiting[-1][1]

    async def _undo(self, running_episode: int | None, history: History) -> int:
        last = history.last_number
        if running_episode and running_episode > last:
            raise RefusedError("that episode had not taken a step, so there is nothing to undo")
        # An automatic test goes together with the episode before it.
        learned = (line["episode"] for line in reversed(history.lines) if line["kind"] != "test")
        first = await self._keeper.undo(range(next(learned, 1), last + 1))
        self._tell(f"Undid episode {first}" + (f" to {last}." if last > first else "."))
        return first

    async def _trim(self, number: int | None, steps: int | None, history: History) -> int:
        last = history.lines[-1] if history.lines else None
        if not (last and number) or number != last["episode"] or last["kind"] == "test":
            raise RefusedError("only the last episode can be trimmed, and not if it is a test")
        if not steps or not 0 < steps <= last["steps"]:
            raise RefusedError(f"steps must be from 1 to {last['steps']}")
        episode = (await self._keeper.episode(number)).failing_at(steps)
        line = last | measure(episode, self._reward)
        line["total_steps"] -= 0 if last["kind"] == "demo" else last["steps"] - steps
        await self._keeper.undo(range(number, number + 1), (episode, line))
        self._tell(f"Episode {number} now fails at step {steps}.")
        return number
