"""Applies the state machine to the motors. Every episode runs here, so every stop can end it."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.acting.episode_loop import Recorder, Script, run_episode
from runtime.driving.task import RobotTask
from runtime.episode import Ending, Frame
from runtime.errors import Tell
from runtime.supervision.machine import HAZARDS, RELEASED, ControlState, Transition
from runtime.task import Task

FAULTS = HAZARDS | {
    Ending.OPERATOR_LOST: "The operator went silent, so the robot was stopped.",
    Ending.NEEDS_HELP: "The robot has lost the lane. Put it back, then press Enter.",
    Ending.LATE_POLICY: "The policy was late, so the robot was stopped.",
}


class Supervisor:
    def __init__(self, task: Task, tell: Tell) -> None:
        self._task, self._tell = task, tell
        self._robot = task if isinstance(task, RobotTask) else None
        self.state = ControlState(task.mode, "idle" if task.mode.attended else "policy")
        self.changed = asyncio.Event()
        self.closed = asyncio.Event()
        self.recorder: Recorder | None = None
        """The running episode, or the last one."""
        self._episode: asyncio.Task[None] | None = None
        self.failure: Exception | None = None

    def close(self, reason: Ending = Ending.QUIT) -> None:
        self.apply(self.state.close(reason))
        self.closed.set()

    @contextlib.contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """Whatever goes wrong within, the motors stop, and the first such error ends the run."""
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error
            self.close(Ending.ERROR)

    def apply(self, transition: Transition) -> None:
        before, (self.state, ended_by) = self.state, transition
        if ended_by:
            self._task.stop()
            if self._episode and self.recorder is not None and self._episode.cancel():
                self.recorder.ended_by, self._episode = ended_by, None
        if self._robot and not self._episode:
            if self.state.keys != RELEASED:
                with self.stopping_on_error():
                    self._robot.reposition(*self.state.keys)
            elif before.keys != RELEASED:
                self._robot.stop()
        if self._robot and self.state.mode == "idle":
            self._robot.stand_down()
        was_moving = before.driver or before.keys != RELEASED
        if ended_by in FAULTS and was_moving:
            self._tell(FAULTS[ended_by])
        self.changed.set()

    def sense(self) -> None:
        if self._robot and (hazard := self._robot.hazard) != self.state.hazard:
            self.apply(self.state.sense(hazard))

    def pass_on_notices(self) -> None:
        while self._task.notices:
            self._tell(self._task.notices.pop(0))

    async def until(self, condition: Callable[[], object]) -> None:
        """It is looked at again whenever `changed` is set."""
        while not condition():
            self.changed.clear()
            await self.changed.wait()

    async def play(self, script: Script, recorder: Recorder) -> None:
        """Run an episode for `state.driver`. However it goes, `recorder.ended_by` is set."""
        self.recorder = recorder
        episode = self._episode = asyncio.create_task(self._guarded(script, recorder))
        self.apply(self.state.begin_episode())
        try:
            await asyncio.wait([episode])
        finally:
            if not episode.done():
                self.close()
        if self.state.running:  # something else has ended it
            self.apply(self.state.end_episode(None))

    async def by_hand(self, observation: Frame) -> NDArray[Any]:
        return np.array(self.state.keys, np.float32)

    async def _guarded(self, script: Script, recorder: Recorder) -> None:
        """Stops the motors in the very turn of the loop in which the episode ends."""
        with self.stopping_on_error():
            recorder.ended_by = await run_episode(self._task, script, recorder)
            self._episode = None
            self._task.stop()
            self.apply(self.state.end_episode(recorder.ended_by))
