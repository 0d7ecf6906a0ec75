"""What the emulators share: a thread with a clock, an unreliable network and a hand."""

import asyncio
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, Self

from hardware.emulators.faults import OVERTAKEN_S, Faults
from hardware.sim.lane_world import LaneWorld

HOST = "127.0.0.1"
HELD_STEPS = 5


class Emulator(ABC):
    """A context manager that serves one client at a time, on its own thread.

    `step_s` is the real time that each step of the world takes; by default, as long as it lasts.
    """

    ticks_per_step = 1

    def __init__(self, world: Any = None, port: int = 0, step_s: float | None = None) -> None:
        self.world: LaneWorld = world or self.default_world()
        self.faults = Faults()
        self._port, self.step_s = port, step_s or self.world.body.step_s
        self._random = random.Random(0)

    @property
    def address(self) -> str:
        return f"{HOST}:{self._port}"

    @property
    def settings(self) -> dict[str, str]:
        """Those of a link that leads to it."""
        return {"address": self.address}

    def __enter__(self) -> Self:
        started: Future[int] = Future()
        self._leaving = False
        self._ended: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, args=[started], daemon=True)
        self._thread.start()
        self._port = started.result()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._leaving = True
        self._thread.join()
        self._ended.result()

    def put_back(self) -> None:
        """Lift the robot and set it on the lane nearby. Blocks for about half a second."""
        asyncio.run_coroutine_threadsafe(self._carry(), self._loop).result()

    async def _carry(self) -> None:
        self.faults.picked_up = True
        await asyncio.sleep(HELD_STEPS * self.step_s)
        self._put_on_lane()
        self.faults.picked_up = False
        await asyncio.sleep(3 * self.step_s + self.faults.delay_s)

    def _put_on_lane(self) -> None:
        self.world.place(self.world.rng, replace(self.world.read(), failure="moved"))

    def _run(self, started: Future[int]) -> None:
        try:
            asyncio.run(self._serve(started))
        except Exception as error:
            (self._ended if started.done() else started).set_exception(error)
        else:
            self._ended.set_result(None)

    async def _serve(self, started: Future[int]) -> None:
        self._loop = loop = asyncio.get_running_loop()
        async with self._listen(self._port) as port:
            started.set_result(port)
            due_s = loop.time()
            while not self._leaving:
                self._tick()
                due_s = max(due_s + self.step_s / self.ticks_per_step, loop.time())
                await asyncio.sleep(due_s - loop.time())

    def _over_the_air(self, deliver: Callable[..., None], *message: Any) -> None:
        """Pass a datagram through the faults of the network."""
        faults = self.faults
        if faults.outage or self._random.random() < faults.loss:
            return
        delay_s = faults.delay_s + OVERTAKEN_S * (self._random.random() < faults.reordering)
        if delay_s:
            self._loop.call_later(delay_s, deliver, *message)
        else:
            deliver(*message)

    def _maybe_torn(self, jpeg: bytes) -> bytes:
        return jpeg[: len(jpeg) // 2] if self._random.random() < self.faults.torn else jpeg

    @staticmethod
    @abstractmethod
    def default_world() -> LaneWorld: ...

    @abstractmethod
    def _listen(self, port: int) -> AbstractAsyncContextManager[int]:
        """Serve on `port` for as long as the context lasts, and give the port that was bound."""

    @abstractmethod
    def _tick(self) -> None:
        """Called whether anyone is connected or not."""
