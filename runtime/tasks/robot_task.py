"""Driving a robot, real or simulated, with its camera as the clock."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from hardware.cozmo_body import FRAME_SIZE, STEP_S, tread_speeds
from hardware.robot import ODOMETRY, Reading, Robot, Simulated
from runtime.episode import Episode
from runtime.errors import UserError
from runtime.settings import RunSettings
from runtime.tasks import driving
from runtime.tasks.link import Link
from runtime.tasks.task import Moment, Start
from runtime.tasks.timing import Delays

if TYPE_CHECKING:
    from runtime.tasks.sight import Sight

HOLD_S = 0.75 * STEP_S
"""An action holds at least this long; the next frame then ends the step."""
STALE_S = 0.35


class RobotTask:
    solved_return: float | None = None

    def __init__(self, robot: Robot, run: RunSettings) -> None:
        self.robot, self.link = robot, Link(robot, self.observe)
        self.simulator = robot if isinstance(robot, Simulated) else None
        self.automatic = self.simulator is not None and run.operator != "manual"
        self.hands_free = run.hands_free
        self.paced = run.realtime or not self.automatic
        if self.simulator:
            self.simulator.realtime = self.paced
        self.sight: Sight | None = None
        signals = robot.signals | driving.COMMAND_SIGNALS
        if robot.signals >= ODOMETRY and (self.paced or run.hands_free):
            from runtime.tasks import sight  # it needs torch

            self.sight = sight.Sight(overrides=run.hands_free)
            signals |= sight.LANE_SIGNALS
        assert run.frames
        self.format = driving.task_format(run.frames, signals)
        self.notices: list[str] = []
        self.command = (0.0, 0.0)
        """The speed and steering that the treads were last given."""
        self.frame_to_command, self.step_times = Delays(), Delays()
        self.frames_used = self.frames_skipped = 0
        self._step_start: Reading | None = None
        self._testing = False
        self._training_end: Reading | None = None
        self._frames_seen = 0

    @property
    def lap_mm(self) -> float | None:
        return self.simulator.lap_mm if self.simulator else None

    @property
    def time_limit_steps(self) -> int:
        return driving.time_limit_steps(self.lap_mm)

    def go_on_from(self, episode: Episode | None) -> None:
        """A simulator's next training episode starts where this one ended."""
        self._training_end = None
        if episode and self.link.latest:
            signals = {name: float(values[-1]) for name, values in episode.signals.items()}
            failure = episode.ended_by if episode.ended_by in driving.LANE_FAILURES else None
            self._training_end = replace(self.link.latest, signals=signals, failure=failure)

    def return_to_training(self, seed: int) -> None:
        self.place(seed, self._training_end)

    async def reset(self, start: Start, seed: int) -> Moment:
        self._testing = start == "test"
        if self.automatic and start != "here":
            self.place(seed, None if self._testing else self._training_end)
        self._step_start = await self.link.next(time.perf_counter())
        self._frames_seen = self.link.frames
        return driving.moment_of(self._step_start, None)

    async def step(self, action: NDArray[Any]) -> Moment:
        assert self._step_start
        self.drive(*action.tolist())
        # From the frame that the action was chosen on: newer ones may have come since.
        self.frame_to_command.add(time.perf_counter() - self._step_start.received_s)
        reading = await self._hold()
        self.step_times.add(reading.received_s - self._step_start.received_s)
        self.frames_used += 1
        self.frames_skipped += self.link.frames - self._frames_seen - 1
        self._frames_seen = self.link.frames
        # Rounded, so that a simulator's steps are equal however long its clock has run.
        duration_s = round(reading.time_s - self._step_start.time_s, 9)
        self._step_start = reading
        if not self._testing:
            self._training_end = reading
        if self.simulator and not self.automatic:  # in a rehearsal, the person judges
            reading = replace(reading, failure=None)
        return driving.moment_of(reading, action, duration_s)

    async def move(self, speed: float, steering: float) -> Reading:
        """Drive for one step."""
        self.drive(speed, steering)
        return await self._hold()

    async def _hold(self) -> Reading:
        return await self.link.next(time.perf_counter() + HOLD_S if self.paced else 0.0)

    def observe(self, reading: Reading) -> Reading:
        if reading.frame.shape != (FRAME_SIZE, FRAME_SIZE) or reading.frame.dtype != "uint8":
            raise UserError(f"a robot's frame must be uint8 (64, 64), not {reading.frame.shape}")
        return self.sight.look(reading) if self.sight else reading

    def place(self, seed: int, near: Reading | None) -> None:
        assert self.simulator
        self.simulator.place(seed, near)
        if self.sight:
            self.sight.forget()

    def stand_down(self) -> None:
        """The operator has the robot now, and may move it."""

    def drive(self, speed: float, steering: float) -> None:
        self.robot.drive(*tread_speeds(speed, steering))
        self.command = speed, steering

    def reposition(self, speed: float, steering: float) -> None:
        """Drive outside any episode. Training goes on from wherever this leads."""
        self.drive(speed, steering)
        self._training_end = self.link.latest

    def put_back(self) -> None:
        """Lift a simulated robot onto the nearest part of the lane."""
        assert self.link.latest
        self._training_end = replace(self.link.latest, failure="put_back")
        self.place(self.link.frames, self._training_end)

    def stop(self) -> None:
        self.robot.stop()
        self.command = (0.0, 0.0)

    def close(self) -> None:
        """The link closes when its capture ends."""

    @property
    def hazard(self) -> str | None:
        """What makes driving unsafe right now, the gravest first."""
        reading = self.link.latest
        if self.link.problem or reading is None:
            return "link_lost"
        hazards = {
            "stale_camera": self.paced and self.link.age_s > STALE_S,
            "picked_up": reading.picked_up,
            "cliff": reading.cliff,
            "on_charger": reading.on_charger,
            "low_battery": reading.battery_low,
        }
        return next((name for name, present in hazards.items() if present), None)
