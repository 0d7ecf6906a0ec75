"""A robot of another kind, in one file: python -m runtime --robot examples/ring_car.py

A car on a ring road, with a colour camera at 20 Hz, steering and throttle, and no odometry. Its
`body` says all that. It simulates itself, so it needs no operator; add --realtime to watch it.
"""

import asyncio
import cmath
import math
from collections.abc import AsyncIterator, Mapping
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from runtime.api import Body, Reading, Settings, hookimpl

HEIGHT, WIDTH = 48, 80
HALF_ROAD_MM, WHEELBASE_MM, LOCK_RAD = 250, 190, 0.35
GRASS, ROAD, EDGE = (40, 140, 50), (90, 90, 100), (250, 220, 60)

# The spot on the ground that each pixel sees, as ahead + i·left in mm.
_AHEAD_MM = np.geomspace(1200, 120, HEIGHT)[:, None]
_SPOTS_MM = _AHEAD_MM + 1j * (_AHEAD_MM + 250) * np.linspace(0.9, -0.9, WIDTH)


class CarSettings(Settings):
    radius_mm: float = 1500
    """Of the road's centre line."""


class RingCar:
    """A simulated car on a ring road."""

    Settings = CarSettings
    body = Body(
        rate_hz=20,
        frame_shape=(HEIGHT, WIDTH, 3),
        top_speed_mm_s=600,
        drive_arguments=lambda speed, steering: (steering, speed),
    )
    signals = frozenset({"true_x_mm", "true_y_mm"})  # for the pictures; no policy sees them

    def __init__(self, settings: CarSettings) -> None:
        self._radius_mm, self.lap_mm = settings.radius_mm, math.tau * settings.radius_mm
        self.realtime, self._steps = False, 0
        self._changed = asyncio.Event()
        self.place(0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self.stop()

    async def readings(self) -> AsyncIterator[Reading]:
        loop = asyncio.get_running_loop()
        due_s = loop.time()
        while True:
            self._changed.clear()
            yield self._read()
            if self.realtime:
                due_s = max(due_s + self.body.step_s, loop.time())
                await asyncio.sleep(due_s - loop.time())
            else:
                await self._changed.wait()
            self._advance()

    def drive(self, steering: float, throttle: float) -> None:
        self._steering, self._throttle = steering, throttle
        self._changed.set()

    def stop(self) -> None:
        self._steering = self._throttle = 0.0

    def place(self, seed: int, near: Reading | None = None) -> None:
        """On the centre line, facing either way round."""
        rng = np.random.default_rng(seed)
        angle_rad = rng.uniform(0, math.tau)
        self._position = cmath.rect(self._radius_mm, angle_rad)
        self._heading_rad = angle_rad + rng.choice([-1, 1]) * math.pi / 2 + rng.uniform(-0.2, 0.2)
        self._speed_mm_s = 0.0
        self.drive(0, 0)

    def overhead(self, signals: Mapping[str, float]) -> np.ndarray:
        reach_mm = self._radius_mm + 2 * HALF_ROAD_MM
        axis = np.linspace(-reach_mm, reach_mm, 200)
        picture = Image.fromarray(self._ground(axis - 1j * axis[:, None]))
        x, y = (100 * signals[name] / reach_mm for name in ("true_x_mm", "true_y_mm"))
        ImageDraw.Draw(picture).circle((100 + x, 100 - y), 5, fill=(230, 60, 40))
        return np.asarray(picture)

    def _advance(self) -> None:
        self._speed_mm_s += 0.3 * (self._throttle * self.body.top_speed_mm_s - self._speed_mm_s)
        travel_mm = self._speed_mm_s * self.body.step_s
        self._heading_rad -= travel_mm * math.tan(self._steering * LOCK_RAD) / WHEELBASE_MM
        self._position += cmath.rect(travel_mm, self._heading_rad)
        self._steps += 1

    def _read(self) -> Reading:
        off_road = abs(abs(self._position) - self._radius_mm) > HALF_ROAD_MM
        return Reading(
            self._ground(self._position + _SPOTS_MM * cmath.exp(1j * self._heading_rad)),
            self._steps * self.body.step_s,
            {"true_x_mm": self._position.real, "true_y_mm": self._position.imag},
            failure="left_lane" if off_road else None,
        )

    def _ground(self, spots_mm: np.ndarray) -> np.ndarray:
        from_centre_mm = np.abs(np.abs(spots_mm) - self._radius_mm)
        zone = np.digitize(from_centre_mm, [HALF_ROAD_MM, HALF_ROAD_MM + 50])
        return np.array([ROAD, EDGE, GRASS], np.uint8)[zone]


@hookimpl
def cozmo_rl_robots() -> dict[str, type]:
    return {"car": RingCar}
