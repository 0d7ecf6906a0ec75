"""The safety layer: applies the state machine to the motors, and watches for faults."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from structlog.typing import FilteringBoundLogger

from runtime.control.commands import STOPS, Command
from runtime.control.episode_loop import Recorder, Script, run_episode
from runtime.control.machine import HAZARDS, RELEASED, State, Transition
from runtime.episode import Frame
from runtime.errors import RefusedError
from runtime.tasks.robot_task import RobotTask
from runtime.tasks.task import Task
from runtime.tasks.timing import Delays

SILENCE_S = 1.0
"""An operator who says nothing for this long is lost."""
WATCH_S = 0.02

FAULTS = HAZARDS | {
    "operator_lost": "The operator went silent, so the robot was stopped.",
    "needs_help": "The robot has lost the lane. Put it back, then press Enter.",
    "late_policy": "The policy was late, so the robot was stopped.",
}


class Cockpit:
    def __init__(self, task: Task, say: Callable[[str], None]) -> None:
        self.task, self._say = task, say
        self.robot = task if isinstance(task, RobotTask) else None
        self.state = State(task.automatic, "policy" if task.automatic else "idle", task.hands_free)
        self.changed = asyncio.Event()
        self.closed = asyncio.Event()
        self.recorder: Recorder | None = None
        """The running episode, or the last one."""
        self.operator: str | None = None
        self.notice: tuple[int, str] = (0, "")
        """The latest message to the operator, numbered."""
        self.log: FilteringBoundLogger | None = None
        self.stop_to_motors = Delays()
        self.checks: list[Callable[[], None]] = []
        """The watchdog calls these. One that raises ends the run."""
        self._heard_s = 0.0
        self._episode: asyncio.Task[str] | None = None

    def tell(self, text: str) -> None:
        self.notice = self.notice[0] + 1, text
        self._say(text)
        if self.log:
            self.log.info("notice", text=text)

    def pass_on_notices(self) -> None:
        while self.task.notices:
            self.tell(self.task.notices.pop(0))

    def obey(self, command: Command, received_s: float) -> None:
        """Carry out what concerns motion, at once. Raises UserError to refuse."""
        name = command.command
        if name in STOPS:
            self.apply(self.state.halt(name))
            self.stop_to_motors.add(time.perf_counter() - received_s)
        if self.operator == command.client:
            self._heard_s = received_s
        if name == "release":
            self.release(command.client)
        if name in STOPS or name in ("release", "heartbeat", "checkpoint"):
            return
        if command.stops and self.operator not in (None, command.client):
            return  # an onlooker who lets go of a key changes nothing
        if name in ("drive", "record") and not (self.robot and self.task.paced):
            raise RefusedError("driving by hand needs a robot, or the simulator with --realtime")
        if self.operator not in (None, command.client):
            raise RefusedError(f"{self.operator} has control; anyone may stop the robot")
        if not command.stops:
            self.operator, self._heard_s = command.client, received_s

        match name:
            case "start" | "record":
                self.apply(self.state.start("policy" if name == "start" else "recording"))
            case "drive":
                self.apply(self.state.press(command.keys))
            case "undo" | "trim":
                self.apply(self.state.halt("undo" if name == "undo" else "pause"))
            case "put_back":
                self._put_back()
            case "quit":
                self.close("quit")

    def release(self, client: str) -> None:
        if self.operator == client:
            self.operator = None
            if self.state.mode != "idle" or self.state.keys != RELEASED:
                self.apply(self.state.lose_operator())

    def close(self, reason: str) -> None:
        self.apply(self.state.close(reason))
        self.pass_on_notices()
        self.closed.set()

    def apply(self, transition: Transition) -> None:
        before, (self.state, ended_by) = self.state, transition
        if ended_by:
            self.task.stop()
            if self._episode and self.recorder is not None and self._episode.cancel():
                self.recorder.ended_by, self._episode = ended_by, None
        if self.robot and not self._episode:
            if self.state.keys != RELEASED:
                self.robot.reposition(*self.state.keys)
            elif before.keys != RELEASED:
                self.robot.stop()
        if self.robot and self.state.mode == "idle":
            self.robot.stand_down()
        was_moving = before.driver or before.keys != RELEASED
        if ended_by in FAULTS and was_moving:
            self.tell(FAULTS[ended_by])
        self.changed.set()

    async def policy_may_drive(self) -> None:
        while self.state.driver != "policy":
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
                self.close("quit")
        if recorder.ended_by and episode.cancelled():
            self.apply(self.state.end_episode(None))
        else:
            episode.result()

    async def by_hand(self, observation: Frame) -> NDArray[Any]:
        return np.array(self.state.keys, np.float32)

    async def watch(self) -> None:
        """The watchdog."""
        while True:
            await asyncio.sleep(WATCH_S)
            self.sense()
            self.pass_on_notices()
            if self.operator and time.perf_counter() - self._heard_s > SILENCE_S:
                self.release(self.operator)
            for check in self.checks:
                check()

    def sense(self) -> None:
        if self.robot and (hazard := self.robot.hazard) != self.state.hazard:
            self.apply(self.state.sense(hazard))

    async def _guarded(self, script: Script, recorder: Recorder) -> str:
        """Stops the motors in the very turn of the loop in which the episode ends."""
        try:
            ended_by = await run_episode(self.task, script, recorder)
        except Exception:
            self._episode, recorder.ended_by = None, "error"
            self.apply(self.state.close("error"))  # the error itself ends the program
            raise
        self._episode, recorder.ended_by = None, ended_by
        self.task.stop()
        self.apply(self.state.end_episode(ended_by))
        return ended_by

    def _put_back(self) -> None:
        if not (self.robot and self.robot.simulator):
            raise RefusedError("only a simulated robot can be put back on the lane from here")
        if self.state.mode != "idle":
            raise RefusedError("stop the running episode first")
        self.robot.put_back()
