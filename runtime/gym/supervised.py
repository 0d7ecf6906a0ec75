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
from runtime.acting.episode_loop import Recorder, Script
from runtime.api import Reward
from runtime.console.access import Listener
from runtime.console.feed import View
from runtime.console.server import serve
from runtime.driving.task import RobotTask
from runtime.episode import Ending, Frame
from runtime.settings.run import RunSettings
from runtime.storage.history import History
from runtime.storage.lines import Line
from runtime.supervision.activity import Activity, Spawn
from runtime.supervision.commands import Command, Offer
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.supervision.task_group import supervise
from runtime.task import Moment

CALLER_LATE_S = 0.5
ENDLESS_STEPS = 1_000_000  # Gymnasium's TimeLimit wrapper sets the limit


class CallersEpisodes(Activity):
    """Episodes whose actions come from the caller. Each request gets one moment in answer."""

    def __init__(self, supervisor: Supervisor, task: RobotTask, reward: Reward) -> None:
        self._supervisor, self._task, self._reward = supervisor, task, reward
        self.history = History()
        self.answers: queue.SimpleQueue[Moment] = queue.SimpleQueue()
        self._seed: int | None = None
        """Set while the caller waits in `reset`."""
        self._actions: asyncio.Queue[NDArray[Any]] = asyncio.Queue()
        self._stepping = self.quit = False
        self._ending: Moment | None = None

    def ask_reset(self, seed: int) -> None:
        self.end_episode()
        self._seed, self._stepping = seed, False
        self._supervisor.hold(None)
        self._supervisor.changed.set()

    def ask_step(self, action: NDArray[Any]) -> None:
        if self._ending:
            self.answers.put(self._ending)
        else:
            self._stepping = True
            self._actions.put_nowait(action)

    def end_episode(self) -> None:
        if self._supervisor.state.running:
            self._supervisor.apply(self._supervisor.state.fault(Ending.TIME_LIMIT))

    async def run(self, spawn: Spawn) -> None:
        while True:
            self._supervisor.hold("waiting" if self._seed is None else None)
            await self._supervisor.until(
                lambda: self._seed is not None and self._supervisor.state.driver == "policy"
            )
            assert self._seed is not None
            self._actions, self._ending = asyncio.Queue(), None
            recorder = Recorder("train", self._task.format.observation.stack)
            choose = partial(self._choose, recorder)
            script = Script(choose, "test", self._seed, ENDLESS_STEPS, late_s=CALLER_LATE_S)
            await self._supervisor.play(script, recorder)
            if recorder:
                history, episode = self.history, recorder.episode()
                steps = history.steps + len(episode)
                place = {"episode": history.next_number, "total_steps": steps}
                history.add(Line.of(episode, self._reward, self._task.goal, **place, updates=0))
            if recorder.moments:
                recorder.moments[-1].complete()
                self._ending = replace(recorder.moments[-1], ended_by=recorder.ended_by)
            if self._stepping and self._ending:
                self._stepping = False
                self.answers.put(self._ending)

    def offers(self) -> dict[str, Offer]:
        return {"quit": Offer("End the script")}

    def command(self, command: Command) -> None:
        self.quit |= command.command == "quit"

    def amend(self, status: dict[str, Any]) -> None:
        status["steps"] += status["episode_steps"]

    async def _choose(self, recorder: Recorder, observation: Frame) -> NDArray[Any]:
        self._seed, self._stepping = None, False
        recorder.moments[-1].complete()
        self.answers.put(recorder.moments[-1])
        return await self._actions.get()


class Supervised:
    def __init__(self, task: RobotTask, settings: RunSettings, reward: Reward) -> None:
        """Connects, or raises RobotError."""
        self._listener = Listener(settings.host, settings.port)
        self._loop = asyncio.new_event_loop()
        self._task, self._notices = task, Notices(print)
        self._supervisor = Supervisor(task, self._notices.tell)
        self._episodes = CallersEpisodes(self._supervisor, task, reward)
        self._connected: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="cozmo-driver", daemon=True)
        callers_threads = torch.get_num_threads()
        self._thread.start()
        atexit.register(self.close)
        try:
            self._connected.result()
        finally:
            torch.set_num_threads(callers_threads)  # the loop's own choice is partly global
        for url in self._listener.urls:
            print(f"Console: {url}", flush=True)

    def reset(self, rng: np.random.Generator) -> Moment:
        return self._ask(self._episodes.ask_reset, int(rng.integers(2**32)))

    def step(self, action: NDArray[Any]) -> Moment:
        return self._ask(self._episodes.ask_step, action)

    def abort(self) -> None:
        self._tell(self._episodes.end_episode)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._tell(self._supervisor.close)
        self._thread.join()

    def _tell(self, function: Any, *args: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended, and has left its reason
            self._loop.call_soon_threadsafe(function, *args)

    def _ask(self, function: Any, argument: object) -> Moment:
        answers: queue.SimpleQueue[Moment] = queue.SimpleQueue()

        def ask() -> None:
            self._episodes.answers = answers  # new, so that no interrupted call's answer is taken
            function(argument)

        self._tell(ask)
        try:
            while self._thread.is_alive():
                with contextlib.suppress(queue.Empty):
                    return answers.get(timeout=0.2)
        except KeyboardInterrupt:
            self.abort()
            raise
        if self._episodes.quit and not self._supervisor.failure:
            print("The operator has ended the script.")
            raise SystemExit  # the caller's `finally` blocks still run, to save its model
        raise self._end

    def _run(self) -> None:
        async def prepare() -> Activity:
            self._connected.set_result(None)
            return self._episodes

        self._end: Exception = RobotError("the env is closed")
        console = partial(serve, self._listener, View(self._task, self._supervisor))
        work = supervise(self._task, self._supervisor, self._notices, console, [], prepare)
        try:
            with self._listener.socket, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(work)
        except Exception as error:
            self._end = error
        if not self._connected.done():
            self._connected.set_exception(self._end)
