"""The emulated robot's motors and sensors, whichever protocol commands them."""

import dataclasses
import time
from typing import NamedTuple

from hardware.cozmo import minijpeg
from hardware.cozmo.body import STEP_S
from hardware.cozmo.telemetry import Odometer, Report, Status
from hardware.emulators.faults import Faults
from hardware.sim.camera import Camera
from hardware.sim.world import World

CHUNK_BYTES = 1200
TORN_FIRST_FRAMES = 11
CLIFF_RAW = 400


class WheelCommand(NamedTuple):
    left_mm_s: float
    right_mm_s: float
    acceleration_mm_s2: float
    time_s: float
    """When it was executed, by `time.perf_counter`."""

    @property
    def is_stop(self) -> bool:
        return self.left_mm_s == self.right_mm_s == 0


class Chunk(NamedTuple):
    picture: int
    number: int
    total: int
    """Zero in all but a picture's last chunk."""
    data: bytes


class Firmware:
    def __init__(self, world: World, faults: Faults) -> None:
        self.world, self.faults = world, faults
        self.wheel_commands: list[WheelCommand] = []
        self.speeds_mm_s = (0.0, 0.0)
        self.head_angle_rad, self.lift_height_mm = 0.0, 32.0
        self.stops_on_cliff = False
        self.origin = 1
        self._odometer = Odometer()
        self._camera = Camera(world.floor, *minijpeg.SIZE, world.scene.optics)
        self._pictures = 0
        self._streamed: int | None = None
        self._was_at_cliff = False

    def command(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None:
        self.speeds_mm_s = left_mm_s, right_mm_s
        executed = WheelCommand(left_mm_s, right_mm_s, acceleration_mm_s2, time.perf_counter())
        self.wheel_commands.append(executed)

    def stream(self, on: bool) -> None:
        self._streamed = 0 if on else None

    def rest(self) -> None:
        """What the robot does by itself once its connection has ended. It is not a command."""
        self.speeds_mm_s = (0.0, 0.0)
        self.stream(False)

    def set_origin(self, origin: int) -> None:
        self.origin, self._odometer = origin, Odometer()

    def put_on_lane(self) -> None:
        self.world.place(self.world.rng, dataclasses.replace(self.world.read(), failure="moved"))
        self._odometer.skip()

    def step(self) -> None:
        at_cliff = self._cliff_raw < CLIFF_RAW
        if at_cliff and not self._was_at_cliff and self.stops_on_cliff:
            self.speeds_mm_s = (0.0, 0.0)  # only once, as the firmware does
        self._was_at_cliff = at_cliff
        self.faults.battery_v -= self.faults.battery_drain_v_s * STEP_S
        if not self.faults.picked_up:
            self.world.step(*self.speeds_mm_s)

    def state(self) -> Report:
        faults = self.faults
        self._odometer.update(self.origin, *self.world.odometry)
        return Report(
            self.origin,
            self._odometer.position_mm,
            self._odometer.heading_rad,
            self.head_angle_rad,
            faults.battery_v - faults.battery_sag_v * any(self.speeds_mm_s),
            Status(
                Status.PICKED_UP * faults.picked_up
                | Status.ON_CHARGER * faults.on_charger
                | Status.CLIFF * (self._cliff_raw < CLIFF_RAW)
            ),
            self._cliff_raw,
            self.world.treads.speeds_mm_s,
        )

    def picture(self) -> list[Chunk]:
        if self._streamed is None or self.faults.stalled:
            return []
        self._streamed += 1
        self._pictures += 1
        world = self.world
        image = self._camera.capture(world.pose, world.brightness, world.rng)
        if self._streamed <= TORN_FIRST_FRAMES:
            image = image.crop((0, image.height // 2, image.width, image.height * 3 // 2))
        payload = minijpeg.encode(image)
        parts = [payload[at : at + CHUNK_BYTES] for at in range(0, len(payload), CHUNK_BYTES)]
        chunks = [Chunk(self._pictures, number, 0, part) for number, part in enumerate(parts)]
        chunks[-1] = chunks[-1]._replace(total=len(chunks))
        if self.faults.torn and world.rng.random() < self.faults.torn:
            del chunks[world.rng.integers(len(chunks))]
        return chunks

    @property
    def _cliff_raw(self) -> int:
        return 30 if self.faults.cliff else self.faults.floor_raw
