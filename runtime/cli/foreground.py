"""Runs a program as the terminal's job: signals, keys, the progress display and the console."""

import asyncio
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, Self, TypeVar

from runtime.cli.display import Display
from runtime.cli.keys import read_keys
from runtime.cli.signals import Signals
from runtime.console.access import Door
from runtime.console.server import serve
from runtime.control.cockpit import Cockpit
from runtime.control.program import Program
from runtime.control.station import Service
from runtime.settings import RunSettings
from runtime.tasks.env_task import EnvTask
from runtime.tasks.task import Task

T = TypeVar("T")
GRACE_S = 3.0


class Foreground:
    def __init__(self, task: Task, settings: RunSettings, *, to_stderr: bool = False) -> None:
        self._door = Door(settings.host, settings.port)
        self._display = Display(to_stderr=to_stderr)
        self.cockpit = Cockpit(task, self._display.say)
        self.services: list[Service] = [self._serve, self._display.follow, read_keys]
        self._signals = Signals()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._display.close()
        self._door.socket.close()

    @property
    def exit_code(self) -> int:
        return self._signals.exit_code

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """A signal stops the motors and lets the program save, however often it is sent."""
        loop, task = asyncio.new_event_loop(), self.cockpit.task

        def run_loop() -> T:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                return runner.run(work)

        with self._signals.caught(loop, partial(self.cockpit.close, "quit"), task.stop):
            return self._beside(task, run_loop) if isinstance(task, EnvTask) else run_loop()

    def _beside(self, env: EnvTask, run_loop: Callable[[], T]) -> T:
        """The env keeps the main thread, which its windows, signals and own event loop may need.
        Our loop takes another, and so can save and end the run while the env hangs.
        """
        outcome: Future[T] = Future()
        returned = threading.Event()

        def loop_thread() -> None:
            try:
                outcome.set_result(run_loop())
            except BaseException as error:
                outcome.set_exception(error)
            env.worker.close()
            hangs = not returned.wait(GRACE_S)
            if hangs:
                print("warning: the env does not return, so it is interrupted", file=sys.stderr)
                self._signals.interrupt_main_thread()
            if (hangs or self.exit_code) and not env.closed.wait(GRACE_S):
                self._signals.exit_now("the env hangs. All that was driven is saved")

        threading.Thread(target=loop_thread, name="loop", daemon=True).start()
        env.worker.work()
        returned.set()
        return outcome.result()

    async def _serve(self, program: Program) -> None:
        if run_dir := program.status().get("run_dir"):
            self._display.say(f"Run: {run_dir}")
        for url in self._door.urls:
            self._display.say(f"Console: {url}")
        await serve(self._door, program)
