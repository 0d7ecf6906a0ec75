"""What the two emulators share: a thread with a clock, an unreliable network and a hand."""

import asyncio
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Any, Self

from hardware.cozmo.body import STEP_S
from hardware.cozmo.report import Report
from hardware.emulators.faults import Faults
from hardware.emulators.firmware import Chunk, Firmware
from hardware.sim.layouts import find_layout
from hardware.sim.scene import Scene
from hardware.sim.world import World

HOST = "127.0.0.1"
OVERTAKEN_S = 0.08
HELD_STEPS = 5


class Emulator(ABC):
    """A context manager that serves one client at a time, on its own thread.

    `step_s` is the real time that each 1/15 s of the world takes.
    """

    def __init__(self, world: World | None = None, port: int = 0, step_s: float = STEP_S) -> None:
        self.world = world or World(Scene(find_layout("thesis")))
        self.faults = Faults()
        self.firmware = Firmware(self.world, self.faults)
        self.wheel_commands = self.firmware.wheel_commands
        """Each one that a client had executed. Stops of the robot's own accord are not in it."""
        self._port, self.step_s = port, step_s
        self._random = random.Random(0)

    @property
    def address(self) -> str:
        return f"{HOST}:{self._port}"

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
        self.firmware.put_on_lane()
        self.faults.picked_up = False
        await asyncio.sleep(3 * self.step_s + self.faults.delay_s)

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
            due_s, with_picture = loop.time(), False
            while not self._leaving:  # a state twice a step, as from the robot
                if with_picture := not with_picture:
                    self.firmware.step()
                self._report(self.firmware.state(), self.firmware.picture() if with_picture else [])
                due_s = max(due_s + self.step_s / 2, loop.time())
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

    @abstractmethod
    def _listen(self, port: int) -> AbstractAsyncContextManager[int]:
        """Serve on `port` for as long as the context lasts, and give the port that was bound."""

    @abstractmethod
    def _report(self, state: Report, chunks: list[Chunk]) -> None:
        """Called twice a step, connected or not."""
