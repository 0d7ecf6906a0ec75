"""Driving with nobody to reposition the robot: it notices leaving the lane, and backs into it."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from hardware.robot import Reading, Robot
from runtime.settings import RunSettings
from runtime.tasks.lane import Memory
from runtime.tasks.robot_task import RobotTask
from runtime.tasks.task import Moment, Start
from runtime.tasks.trail import Trail

SETTLE_STEPS = 7
"""Enough for a late command to arrive and the treads to stop."""
TRIES = 3
MAX_RETREAT_MM = 800.0
UNSURE_CONFIDENCE, UNSURE_STEPS = 0.5, 10


class HandsFreeTask(RobotTask):
    """A simulator that plays the operator only arms it, answers its calls, and judges its tests."""

    def __init__(self, robot: Robot, run: RunSettings) -> None:
        super().__init__(robot, run)
        self.format = self.format.model_copy(update={"signals": (*self.format.signals, "helped")})
        self._trail = Trail()
        self._fresh = True
        """Someone has just put the robot on the lane, and may have moved it to do so."""
        self._ended_by: str | None = None
        self._unsure_steps = 0
        self._parked: tuple[Reading, Memory | None] | None = None

    async def reset(self, start: Start, seed: int) -> Moment:
        assert self.sight and self.link.latest
        if start == "test" and self.automatic:
            self._parked = self._parked or (self.link.latest, self.sight.memory)
            return _helped(await super().reset(start, seed), False)
        if self._parked:
            (reading, memory), self._parked = self._parked, None
            self.place(seed, replace(reading, failure=None))
            self.sight.memory = memory

        helped = False
        if self._fresh:
            if self.automatic and not self.frames_used:
                self.return_to_training(seed)
        elif start != "here" and self._ended_by and not await self._recover():
            if not self.automatic:
                return replace(await super().reset("here", seed), ended_by="needs_help")
            self.put_back()
            self._fresh = helped = True
        if self._fresh:
            self.sight.forget()
            self._trail, self._fresh = Trail(), False
        self._ended_by, self._unsure_steps = None, 0
        self.drive(0, 0)  # a flat-out simulator gives a reading only for a command
        return _helped(await super().reset("here", seed), helped)

    async def step(self, action: NDArray[Any]) -> Moment:
        moment = _helped(await super().step(action), False)
        if self._parked:
            return moment
        assert self.sight
        unsure = self.sight.estimate.confidence < UNSURE_CONFIDENCE
        self._unsure_steps = self._unsure_steps + 1 if unsure else 0
        self._ended_by = self.sight.failure
        if not self._ended_by and self._unsure_steps >= UNSURE_STEPS:
            self._ended_by = "needs_help"
        return replace(moment, ended_by=self._ended_by)

    def stand_down(self) -> None:
        self._fresh = True

    def observe(self, reading: Reading) -> Reading:
        reading = super().observe(reading)
        assert self.sight
        if not self._parked:
            self._trail.extend(*self.sight.motion, good=self._on_lane(20, 0.3))
        return reading

    async def _recover(self) -> bool:
        """Back up until the robot sees that it is on the lane. False if it cannot."""
        if self._ended_by == "needs_help":
            return False
        retreat_mm = 0.0
        await self._settle()
        for _ in range(TRIES):
            distance_mm = self._trail.distance_to_good_pose_mm()
            if distance_mm is None or (retreat_mm := retreat_mm + distance_mm) > MAX_RETREAT_MM:
                break
            for action in self._trail.back_to_good_pose():
                await self.move(*action)
            await self._settle()
            if self._trail.stuck:
                break
            if self._on_lane(30, 0.6):
                return True
        return False

    async def _settle(self) -> None:
        for _ in range(SETTLE_STEPS):
            await self.move(0, 0)

    def _on_lane(self, within_mm: float, within_rad: float) -> bool:
        assert self.sight
        offset_mm, heading_rad, confidence, _ = self.sight.estimate
        return (
            abs(offset_mm) < within_mm
            and abs(heading_rad) < within_rad
            and confidence > UNSURE_CONFIDENCE
        )


def _helped(moment: Moment, helped: bool) -> Moment:
    return replace(moment, signals={**moment.signals, "helped": float(helped)})
