"""The simulated world behind the `Robot` protocol."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from hardware.cozmo.body import STEP_S
from hardware.robot import Pixels, Reading
from hardware.sim import homes
from hardware.sim.floor import Floor
from hardware.sim.layouts import find_layout
from hardware.sim.random_scenes import FIRST_TRAINING_SCENE, random_scene
from hardware.sim.scene import Mechanics
from hardware.sim.track import Layout
from hardware.sim.world import SIGNALS, World, true_pose

MEASURED = ("delay_spread_steps", "speed_share", "spacing_mm", "dead_band_mm_s")
"""Settings that replace the home's mechanics, as `doctor --move` writes them."""


class SimSettings(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    track: Layout = Field(default="thesis", validate_default=True)
    """thesis, oval, kidney, serpentine, random, random:SEED, or a TOML file."""
    home: homes.Name = "mat"
    """The floor, the robot's faults and the operator: mat, rough, paper, planks, line or laggy."""
    delay_steps: int = Field(default=2, ge=0, le=15)
    """Steps from a command to its effect; where that varies, the least. In laggy, 4."""
    delay_spread_steps: int | None = Field(default=None, ge=0, le=15)
    """At each step, the delay is longer by up to this. Default: the home's."""
    speed_share: float | None = Field(default=None, ge=0.1, le=2)
    """Of the speed that a tread is told, this much comes about. Default: 1."""
    spacing_mm: float | None = Field(default=None, ge=20, le=300)
    """Between the treads, skidding included: the wider, the slower it turns. Default: 56."""
    dead_band_mm_s: float | None = Field(default=None, ge=0, le=100)
    """A tread that is told to go slower stands still. Default: the home's."""
    scene: int | None = Field(default=None, ge=0)
    """This random scene instead: its own track, floor, light, camera, delay and slip."""
    randomise: bool = False
    """A new random scene for every episode."""
    mats_only: bool = False
    """Random scenes have two pale tapes on a dark mat, and none of real hardware's effects."""

    @property
    def measured(self) -> dict[str, Any]:
        return self.model_dump(include={*MEASURED}, exclude_none=True)

    @field_validator("track", mode="before")
    @classmethod
    def _look_up(cls, track: Any, info: ValidationInfo) -> Any:
        """A run stores the layout itself, so it outlives the file that it came from."""
        if track == "random":
            drawn = find_layout(f"random:{(info.context or {}).get('seed', 0)}")
            return drawn.model_copy(update={"by_seed": True})
        return find_layout(track) if isinstance(track, str) else track

    @model_validator(mode="before")
    @classmethod
    def _with_the_homes_delay(cls, values: Any) -> Any:
        named = [home for name, home in homes.HOMES.items() if name == values.get("home")]
        return {"delay_steps": named[0].delay_steps[0], **values} if named else values

    @model_validator(mode="after")
    def _one_source_of_tracks(self) -> Self:
        chosen = self.track.name != "thesis" or self.delay_steps != Mechanics.delay_steps
        chosen |= self.home != "mat" or bool(self.measured)
        if chosen + (self.scene is not None) + self.randomise > 1:
            raise ValueError("a random scene brings its own world: give just one of these")
        return self

    @staticmethod
    def displaced_by(name: str, value: Any) -> set[str]:
        if (name == "scene" and value is not None) or (name == "randomise" and value):
            return {"scene", "randomise", "track", "home", "delay_steps", *MEASURED}
        if name == "home":
            return {"scene", "randomise", "mats_only", "delay_steps"}
        return {"scene", "randomise", "mats_only"} if name == "track" else set()


class SimRobot:
    """A simulated Cozmo on a taped track."""

    Settings = SimSettings
    signals = SIGNALS

    def __init__(self, settings: SimSettings) -> None:
        scene = homes.scene_of(settings.home, settings.track, settings.delay_steps)
        scene = replace(scene, mechanics=replace(scene.mechanics, **settings.measured))
        if settings.scene is not None:
            scene = random_scene(settings.scene, settings.mats_only)
        self.world = World(scene)
        self.realtime = self.testing = False
        self._randomise, self._mats_only = settings.randomise, settings.mats_only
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
        self._put_down(np.random.default_rng(seed), near)
        self._changed.set()

    def start(self, rng: np.random.Generator) -> Reading:
        self._put_down(rng)
        return self.world.read()

    def step(self, left_mm_s: float, right_mm_s: float) -> Reading:
        self.world.step(left_mm_s, right_mm_s)
        return self.world.read()

    def markings(self) -> list[NDArray[np.complex128]]:
        track = self.world.track
        tapes_mm = [] if self._randomise else track.layout.tapes_mm
        return [track.line + 1j * track.tangents * sum(edges_mm) / 2 for edges_mm in tapes_mm]

    def _put_down(self, rng: np.random.Generator, near: Reading | None = None) -> None:
        if self._randomise:
            scene = random_scene(int(rng.integers(FIRST_TRAINING_SCENE, 2**31)), self._mats_only)
            self.world, near = World(scene), None
        self.world.testing = self.testing
        self.world.place(rng, near)

    @property
    def lap_mm(self) -> float:
        return self.world.track.length_mm

    def overhead(self, signals: Mapping[str, float]) -> Pixels:
        world, scene = self.world, int(signals["scene"])
        floor = (
            world.floor if scene == world.scene.number else _earlier_floor(scene, self._mats_only)
        )
        return floor.overhead(true_pose(signals))


@lru_cache(maxsize=1)
def _earlier_floor(scene: int, mats_only: bool) -> Floor:
    return World(random_scene(scene, mats_only)).floor
