"""An emulated Cozmo's or Vector's motors and sensors, whichever protocol commands them."""

import time
from typing import NamedTuple

import numpy as np
from PIL import Image

from hardware.anki.report import CLIFF_CLEARS_RAW, CLIFF_TRIPS_RAW, Report, Status
from hardware.anki.telemetry import Odometer
from hardware.cozmo import minijpeg
from hardware.cozmo.body import STEP_S
from hardware.cozmo.exposure import FIRST_GAIN, FIRST_MS
from hardware.emulators.faults import Faults
from hardware.robot import Pixels
from hardware.sim.camera import Camera
from hardware.sim.treads import Treads
from hardware.sim.world import World

CHUNK_BYTES = 1200
TORN_FIRST_FRAMES = 11
AIR_RAW, CHARGER_V = 30, 4.67
IN_A_HAND_RAD_S = (0.3, 0.8, 0.2)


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
        self.stops_on_cliff, self.cliff_threshold_raw = False, CLIFF_TRIPS_RAW
        self.exposure_ms, self.gain = FIRST_MS, FIRST_GAIN
        self.origin = 1
        self._odometer = Odometer()
        self._camera = Camera(world.floor, *minijpeg.SIZE, world.scene.optics, world.lens)
        self._pictures = 0
        self.last_picture: Pixels | None = None
        self._streamed: int | None = None
        self._at_cliff = self._picked_up = False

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
        self.cliff_threshold_raw, self._at_cliff = CLIFF_TRIPS_RAW, False

    def set_origin(self, origin: int) -> None:
        self.origin, self._odometer = origin, Odometer()

    def carried(self) -> None:
        self._odometer.skip()

    def step(self) -> None:
        self.faults.battery_v -= self.faults.battery_drain_v_s * STEP_S
        if self.faults.jammed:
            self.world.treads = Treads(self.world.scene.mechanics, self.world.rng)
        elif not self.faults.picked_up:
            self.world.step(*self.speeds_mm_s)

    def state(self) -> Report:
        faults, raw = self.faults, self._sense_floor()
        battery_v = faults.battery_v - faults.battery_sag_v * any(self.speeds_mm_s)
        self._odometer.update(self.origin, *self.world.odometry)
        return Report(
            self.origin,
            self._odometer.position_mm,
            self._odometer.heading_rad,
            self.head_angle_rad,
            CHARGER_V if faults.on_charger else battery_v,
            Status(
                Status.PICKED_UP * self._picked_up
                | Status.ON_CHARGER * faults.on_charger
                | Status.CLIFF * self._at_cliff
            ),
            raw,
            self.world.treads.speeds_mm_s,
            IN_A_HAND_RAD_S if faults.picked_up else (0.0, 0.0, 0.0),
        )

    def look(self) -> Image.Image:
        world = self.world
        light = self.faults.light * self.exposure_ms * self.gain / (FIRST_MS * FIRST_GAIN)
        brightness = world.brightness * light
        image = self._camera.capture(world.pose, brightness, world.rng, thing=world.thing)
        self.last_picture = np.asarray(image)
        return image

    def picture(self) -> list[Chunk]:
        if self._streamed is None or self.faults.stalled:
            return []
        self._streamed += 1
        self._pictures += 1
        world, image = self.world, self.look()
        if self._streamed <= TORN_FIRST_FRAMES:
            image = image.crop((0, image.height // 2, image.width, image.height * 3 // 2))
        payload = minijpeg.encode(image)
        parts = [payload[at : at + CHUNK_BYTES] for at in range(0, len(payload), CHUNK_BYTES)]
        chunks = [Chunk(self._pictures, number, 0, part) for number, part in enumerate(parts)]
        chunks[-1] = chunks[-1]._replace(total=len(chunks))
        if self.faults.torn and world.rng.random() < self.faults.torn:
            del chunks[world.rng.integers(len(chunks))]
        return chunks

    def _sense_floor(self) -> int:
        """Both flags outlast their cause until the sensor reads over 600."""
        faults, was_at_cliff = self.faults, self._at_cliff
        raw = AIR_RAW if faults.cliff or faults.picked_up else faults.floor_raw
        self._at_cliff = raw <= CLIFF_CLEARS_RAW if was_at_cliff else raw < self.cliff_threshold_raw
        self._picked_up = faults.picked_up or (self._picked_up and self._at_cliff)
        if self._at_cliff and self.stops_on_cliff and not (was_at_cliff or self._picked_up):
            self.speeds_mm_s = (0.0, 0.0)  # only once
        return raw
