"""The operator's state machine: who may drive. It does no I/O, and stopping always wins.

Each method returns the next state and, if the motors must stop, how a running episode ends.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from runtime.episode import Ending
from runtime.errors import RefusedError
from runtime.task import RunMode

Mode = Literal["idle", "policy", "takeover", "recording", "closed"]
Driver = Literal["policy", "human"]
Keys = tuple[float, float]
"""Speed and steering, each from -1 to 1."""
RELEASED: Keys = (0.0, 0.0)

ROUTINE = frozenset({Ending.LEFT_LANE, Ending.TURNED_BACK, Ending.TIME_LIMIT, Ending.CUT})
HAZARDS = {
    Ending.LINK_LOST: "The link to the robot is down. Reconnecting…",
    Ending.STALE_CAMERA: "The camera has stopped sending pictures.",
    Ending.PICKED_UP: "The robot is lifted. Put it down on the lane.",
    Ending.CLIFF: "The robot sees a cliff. Back away from it, or lift the robot.",
    Ending.ON_CHARGER: "The robot is on its charger. Put it on the lane when it has charged.",
    Ending.LOW_BATTERY: "The battery is low. Charge the robot; the run goes on afterwards.",
}


class Transition(NamedTuple):
    state: "ControlState"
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

    @property
    def driver(self) -> Driver | None:
        """Whose episode may run now. Reversing and standing still are never demonstrated."""
        if self.mode == "policy":
            return "policy"
        demonstrating = self.mode in ("takeover", "recording")
        return "human" if demonstrating and self.keys != RELEASED and self.keys[0] >= 0 else None

    def start(self, mode: Literal["policy", "recording"]) -> Transition:
        if self.mode == mode:
            return Transition(self)
        if self.mode != "idle":
            raise RefusedError("stop the running episode first")
        if self.hazard:
            raise RefusedError(HAZARDS[self.hazard])
        if self.keys != RELEASED:
            raise RefusedError("let go of the drive keys first")
        return Transition(replace(self, mode=mode))

    def halt(self, reason: Ending) -> Transition:
        """Stop, pause, emergency stop and undo. Nothing moves again until the operator says so."""
        if reason == Ending.STOP and self.mode != "policy":
            reason = Ending.DEMO_DONE  # Stop blames the policy, never the person
        held = self.must_release or self.keys != RELEASED
        mode: Mode = "closed" if self.mode == "closed" else "idle"
        return Transition(replace(self, mode=mode, keys=RELEASED, must_release=held), reason)

    def close(self, reason: Ending) -> Transition:
        return replace(self, mode="closed").halt(reason)

    def fault(self, reason: Ending) -> Transition:
        if self._drives_by_itself:  # the simulator starts the next one
            return Transition(self, reason)
        return self.halt(reason)

    def lose_operator(self) -> Transition:
        if self._drives_by_itself:
            return Transition(self)
        return self.halt(Ending.OPERATOR_LOST)

    def sense(self, hazard: Ending | None) -> Transition:
        state = replace(self, hazard=hazard)
        return state.fault(hazard) if hazard and hazard != self.hazard else Transition(state)

    def press(self, keys: Keys) -> Transition:
        if keys != RELEASED and not self._may_drive(keys):
            state, ended_by = self.halt(Ending.TAKEOVER) if self.mode == "policy" else (self, None)
            return Transition(replace(state, keys=RELEASED, must_release=True), ended_by)

        state = replace(self, keys=keys, must_release=False)
        if self.mode == "policy" and keys != RELEASED:
            state = replace(state, mode="takeover" if self.running and keys[0] >= 0 else "idle")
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
