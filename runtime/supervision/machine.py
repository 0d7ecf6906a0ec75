"""The operator's state machine: who may drive. It does no I/O, and stopping always wins.

Each method returns the next state and, if the motors must stop, how a running episode ends.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from runtime.episode import Ending
from runtime.errors import RefusedError
from runtime.supervision.wording import HAZARDS, WAITS
from runtime.task import RunMode

Mode = Literal["idle", "policy", "takeover", "recording", "closed"]
Driver = Literal["policy", "human"]
Keys = tuple[float, float]
"""Speed and steering, each from -1 to 1."""
RELEASED: Keys = (0.0, 0.0)

ROUTINE = frozenset({Ending.LEFT_LANE, Ending.TURNED_BACK, Ending.TIME_LIMIT, Ending.CUT})
START_S = 0.3
"""A Start that has not turned the wheels by then is dropped."""


class Transition(NamedTuple):
    state: ControlState
    ended_by: Ending | None = None


@dataclass(frozen=True)
class ControlState:
    run_mode: RunMode
    mode: Mode
    running: bool = False
    keys: Keys = RELEASED
    must_release: bool = False
    """Keys were held when something stopped the robot. They count again once let go."""
    hazard: Ending | None = None
    wait: str | None = None
    """Why no episode could begin now."""
    due_s: float | None = None
    """From an operator's Start until the wheels turn: the last moment at which they may."""

    @property
    def moving(self) -> bool:
        """The wheels are turning, or may at any moment."""
        return self.driver is not None or self.keys != RELEASED

    @property
    def driver(self) -> Driver | None:
        """Whose episode may run now. Reversing and standing still are never demonstrated."""
        if self.mode == "policy":
            return "policy"
        demonstrating = self.mode in ("takeover", "recording")
        return "human" if demonstrating and self.keys != RELEASED and self.keys[0] >= 0 else None

    def obstacle(self, mode: Literal["policy", "recording"]) -> str | None:
        """Why `start` would be refused."""
        if self.mode != "idle":
            return None if self.mode == mode else "Stop it first."
        if self.hazard:
            return HAZARDS[self.hazard]
        if self.keys != RELEASED:
            return "Let go of the drive keys first."
        in_the_way = self.run_mode.attended or mode == "recording"
        return WAITS[self.wait] if self.wait and in_the_way else None

    def start(self, mode: Literal["policy", "recording"], due_s: float) -> Transition:
        if obstacle := self.obstacle(mode):
            raise RefusedError(obstacle)
        timed = self.mode == "idle" and mode == "policy" and self.run_mode.attended
        return Transition(replace(self, mode=mode, due_s=due_s if timed else self.due_s))

    def hold(self, wait: str | None) -> Transition:
        """A Start is never queued: one that a wait overtakes is dropped."""
        state = replace(self, wait=wait)
        return state.halt(Ending.LATE_START) if wait and self.due_s else Transition(state)

    def set_off(self, now_s: float) -> Transition:
        """The first action is ready, or the time for it is up."""
        if self.due_s and now_s > self.due_s:
            return self.halt(Ending.LATE_START)
        return Transition(replace(self, due_s=None))

    def halt(self, reason: Ending) -> Transition:
        """Stop, pause, emergency stop and undo. Nothing moves again until the operator says so."""
        if reason == Ending.STOP and self.mode != "policy":
            reason = Ending.DEMO_DONE  # Stop blames the policy, never the person
        held = self.must_release or self.keys != RELEASED
        mode: Mode = "closed" if self.mode == "closed" else "idle"
        state = replace(self, mode=mode, keys=RELEASED, must_release=held, due_s=None)
        return Transition(state, reason)

    def close(self, reason: Ending) -> Transition:
        return replace(self, mode="closed").halt(reason)

    def fault(self, reason: Ending) -> Transition:
        if self._drives_by_itself:  # the simulator starts the next one
            return Transition(self, reason)
        return self.halt(reason)

    def lose_operator(self, how: Ending) -> Transition:
        if self._drives_by_itself:
            return Transition(self)
        return self.halt(how)

    def sense(self, hazard: Ending | None) -> Transition:
        state = replace(self, hazard=hazard)
        return state.fault(hazard) if hazard and hazard != self.hazard else Transition(state)

    def press(self, keys: Keys, demonstrates: bool = True) -> Transition:
        if keys != RELEASED and not self._may_drive(keys):
            state, ended_by = self.halt(Ending.TAKEOVER) if self.mode == "policy" else (self, None)
            return Transition(replace(state, keys=RELEASED, must_release=True), ended_by)

        state = replace(self, keys=keys, must_release=False)
        if self.mode == "policy" and keys != RELEASED:
            taken_over = demonstrates and self.running and keys[0] >= 0
            state = replace(state, mode="takeover" if taken_over else "idle", due_s=None)
            return Transition(state, Ending.TAKEOVER)
        if self.driver == "human" and state.driver is None:
            mode: Mode = "recording" if self.mode == "recording" else "idle"
            return Transition(replace(state, mode=mode), Ending.DEMO_DONE)
        return Transition(state)

    def begin_episode(self) -> Transition:
        return Transition(replace(self, running=True))

    def end_episode(self, ended_by: Ending | None) -> Transition:
        """`ended_by` is None if one of the transitions above ended it."""
        state = replace(self, running=False)
        goes_on = ended_by == Ending.TIME_LIMIT
        if self.mode == "policy":
            routine = self.run_mode is RunMode.HANDS_FREE and ended_by in ROUTINE
            goes_on = self._drives_by_itself or routine
        return Transition(state) if ended_by is None or goes_on else state.halt(ended_by)

    @property
    def _drives_by_itself(self) -> bool:
        return self.mode == "policy" and not self.run_mode.attended

    def _may_drive(self, keys: Keys) -> bool:
        """A person may back away from a cliff, and drive a flat robot to its charger."""
        if self.must_release or self.mode == "closed":
            return False
        if self.hazard == Ending.CLIFF:
            return keys[0] < 0
        return self.hazard in (None, Ending.LOW_BATTERY)
