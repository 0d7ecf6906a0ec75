"""Driving with nobody to reposition the robot: it notices leaving the lane, and backs into it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from hardware.robot import Reading, Robot
from runtime.driving.lane_network import Memory
from runtime.driving.lane_tracker import SURE, UNREADABLE, LaneTracker
from runtime.driving.stall import Stall
from runtime.driving.task import RobotTask
from runtime.driving.trail import Action, Trail
from runtime.episode import Ending
from runtime.task import Moment, RunMode, Start

SETTLE_STEPS, MOST_SETTLE_STEPS = 7, 20
"""Enough for a late command to arrive; and then for the treads to stop."""
STILL_MM = 0.3
TRIES = 3
MAX_RETREAT_MM = 800.0
UNSURE_STEPS = 10
AHEAD_MM, GOOD_MM = 70.0, 20.0
PULL_IN_SPEED, PULL_IN_STEERING, PULL_IN_STEPS = 0.3, 0.25, 30
"""Gentle, as a command may arrive half a second late."""
DRIVING_STALL_MM, BACKING_STALL_MM = 10.0, 2.0
"""A policy may well creep, but backing always means to get somewhere."""
JAMMED = "its treads do not turn"


class HandsFreeTask(RobotTask):
    """A simulator that plays the operator only arms it, answers its calls, and judges its tests."""

    judges_itself = True
    tracker: LaneTracker

    def __init__(self, robot: Robot, mode: RunMode, frames: int) -> None:
        super().__init__(robot, mode, frames)
        self.format = self.format.model_copy(update={"signals": (*self.format.signals, "helped")})
        self._trail, self._stall, self._helped = Trail(self.body), Stall(self.body), False
        self._fresh = True
        """Someone has just put the robot on the lane, and may have moved it to do so."""
        self._ended_by: Ending | None = None
        self._unsure_steps = 0
        self._parked: tuple[Reading, Memory | None] | None = None

    async def reset(self, start: Start, seed: int) -> Moment:
        assert self.link.latest
        if start == "test" and not self.mode.attended:
            self._parked = self._parked or (self.link.latest, self.tracker.memory)
            return _helped(await super().reset(start, seed), False)
        if self._parked:
            (reading, memory), self._parked = self._parked, None
            self.place(seed, replace(reading, failure=None))
            self.tracker.memory = memory

        if self._fresh:
            if not self.mode.attended and not self.frames_used:
                self.return_to_training(seed)
        elif start != "here" and self._ended_by and not await self._recover():
            if self.mode.attended:
                return replace(await super().reset("here", seed), ended_by=Ending.NEEDS_HELP)
            self.notices.append(f"The simulator answered a call for help: {self.trouble}.")
            self.put_back()
            self._fresh = True
        if self._fresh:
            self.tracker.forget()
            self._trail, self._fresh = Trail(self.body), False
        self._ended_by, self._unsure_steps, self._stall = None, 0, Stall(self.body)
        self._helped = start == "train" and self.calls > 0
        self.drive(0, 0)  # a flat-out simulator gives a reading only for a command
        return _helped(await super().reset("here", seed), self._helped)

    async def step(self, action: NDArray[Any]) -> Moment:
        moment = _helped(await super().step(action), False)
        if self._parked:
            return moment
        self.calls, self._helped = self.calls - self._helped, False  # this episode has it now
        unsure = self.tracker.estimate.confidence < SURE
        self._unsure_steps = self._unsure_steps + 1 if unsure else 0
        self._ended_by = self.tracker.failure
        if self._stall.after(self.command, DRIVING_STALL_MM):
            self._ended_by = self._call(JAMMED)
        elif not self._ended_by and self._unsure_steps >= UNSURE_STEPS:
            self._ended_by = self._call("it cannot make out the lane")
        return replace(moment, ended_by=self._ended_by)

    def stand_down(self) -> None:
        self._fresh = True

    @property
    def refusal(self) -> str | None:
        unsure = self._fresh and self.mode.attended and not self.tracker.reads_the_floor
        return UNREADABLE if unsure else None

    def observe(self, reading: Reading) -> Reading:
        if self._fresh:  # a hand may be sliding it about, which odometry does not show
            self.tracker.forget()
        reading = super().observe(reading)
        self._stall.moved(*self.tracker.motion)
        if not self._parked:
            self._trail.extend(*self.tracker.motion, good=self._good_start)
        return reading

    def _call(self, trouble: str) -> Ending:
        self.calls, self.trouble = self.calls + 1, trouble
        return Ending.NEEDS_HELP

    async def _recover(self) -> bool:
        """False if it needs help."""
        if self._ended_by == Ending.NEEDS_HELP:
            return False
        self.backing = True
        try:
            trouble = await self._back_up()
        finally:
            self.backing = False
        return not (trouble and self._call(trouble))

    async def _back_up(self) -> str | None:
        """Until the robot sees that it is on the lane. Returns why it cannot."""
        retreat_mm = 0.0
        await self._settle()
        for _ in range(TRIES):
            goal = self._trail.goal()
            if goal is None or (retreat_mm := retreat_mm + goal[1]) > MAX_RETREAT_MM:
                return "the lane is too far back along its path"
            if not await self._follow(self._trail.back_to_good_pose()):
                return JAMMED
            if self._trail.stuck:
                return "it could not follow its path back"
            askew = self._sees_itself_inside and not self._good_start
            if askew and not await self._follow(self._towards_the_centre()):
                return JAMMED
            if self._on_lane(30, 0.6):
                return None
        return f"it backed up {TRIES} times, and still does not see the lane"

    def _towards_the_centre(self) -> Iterator[Action]:
        """Each return to one place lands a little further off, and only sight undoes that."""
        for _ in range(PULL_IN_STEPS):
            if self._good_start or not self._sees_itself_inside:
                return
            yield PULL_IN_SPEED, PULL_IN_STEERING * math.tanh(self._ahead_mm / GOOD_MM)

    async def _follow(self, actions: Iterable[Action]) -> bool:
        """And come to rest. False if it is jammed."""
        self._stall = Stall(self.body)
        for action in actions:
            await self.move(*action)
            if self._stall.after(action, BACKING_STALL_MM):
                self.stop()
                return False
        await self._settle()
        return True

    async def _settle(self) -> None:
        for step in range(MOST_SETTLE_STEPS):
            if step >= SETTLE_STEPS and abs(self.tracker.motion[0]) < STILL_MM:
                return
            await self.move(0, 0)

    @property
    def _good_start(self) -> bool:
        """A pose that is on its way out may have the lane out of view, and fail again and again."""
        return self._on_lane(GOOD_MM, 0.3) and abs(self._ahead_mm) < GOOD_MM

    @property
    def _sees_itself_inside(self) -> bool:
        return self.tracker.estimate.confidence > SURE and not self.tracker.failure

    @property
    def _ahead_mm(self) -> float:
        """The offset of a spot that it faces."""
        return self.tracker.estimate.offset_mm + AHEAD_MM * self.tracker.estimate.heading_rad

    def _on_lane(self, within_mm: float, within_rad: float) -> bool:
        offset_mm, heading_rad, confidence, _ = self.tracker.estimate
        sure = confidence > SURE
        return sure and abs(offset_mm) < within_mm and abs(heading_rad) < within_rad


def _helped(moment: Moment, helped: bool) -> Moment:
    return replace(moment, signals={**moment.signals, "helped": float(helped)})
