"""Sends the learner a running episode in pieces, and lets it make the updates that they earn."""

import asyncio

from runtime.acting.episode_loop import Recorder
from runtime.learning.trainer import Trainer
from runtime.storage.history import History
from runtime.task import AFTER_COMMAND_S
from runtime.training.schedule import Schedule


class Stream:
    def __init__(
        self, recorder: Recorder, trainer: Trainer, schedule: Schedule, history: History
    ) -> None:
        self._recorder, self._trainer = recorder, trainer
        self._schedule, self._history = schedule, history
        self._sent_steps = 0
        self._sending: asyncio.Task[None] | None = None

    async def after_step(self) -> None:
        if self._sending and self._sending.done():
            self._sending.result()  # an error in it must stop the motors too
        if not self._schedule.piece_due(self._history, self._sent_steps, len(self._recorder) - 1):
            return
        if self._trainer.lockstep:
            await self._trainer.catch_up()
            self._send_a_piece()
            if self._schedule.on_policy:
                await self._trainer.catch_up()
        else:
            self._sending = asyncio.create_task(self._send_after_the_command())

    async def _send_after_the_command(self) -> None:
        await asyncio.sleep(AFTER_COMMAND_S)
        self._send_a_piece()

    def _send_a_piece(self) -> None:
        """The newest step is held back, as a Stop would make it fail."""
        ready = len(self._recorder) - 1
        if ready > self._sent_steps and not self._recorder.ended_by:
            self._trainer.feed(self._recorder.episode(self._sent_steps, ready))
            self._sent_steps = ready
            self._trainer.allow(self._schedule.allowance(self._history, ready))

    def send_the_rest(self) -> None:
        self._trainer.feed(self._recorder.episode(self._sent_steps))
