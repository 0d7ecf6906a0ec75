"""The simulated world behind the `Robot` protocol."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hardware.robot import Pixels, Reading
from hardware.sim import homes
from hardware.sim.car.world import CarWorld
from hardware.sim.floor import Floor
from hardware.sim.lane_world import LaneWorld, true_pose
from hardware.sim.layouts import at_a_cars_size
from hardware.sim.random_scenes import FIRST_TRAINING_SCENE, random_scene
from hardware.sim.scene import Scene
from hardware.sim.settings import SimSettings
from hardware.sim.vector import VectorWorld
from hardware.sim.world import World


class SimRobot:
    """A simulated Cozmo, Vector or Donkey Car on a taped track."""

    Settings = SimSettings
    signals = frozenset[str]()
    """They depend on the body."""

    def __init__(self, settings: SimSettings) -> None:
        scene = homes.scene_of(settings.home, settings.track, settings.delay_steps)
        scene = replace(scene, mechanics=replace(scene.mechanics, **settings.measured))
        if settings.scene is not None:
            scene = random_scene(settings.scene, settings.mats_only)
        self._settings, self.world = settings, _world_of(scene, settings)
        self.body, self.signals = self.world.body, frozenset(self.world.signals())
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
                due_s = max(due_s + self.body.step_s, loop.time())
                await asyncio.sleep(due_s - loop.time())
                self.world.step(*self._command)
            else:
                await self._changed.wait()

    def drive(self, first: float, second: float) -> None:
        self._command = (first, second)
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

    def step(self, first: float, second: float) -> Reading:
        self.world.step(first, second)
        return self.world.read()

    def markings(self) -> list[NDArray[np.complex128]]:
        track = self.world.track
        tapes_mm = [] if self._randomise else track.layout.tapes_mm
        return [track.line + 1j * track.tangents * sum(edges_mm) / 2 for edges_mm in tapes_mm]

    def _put_down(self, rng: np.random.Generator, near: Reading | None = None) -> None:
        if self._randomise:
            scene = random_scene(int(rng.integers(FIRST_TRAINING_SCENE, 2**31)), self._mats_only)
            self.world, near = _world_of(scene, self._settings), None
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
        x_mm, y_mm, radius_mm = (signals.get(f"thing_{k}_mm", 0) for k in ("x", "y", "radius"))
        return floor.overhead(true_pose(signals), complex(x_mm, y_mm), radius_mm)


def _world_of(scene: Scene, settings: SimSettings) -> LaneWorld:
    if settings.body == "donkey":
        return CarWorld(replace(scene, layout=at_a_cars_size(scene.layout)), settings.donkey)
    if settings.body == "vector":
        return VectorWorld(scene, settings.vector)
    return World(scene)


@lru_cache(maxsize=1)
def _earlier_floor(scene: int, mats_only: bool) -> Floor:
    return World(random_scene(scene, mats_only)).floor
