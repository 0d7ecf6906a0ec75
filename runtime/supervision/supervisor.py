"""Applies the state machine to the motors. Every episode runs here, so every stop can end it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.acting.episode_loop import Recorder, Script, run_episode
from runtime.driving.task import as_robot
from runtime.episode import Ending, Frame
from runtime.errors import Tell
from runtime.supervision.machine import RELEASED, START_S, ControlState, Transition
from runtime.supervision.wording import FAULTS, STOPS
from runtime.task import Task

VERDICT_S = 1.0


class Stop(NamedTuple):
    """Why the robot stands."""

    ended_by: Ending
    text: str
    fault: bool


class Supervisor:
    def __init__(self, task: Task, tell: Tell) -> None:
        self._task, self._tell = task, tell
        self._robot = as_robot(task)
        self.state = ControlState(task.mode, "idle" if task.mode.attended else "policy")
        self.mode_since_s = 0.0
        self.last_stop: Stop | None = None
        self.changed = asyncio.Event()
        self.closed = asyncio.Event()
        self.recorder: Recorder | None = None
        """The running episode, or the last one."""
        self._episode: asyncio.Task[None] | None = None
        self._judged = asyncio.Event()
        """Clear from a `brake` until it is said whether the policy failed."""
        self._judged.set()
        self._link_problem: str | None = None
        self.failure: Exception | None = None

    def start(self, mode: Literal["policy", "recording"], asked_s: float) -> None:
        # It waits for a fresh frame, which from a very slow camera takes longer.
        within_s = max(START_S, 1.5 * self._robot.body.step_s if self._robot else 0)
        self.apply(self.state.start(mode, asked_s + within_s))

    def halt(self, reason: Ending, who: str) -> None:
        if reason is Ending.STOP and not self._judged.is_set() and self.recorder is not None:
            self.recorder.ended_by = reason
            self._explain(reason, who)
        elif reason is Ending.STOP and self.state.mode == "policy":
            reason = reason if self._episode and self.recorder else Ending.PAUSE  # no step to blame
        self.apply(self.state.halt(reason), who)
        self._judged.set()

    def brake(self, who: str) -> None:
        """Stop now, as for a pause. A Stop that follows soon makes it the policy's failure."""
        if self.state.mode == "policy" and self._episode:
            self._judged.clear()
        self.apply(self.state.halt(Ending.PAUSE), who)

    def hold(self, wait: str | None) -> None:
        """Why no episode could begin now; one of `wording.WAITS`."""
        if wait != self.state.wait:
            self.apply(self.state.hold(wait))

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

    def apply(self, transition: Transition, who: str = "", why: str | None = None) -> None:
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
        if self.state.mode != before.mode:
            self.mode_since_s, self.last_stop = time.perf_counter(), None
        stopped = before.moving or before.mode == "recording" or ended_by is Ending.ESTOP
        if ended_by and stopped and (self.state.mode == "idle" or ended_by in FAULTS):
            self._explain(ended_by, who, why)
        self.changed.set()

    def sense(self) -> None:
        if self._robot and (hazard := self._robot.hazard) != self.state.hazard:
            self.apply(self.state.sense(hazard))
            first = self.last_stop and self.last_stop.ended_by
            if (first, hazard) == (Ending.STALE_CAMERA, Ending.LINK_LOST):  # only the first sign
                self._explain(Ending.LINK_LOST, "")
        if self.state.due_s and time.perf_counter() > self.state.due_s:
            self.apply(self.state.set_off(time.perf_counter()))

    def pass_on_notices(self) -> None:
        while self._task.notices:
            self._tell(self._task.notices.pop(0))
        if self._robot and (problem := self._robot.link.remedy) != self._link_problem:
            self._link_problem = problem
            self._tell(problem or "The link to the robot is up again.")

    async def until(self, condition: Callable[[], object]) -> None:
        """It is looked at again whenever `changed` is set."""
        while not condition():
            self.changed.clear()
            await self.changed.wait()

    async def play(self, script: Script, recorder: Recorder) -> None:
        """Run an episode for `state.driver`. However it goes, `recorder.ended_by` is set."""

        async def choose_in_time(observation: Frame) -> NDArray[Any]:
            action = await script.choose(observation)
            if self.state.due_s:
                self.apply(self.state.set_off(time.perf_counter()))
                if not self._episode:
                    raise asyncio.CancelledError  # here, before the action reaches the motors
            return action

        self.recorder, self.last_stop = recorder, None
        guarded = self._guarded(replace(script, choose=choose_in_time), recorder)
        episode = self._episode = asyncio.create_task(guarded)
        self.apply(self.state.begin_episode())
        try:
            await asyncio.wait([episode])
        finally:
            if not episode.done():
                self.close()
        if not self._judged.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._judged.wait(), VERDICT_S)
            self._judged.set()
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

    def _explain(self, ended_by: Ending, who: str, why: str | None = None) -> None:
        trouble = self._robot and self._robot.trouble
        text = (why or STOPS.get(ended_by, "Stopped.")).format(who=who, trouble=trouble)
        before, self.last_stop = self.last_stop, Stop(ended_by, text, ended_by in FAULTS)
        if self.last_stop.fault and self.last_stop != before:
            self._tell(text)
