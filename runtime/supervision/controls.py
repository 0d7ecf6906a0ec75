"""The operator's side of a run: all that a page, a program or the terminal can do.

`offers` says what each control would do now. A command is checked against it before anything
changes, and the status carries it, so what is shown and what happens cannot differ.
"""

import asyncio
import time
from typing import Any

from runtime.driving.task import RobotTask
from runtime.driving.timing import Delays
from runtime.episode import Ending
from runtime.errors import RefusedError, one_line
from runtime.supervision import wording
from runtime.supervision.activity import Activity, Outcome
from runtime.supervision.commands import ALWAYS, STOPS, Command, Name, Offer
from runtime.supervision.machine import RELEASED
from runtime.supervision.notices import Notices
from runtime.supervision.status import status_of
from runtime.supervision.supervisor import Supervisor
from runtime.task import RunMode

SILENCE_S = 1.0
"""An operator who says nothing for this long, or sees nothing newer, is lost."""
FRESH_S = 0.5
"""One who acts on an older status can only stop."""
LATE_STOP_S = 0.7
"""A toggle this soon after an episode's end was meant to stop it, not to start the next."""
DOUBLE_PRESS_S = 0.5
"""One this soon after a Start blames nobody: the robot has hardly moved."""
_MISSING = {
    "drive": "driving by hand needs a robot, or the simulator with --realtime",
    "put_back": "only a simulated robot can be put back from here",
    "record": "a demonstration needs a training run on a robot, in real time",
}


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
        self.outcome: Outcome | None = None
        self.concluded = asyncio.Event()

    @property
    def idle(self) -> bool:
        return not self._supervisor.state.moving

    def status(self) -> dict[str, Any]:
        status = status_of(self._supervisor, self.history, self._robot)
        status["operator"] = self._operator
        status["notice"] = {"number": self._notices.number, "text": self._notices.text}
        status["controls"] = {name: offer._asdict() for name, offer in self.offers().items()}
        status["timing"]["stop_to_motors_ms"] = self._stop_to_motors.summary_ms()
        self._activity.amend(status)
        if self.outcome:
            status |= {"phase": "finished", "outcome": self.outcome._asdict()}
            status["next"] = self.outcome.lines[0]
        return status

    def offers(self) -> dict[str, Offer]:
        """The controls that this activity has, whoever is in control."""
        state, robot = self._supervisor.state, self._robot
        if state.mode == "closed":
            return {}
        idle = state.mode == "idle"
        start = "Start hands-free" if state.run_mode is RunMode.HANDS_FREE else "Start"
        obstacle = state.obstacle("policy") or (robot.refusal if robot and idle else None)
        offers = {
            "start": Offer(start if state.run_mode.attended else "Go on", obstacle),
            "stop": Offer("Stop: it failed" if state.mode == "policy" else "Finish", anyone=True),
            "pause": Offer("Pause", anyone=True),
            "estop": Offer("Emergency stop", anyone=True),
            "release": Offer("Hand over"),
            **self._activity.offers(),
        }
        toggled = self._toggle()
        offers["toggle"] = offers[toggled]._replace(command=toggled)
        if idle and time.perf_counter() - self._supervisor.mode_since_s < LATE_STOP_S:
            late = offers["toggle"].refusal or "It has only just stopped."
            offers["toggle"] = offers["toggle"]._replace(refusal=late)
        if robot and state.run_mode.real_time:
            offers["drive"] = Offer("Drive")
            if self._activity.keeps_a_run:
                offers["record"] = Offer("Demonstrate", state.obstacle("recording"))
        if robot and robot.simulator:
            offers["put_back"] = Offer("Put back", "Stop it first." if state.moving else None)
        return offers

    def command(
        self, command: Command, received_s: float | None = None
    ) -> asyncio.Future[None] | None:
        """Act at once, or raise RefusedError and change nothing. Slow work gives a future."""
        received_s = received_s or time.perf_counter()
        seen_s = min(command.seen_s or received_s, received_s)
        state = self._supervisor.state
        behind = state.run_mode.real_time and received_s - seen_s > FRESH_S
        name = self._meaning(command, behind)
        if self._operator == command.client:
            self._heard_s = max(self._heard_s, seen_s)
        free = name in ALWAYS or (name == "drive" and command.keys == RELEASED)
        if not free:
            self._check(name, command, behind)
        self._move(name, command, received_s)
        work = self._activity.command(command.model_copy(update={"command": name}))
        if not free and name != "checkpoint":
            self._operator, self._heard_s = command.client, max(self._heard_s, seen_s)
        if name not in ("drive", "heartbeat", "away") and (state.moving or name not in STOPS):
            self._notices.log.info("command", command=name, client=command.client)
        return work

    def release(self, client: str, how: Ending, why: str | None = None) -> None:
        if self._operator == client:
            self._operator, state = None, self._supervisor.state
            if state.mode != "idle" or state.keys != RELEASED:
                self._supervisor.apply(state.lose_operator(how), client, why)

    def check_presence(self) -> None:
        if self._operator and time.perf_counter() - self._heard_s > SILENCE_S:
            self.release(self._operator, Ending.OPERATOR_LOST)

    def conclude(self) -> None:
        """All is saved that will be."""
        self.outcome = self._activity.outcome()
        if failure := self._supervisor.failure:
            cause = one_line(str(failure).strip().rpartition("\n")[2] or type(failure).__name__)
            self.outcome = Outcome("Failed", [cause, *self.outcome.lines], self.outcome.next)
        self.concluded.set()

    def _toggle(self) -> Name:
        """Only a policy that is seen to drive can be blamed."""
        state = self._supervisor.state
        if state.mode == "idle":
            return "start"
        backing = self._robot and self._robot.backing
        fresh = time.perf_counter() - self._supervisor.mode_since_s < DOUBLE_PRESS_S
        resting = state.wait or backing or fresh or not state.run_mode.real_time
        return "pause" if state.mode == "policy" and resting else "stop"

    def _meaning(self, command: Command, behind: bool) -> Name:
        state, supervisor = self._supervisor.state, self._supervisor
        if command.command == "toggle":
            return "pause" if behind and state.moving else self._toggle()
        if command.command == "drive" and command.keys != RELEASED and behind and state.moving:
            return "pause"  # refusing it would leave the keys that are no longer held in force
        just_started = state.mode == "policy" and state.run_mode is RunMode.OPERATOR
        just_started &= not (state.running and supervisor.recorder)
        if command.command == "undo" and (just_started or state.due_s):
            return "pause"  # it is the Start that is meant, not the episode before
        return command.command

    def _check(self, name: Name, command: Command, behind: bool) -> None:
        state, offer = self._supervisor.state, self.offers().get(command.command)
        if state.mode == "closed":
            raise RefusedError("the run has ended")
        if offer is None:
            raise RefusedError(_MISSING.get(name, f"{name} works only in a training run"))
        if not offer.anyone and self._operator not in (None, command.client):
            raise RefusedError(f"{self._operator} has control; anyone may stop the robot")
        if offer.refusal:
            raise RefusedError(offer.refusal)
        if behind:
            raise RefusedError("What you saw was out of date, so that was not carried out.")
        if offer.episode and command.episode not in (None, offer.episode):
            raise RefusedError(f"{name} is for episode {offer.episode}, not {command.episode}")

    def _move(self, name: Name, command: Command, received_s: float) -> None:
        """Carry out what concerns motion."""
        supervisor, state, who = self._supervisor, self._supervisor.state, command.client
        match name:
            case "stop" | "pause" | "estop" | "brake":
                supervisor.brake(who) if name == "brake" else supervisor.halt(Ending(name), who)
                self._stop_to_motors.add(time.perf_counter() - received_s)
            case "undo":
                supervisor.halt(Ending.UNDO, who)
            case "release":
                self.release(who, Ending.HANDED_OVER)
            case "away":
                self.release(who, Ending.OPERATOR_LOST, wording.PAGE_HIDDEN)
            case "start" | "record":
                supervisor.start("policy" if name == "start" else "recording", received_s)
            case "drive" if self._operator in (None, who):  # an onlooker's letting go is nothing
                supervisor.apply(state.press(command.keys, self._activity.keeps_a_run), who)
            case "put_back" if self._robot:
                with supervisor.stopping_on_error():
                    self._robot.put_back()
            case "quit":
                supervisor.close()
