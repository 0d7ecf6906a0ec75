"""Lends a robot to an outside library, with the console and the safety layer around it.

The event loop runs on a thread of its own, so that it goes on watching whatever the caller does,
and so that a notebook's own loop does not matter.
"""

import asyncio
import atexit
import contextlib
import queue
import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hardware.robot import RobotError
from runtime.console.access import Door
from runtime.console.server import serve
from runtime.control.cockpit import Cockpit
from runtime.control.episode_loop import Recorder, Script
from runtime.control.program import Program, Spawn
from runtime.control.station import operate
from runtime.episode import Frame
from runtime.settings import RunSettings
from runtime.tasks.robot_task import RobotTask
from runtime.tasks.task import Moment

CALLER_LATE_S = 0.5
ENDLESS_STEPS = 1_000_000  # Gymnasium's TimeLimit wrapper sets the limit


class Loan(Program):
    """Episodes whose actions come from the caller. Each request gets one moment in answer."""

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self.answers: queue.SimpleQueue[Moment] = queue.SimpleQueue()
        self._seed: int | None = None
        """Set while the caller waits in `reset`."""
        self._actions: asyncio.Queue[NDArray[Any]] = asyncio.Queue()
        self._stepping = False
        self._ending: Moment | None = None

    def ask_reset(self, seed: int) -> None:
        self.end_episode()
        self._seed, self._stepping = seed, False
        self.cockpit.changed.set()

    def ask_step(self, action: NDArray[Any]) -> None:
        if self._ending:
            self.answers.put(self._ending)
        else:
            self._stepping = True
            self._actions.put_nowait(action)

    def end_episode(self) -> None:
        if self.cockpit.state.running:
            self.cockpit.apply(self.cockpit.state.fault("time_limit"))

    async def run(self, spawn: Spawn) -> None:
        while True:
            self.cockpit.changed.clear()
            if self._seed is None or self.cockpit.state.driver != "policy":
                await self.cockpit.changed.wait()
                continue
            self._actions, self._ending = asyncio.Queue(), None
            recorder = Recorder("train", self.cockpit.task.format.observation.stack)
            choose = partial(self._choose, recorder)
            script = Script(choose, "test", self._seed, ENDLESS_STEPS, late_s=CALLER_LATE_S)
            await self.cockpit.play(script, recorder)
            if recorder.moments:
                self._ending = replace(recorder.moments[-1], ended_by=recorder.ended_by)
            if self._stepping and self._ending:
                self._stepping = False
                self.answers.put(self._ending)

    async def _choose(self, recorder: Recorder, observation: Frame) -> NDArray[Any]:
        self._seed, self._stepping = None, False
        self.answers.put(recorder.moments[-1])
        return await self._actions.get()


class Supervised:
    def __init__(self, task: RobotTask, settings: RunSettings) -> None:
        """Connects, or raises RobotError."""
        self._door = Door(settings.host, settings.port)
        self._loop = asyncio.new_event_loop()
        self._loan = Loan(Cockpit(task, print))
        self._connected: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="cozmo-driver", daemon=True)
        callers_threads = torch.get_num_threads()
        self._thread.start()
        atexit.register(self.close)
        try:
            self._connected.result()
        finally:
            torch.set_num_threads(callers_threads)  # the loop's own choice is partly global
        for url in self._door.urls:
            print(f"Console: {url}", flush=True)

    def reset(self, rng: np.random.Generator) -> Moment:
        return self._ask(self._loan.ask_reset, int(rng.integers(2**32)))

    def step(self, action: NDArray[Any]) -> Moment:
        return self._ask(self._loan.ask_step, action)

    def abort(self) -> None:
        self._tell(self._loan.end_episode)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._tell(self._loan.cockpit.close, "quit")
        self._thread.join()

    def _tell(self, function: Any, *args: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended, and has left its reason
            self._loop.call_soon_threadsafe(function, *args)

    def _ask(self, function: Any, argument: object) -> Moment:
        answers: queue.SimpleQueue[Moment] = queue.SimpleQueue()

        def ask() -> None:
            self._loan.answers = answers  # a new one, so that no interrupted call's answer is taken
            function(argument)

        self._tell(ask)
        try:
            while self._thread.is_alive():
                with contextlib.suppress(queue.Empty):
                    return answers.get(timeout=0.2)
        except KeyboardInterrupt:
            self.abort()
            raise
        raise self._end

    def _run(self) -> None:
        async def prepare() -> Program:
            self._connected.set_result(None)
            return self._loan

        self._end: Exception = RobotError("the env is closed")
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(operate(self._loan.cockpit, prepare, [partial(serve, self._door)]))
        except Exception as error:
            self._end = error
        finally:
            self._door.socket.close()
        if not self._connected.done():
            self._connected.set_exception(self._end)
