"""The operator's side of a run: all that a page, a program or the terminal can do."""

import asyncio
import time
from typing import Any

from runtime.driving.task import RobotTask
from runtime.driving.timing import Delays
from runtime.episode import Ending
from runtime.errors import RefusedError
from runtime.supervision.activity import Activity
from runtime.supervision.commands import OF_A_RUN, STOPS, Command
from runtime.supervision.machine import RELEASED
from runtime.supervision.notices import Notices
from runtime.supervision.status import status_of
from runtime.supervision.supervisor import Supervisor

SILENCE_S = 1.0
"""An operator who says nothing for this long is lost."""


class Controls:
    def __init__(
        self, supervisor: Supervisor, activity: Activity, robot: RobotTask | None, notices: Notices
    ) -> None:
        self._supervisor, self._activity = supervisor, activity
        self._robot, self._notices = robot, notices
        self.history, self.episode = activity.history, activity.episode
        self._operator: str | None = None
        self._heard_s = 0.0
        self._stop_to_motors = Delays()

    @property
    def idle(self) -> bool:
        return self._supervisor.state.mode == "idle"

    def status(self) -> dict[str, Any]:
        status = status_of(self._supervisor, self.history, self._robot)
        status["operator"] = self._operator
        status["notice"] = {"number": self._notices.number, "text": self._notices.text}
        status["timing"]["stop_to_motors_ms"] = self._stop_to_motors.summary_ms()
        self._activity.amend(status)
        return status

    def command(
        self, command: Command, received_s: float | None = None
    ) -> asyncio.Future[None] | None:
        """Act on a command at once, or raise UserError. Work that takes time gives a future."""
        name, moving = command.command, self._supervisor.state.driver
        if name in OF_A_RUN and not self._activity.keeps_a_run:
            raise RefusedError(f"{name} works only in a training run")
        self._move(command, received_s or time.perf_counter())
        if name not in ("drive", "heartbeat") and (moving or not command.stops):
            self._notices.log.info("command", command=name, client=command.client)
        return self._activity.command(command)

    def release(self, client: str) -> None:
        if self._operator == client:
            self._operator, state = None, self._supervisor.state
            if state.mode != "idle" or state.keys != RELEASED:
                self._supervisor.apply(state.lose_operator())

    def check_presence(self) -> None:
        if self._operator and time.perf_counter() - self._heard_s > SILENCE_S:
            self.release(self._operator)

    def _move(self, command: Command, received_s: float) -> None:
        """Carry out what concerns motion."""
        name, state, apply = command.command, self._supervisor.state, self._supervisor.apply
        if name in STOPS:
            apply(state.halt(Ending(name)))
            self._stop_to_motors.add(time.perf_counter() - received_s)
        if self._operator == command.client:
            self._heard_s = received_s
        if name == "release":
            self.release(command.client)
        if name in STOPS or name in ("release", "heartbeat", "checkpoint"):
            return
        if command.stops and self._operator not in (None, command.client):
            return  # an onlooker who lets go of a key changes nothing
        if name in ("drive", "record") and not (self._robot and state.run_mode.real_time):
            raise RefusedError("driving by hand needs a robot, or the simulator with --realtime")
        if self._operator not in (None, command.client):
            raise RefusedError(f"{self._operator} has control; anyone may stop the robot")
        if not command.stops:
            self._operator, self._heard_s = command.client, received_s

        match name:
            case "start" | "record":
                apply(state.start("policy" if name == "start" else "recording"))
            case "drive":
                apply(state.press(command.keys))
            case "undo" | "trim":
                apply(state.halt(Ending.UNDO if name == "undo" else Ending.PAUSE))
            case "put_back":
                if not (self._robot and self._robot.simulator):
                    raise RefusedError("only a simulated robot can be put back from here")
                if not self.idle:
                    raise RefusedError("stop the running episode first")
                with self._supervisor.stopping_on_error():
                    self._robot.put_back()
            case "quit":
                self._supervisor.close()
