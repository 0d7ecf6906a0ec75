"""The simulated world behind the `Robot` protocol."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from hardware.cozmo_body import STEP_S
from hardware.robot import Pixels, Reading
from hardware.sim.layouts import find_layout
from hardware.sim.track import Layout
from hardware.sim.world import SIGNALS, World, true_pose


class SimSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    track: Layout = Field(default="thesis", validate_default=True)
    """thesis, oval, kidney, serpentine, random, random:SEED, or a TOML file."""
    delay_steps: int = Field(default=2, ge=0, le=15)
    """Steps from a command to its effect."""

    @field_validator("track", mode="before")
    @classmethod
    def _look_up(cls, track: Any, info: ValidationInfo) -> Any:
        """A run stores the layout itself, so it outlives the file that it came from."""
        if track == "random":
            track = f"random:{(info.context or {}).get('seed', 0)}"
        return find_layout(track) if isinstance(track, str) else track


class SimRobot:
    """A simulated Cozmo on a taped track."""

    Settings = SimSettings
    signals = SIGNALS

    def __init__(self, settings: SimSettings) -> None:
        self.world = World(settings.track, settings.delay_steps)
        self.realtime = False
        self.lap_mm = self.world.track.length_mm
        self._command = (0.0, 0.0)
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self.stop()

    async def readings(self) -> AsyncIterator[Reading]:
        loop = asyncio.get_running_loop()
        due_s = loop.time()
        while True:
            self._changed.clear()
            yield self.world.read()
            if self.realtime:
                due_s = max(due_s + STEP_S, loop.time())
                await asyncio.sleep(due_s - loop.time())
                self.world.step(*self._command)
            else:
                await self._changed.wait()

    def drive(self, left_mm_s: float, right_mm_s: float) -> None:
        self._command = (left_mm_s, right_mm_s)
        if not self.realtime:
            self.world.step(*self._command)
            self._changed.set()

    def stop(self) -> None:
        self._command = (0.0, 0.0)

    def place(self, seed: int, near: Reading | None = None) -> None:
        self.stop()
        self.world.place(np.random.default_rng(seed), near)
        self._changed.set()

    def overhead(self, signals: Mapping[str, float]) -> Pixels:
        return self.world.floor.overhead(true_pose(signals))
