"""Driving a robot, real or simulated, with its camera as the clock."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from hardware.links.reconnecting import Link
from hardware.robot import ODOMETRY, Reading, Robot, Simulated, body_of
from runtime.driving import terms
from runtime.driving.late_estimate import LateEstimate
from runtime.driving.timing import Delays
from runtime.episode import Ending, Episode
from runtime.errors import UserError
from runtime.spaces.formats import TaskFormat
from runtime.task import Goal, Moment, RunMode, Start, Task

if TYPE_CHECKING:
    from runtime.driving.lane_tracker import LaneTracker

EARLY_STEPS = 0.3
"""A frame that comes this early still ends a step, and an action holds at least this long."""
STALE_S, STALE_STEPS = 0.35, 2
"""The camera is stale after the longer of these."""
TRACKED_FRAME = (64, 64)
"""What the lane tracker was trained on."""
TIMED_STEPS, RATE_TOLERANCE = 30, 0.25


def can_track_lane(robot: Robot) -> bool:
    body = body_of(robot)
    return robot.signals >= ODOMETRY and body.frame_shape == TRACKED_FRAME and not body.wide_view


class RobotTask:
    judges_itself = False
    """The lane tracker, and not a simulator's truth, says where the robot is."""
    backing = False
    """It is finding its own way back to the lane."""
    calls, trouble = 0, ""
    """Its calls for help that no episode has recorded yet, and why it last called."""

    def __init__(self, robot: Robot, mode: RunMode, frames: int) -> None:
        self.robot, self.body, self.link = robot, body_of(robot), Link(robot, self.observe)
        self.mode = mode
        self.notices: list[str] = []
        self.simulator = robot if isinstance(robot, Simulated) else None
        if self.simulator:
            self.simulator.realtime = mode.real_time
        self.tracker: LaneTracker | None = None
        signals = robot.signals | terms.COMMAND_SIGNALS
        if can_track_lane(robot) and (mode.real_time or self.judges_itself):
            from runtime.driving import lane_tracker  # it needs torch

            self.tracker = lane_tracker.LaneTracker(overrides=self.judges_itself)
            signals |= {*lane_tracker.LANE_SIGNALS}
        self.format = terms.task_format(self.body, frames, signals)
        self.command = (0.0, 0.0)
        """The speed and steering that the robot was last given."""
        self.frame_to_command, self.step_times = Delays(), Delays()
        self.frames_used = self.frames_skipped = self._frames_seen = 0
        self._step_start: Reading
        self._training_end: Reading | None = None
        self._testing, self._began_s = False, 0.0
        self._acting, self._late = False, LateEstimate()

    @property
    def goal(self) -> Goal:
        lap_mm = self.simulator.lap_mm if self.simulator else None
        return terms.goal_of(self.body, lap_mm)

    def see_as(self, run: TaskFormat, owner: object) -> None:
        """What was made from the picture alone goes on with the picture alone."""
        if self.body.sensed and not run.observation.vector:
            unused = ", ".join(self.body.sensed)
            self.notices.append(f"{owner} knows only the picture, so {unused} goes unseen.")
            self.body = replace(self.body, sensed=())
            stack = self.format.observation.stack
            self.format = terms.task_format(self.body, stack, self.format.signals)

    @property
    def refusal(self) -> str | None:
        """Why it should not be started where it stands."""
        return None

    async def reset(self, start: Start, seed: int) -> Moment:
        self.set_testing(start == "test")
        if not self.mode.attended and start != "here":
            self.place(seed, None if self._testing else self._training_end)
        self._acting = True
        self._step_start = await self.link.next(time.perf_counter())
        self._frames_seen, self._began_s = self.link.frames, self._step_start.time_s
        moment = self._late.promised_to(terms.moment_of(self._step_start, self.body, None))
        moment.signals.update(frame_s=0.0, command_s=0.0)
        return moment

    async def step(self, action: NDArray[Any]) -> Moment:
        before, (speed, steering) = self._step_start, action.tolist()
        self.drive(speed, steering)
        # From the frame that the action was chosen on: newer ones may have come since.
        thought_s = time.perf_counter() - before.received_s
        self._late.make()
        reading = self._step_start = await self._hold(before.received_s)
        self._keep_time(thought_s, reading.received_s - before.received_s)
        if not self._testing:
            self._training_end = reading
        if self.simulator and self.mode.attended:  # in a rehearsal, the person judges
            reading = replace(reading, failure=None)
        # Rounded, so that a simulator's times are equal however long its clock has run.
        duration_s = round(reading.time_s - before.time_s, 9)
        moment = self._late.promised_to(terms.moment_of(reading, self.body, speed, duration_s))
        sent_s = before.time_s + thought_s * self.mode.real_time
        for name, time_s in [("frame_s", reading.time_s), ("command_s", sent_s)]:
            moment.signals[name] = round(time_s - self._began_s, 6)
        return moment

    async def move(self, speed: float, steering: float) -> None:
        """Drive for one step that is no part of an episode."""
        self.drive(speed, steering)
        await self._hold(time.perf_counter() - self.link.age_s)

    def observe(self, reading: Reading) -> Reading:
        frame, shape = reading.frame, self.body.frame_shape
        if frame.shape != shape or frame.dtype != "uint8":
            raise UserError(f"a frame is {frame.dtype} {frame.shape}; `body` says uint8 {shape}")
        self._late.make()
        if self.tracker and self._acting and not self.judges_itself:
            self._late.put_off(self.tracker, reading)
            return reading
        return self.tracker.look(reading) if self.tracker else reading

    def set_testing(self, testing: bool) -> None:
        self._testing = testing
        if self.simulator and hasattr(self.simulator, "testing"):
            self.simulator.testing = testing

    def place(self, seed: int, near: Reading | None) -> None:
        assert self.simulator
        self.simulator.place(seed, near)
        if self.tracker:
            self.tracker.forget()

    def go_on_from(self, episode: Episode | None) -> None:
        """A simulator's next training episode starts where this one ended."""
        self._training_end = None
        if episode and self.link.latest:
            signals = {name: float(values[-1]) for name, values in episode.signals.items()}
            failure = episode.ended_by if episode.ended_by in terms.LANE_FAILURES else None
            self._training_end = replace(self.link.latest, signals=signals, failure=failure)

    def return_to_training(self, seed: int) -> None:
        self.set_testing(False)
        self.place(seed, self._training_end)

    def stand_down(self) -> None:
        """The operator has the robot now, and may move it."""

    def drive(self, speed: float, steering: float) -> None:
        self.robot.drive(*self.body.drive_arguments(speed, steering))
        self.command = speed, steering

    def reposition(self, speed: float, steering: float) -> None:
        """Drive outside any episode. Training goes on from wherever this leads."""
        self.drive(speed, steering)
        self._training_end = self.link.latest

    def put_back(self) -> None:
        """Lift a simulated robot onto the nearest part of the lane."""
        assert self.link.latest
        self._training_end = replace(self.link.latest, failure="put_back")
        self.return_to_training(self.link.frames)

    def stop(self) -> None:
        self.robot.stop()
        self.command, self._acting = (0.0, 0.0), False

    def close(self) -> None:
        """The link closes when its capture ends."""

    @property
    def hazard(self) -> Ending | None:
        """What makes driving unsafe right now, the gravest first."""
        reading, stale_s = self.link.latest, max(STALE_S, STALE_STEPS * self.body.step_s)
        if self.link.problem or reading is None:
            return Ending.LINK_LOST
        hazards = {
            Ending.STALE_CAMERA: self.mode.real_time and self.link.age_s > stale_s,
            Ending.PICKED_UP: reading.picked_up,
            Ending.CLIFF: reading.cliff,
            Ending.ON_CHARGER: reading.on_charger,
            Ending.LOW_BATTERY: reading.battery_low,
        }
        return next((hazard for hazard, present in hazards.items() if present), None)

    async def _hold(self, since_s: float) -> Reading:
        """Until the frame that comes nearest to a step after the one that was acted on."""
        step_s, early_s = self.body.step_s, EARLY_STEPS * self.body.step_s
        due_s = since_s + step_s - min(early_s, self.link.gap_s / 2)
        until_s = max(due_s, time.perf_counter() + early_s)
        return await self.link.next(until_s if self.mode.real_time else 0.0)

    def _keep_time(self, thought_s: float, step_s: float) -> None:
        self.frame_to_command.add(thought_s)
        self.step_times.add(step_s)
        self.frames_used += 1
        self.frames_skipped += self.link.frames - self._frames_seen - 1
        self._frames_seen = self.link.frames
        if self.frames_used == TIMED_STEPS and self.mode.real_time:
            rate_hz = 1000 / (self.step_times.summary_ms() or {})["p50"]
            if abs(rate_hz / self.body.rate_hz - 1) > RATE_TOLERANCE:
                self.notices.append(
                    f"The robot takes {rate_hz:.0f} steps a second, and its `body` says"
                    f" {self.body.rate_hz:g}. Its camera has another rate, or the policy is slow."
                )


def as_robot(task: Task) -> RobotTask | None:
    """None for an env."""
    return task if isinstance(task, RobotTask) else None


def fit_to(task: Task, run: TaskFormat, owner: object) -> None:
    """Raises UserError unless what `owner` made on that task can be used on this one."""
    if robot := as_robot(task):
        robot.see_as(run, owner)
    run.check_fits(task.format, str(owner))
