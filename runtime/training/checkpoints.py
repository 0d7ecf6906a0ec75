"""Moves the learner's state to and from the run directory: backups, undo points, restoring."""

import asyncio
import contextlib

from runtime.acting.policy import Weights
from runtime.episode import Episode
from runtime.errors import RefusedError, Tell, UserError
from runtime.learning.trainer import Trainer
from runtime.storage.lines import Line
from runtime.storage.store import UNDO_DEPTH
from runtime.storage.writer import Writer

LAST_BACKUP_S = 60
REFILL_WAIT_S = 2
"""A longer refill of replay goes on while the robot drives."""


class Checkpoints:
    def __init__(self, trainer: Trainer, writer: Writer, tell: Tell) -> None:
        self._trainer, self._writer, self._tell = trainer, writer, tell
        self._store = writer.store
        self._turn = asyncio.Lock()
        """Keeps a state from before an undo from being written after it."""
        self._in_step = False
        """False while the learner holds something other than what the files describe."""
        self.undoable: list[int] = []
        """The episodes that have an undo point, or are about to."""
        self._refill: asyncio.Future[list[str]]
        self._wanted = asyncio.Event()
        self._next_backup: asyncio.Future[None] = asyncio.Future()

    async def back_up_every(self, period_s: float) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(period_s):
                    await self._wanted.wait()
            asked = self._wanted.is_set()
            self._wanted.clear()
            done, self._next_backup = self._next_backup, asyncio.Future()
            await self.back_up()
            done.set_result(None)
            if asked:
                self._tell("Checkpoint saved.")

    def ask_for_backup(self) -> asyncio.Future[None]:
        """However often this is called, one backup at most is waiting."""
        self._wanted.set()
        return asyncio.shield(self._next_backup)

    async def back_up(self) -> None:
        async with self._turn:
            if self._in_step:
                await self._writer(self._store.add_checkpoint, await self._trainer.state())
                self._writer.log.info("checkpoint", updates=self._trainer.latest.updates)

    async def close(self) -> list[Line]:
        """The last backup. Returns the lines that are on disk."""
        try:
            if self._refill.done():  # or else nothing has been learned since it was restored
                await asyncio.wait_for(self.back_up(), LAST_BACKUP_S)
        except TimeoutError:
            raise UserError("the learner hangs; the episodes are saved for `resume`") from None
        return await self._writer(self._store.run.lines)

    async def keep_policy(self, test: int, weights: Weights) -> None:
        await self._writer(self._store.add_policy, test, weights)

    async def latest_policy(self) -> tuple[int, Weights] | None:
        """Of the last test that began, with that test's number."""
        try:
            return await self._writer(self._store.run.latest_policy)
        except UserError as error:
            self._tell(str(error))
            return None

    async def keep_undo_point(self, state: asyncio.Future[bytes], episode: int) -> None:
        self.undoable = sorted({*self.undoable, episode})[-UNDO_DEPTH:]
        async with self._turn:
            await self._writer(self._store.add_checkpoint, await state, episode)

    async def restore(self) -> list[Line]:
        """Bring the learner to what the run directory holds, and return its lines."""
        run = self._store.run
        async with self._turn:
            lines = await self._writer(run.lines)
            state = await self._writer(run.newest_state)
            if state is None:
                self._tell("No checkpoint is whole, so learning starts again from the episodes.")
            experience = await self._writer(run.experience, lines)
            self._refill = await self._trainer.restore(state, experience)
            self._refill.add_done_callback(self._tell_problems)
            await asyncio.wait([self._refill], timeout=REFILL_WAIT_S)
            if not self._refill.done():
                self._tell("Learning goes on once the stored episodes have been read.")
            elif failure := self._refill.exception():
                raise failure
            self._in_step, self.undoable = True, sorted(await self._writer(self._store.undo_points))
        return lines

    async def undo(self, number: int, replacement: tuple[Episode, Line] | None = None) -> None:
        """Go back to before this episode; `restore` next."""
        async with self._turn:
            await self._writer(self._store.check_undo, number)
            self._in_step = False
            await self._writer(self._store.undo, number, replacement)

    async def episode(self, number: int) -> Episode:
        try:
            return await asyncio.to_thread(self._store.run.episode, number)
        except UserError as error:
            raise RefusedError(str(error)) from None

    def _tell_problems(self, refill: asyncio.Future[list[str]]) -> None:
        """A failure ends the learner, and its watchdog reports that."""
        for problem in [] if refill.exception() else refill.result():
            self._tell(problem)
