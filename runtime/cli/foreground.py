"""Runs a program as the terminal's job: signals, keys, the progress display and the console."""

import asyncio
import signal
from collections.abc import Coroutine
from functools import partial
from typing import Any, Self, TypeVar

from runtime.cli.display import Display
from runtime.cli.keys import read_keys
from runtime.console.access import Door
from runtime.console.server import serve
from runtime.control.cockpit import Cockpit
from runtime.control.program import Program
from runtime.control.station import Service
from runtime.settings import RunSettings
from runtime.tasks.task import Task

T = TypeVar("T")
SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGQUIT")
    if hasattr(signal, name)
]


class Foreground:
    def __init__(self, task: Task, settings: RunSettings, *, to_stderr: bool = False) -> None:
        self._door = Door(settings.host, settings.port)
        self._display = Display(to_stderr=to_stderr)
        self.cockpit = Cockpit(task, self._display.say)
        self.services: list[Service] = [self._serve, self._display.follow, read_keys]
        self.exit_code = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._display.close()
        self._door.socket.close()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """A signal stops the motors and lets the program save, however often it is sent."""
        with asyncio.Runner() as runner:
            handler = partial(self._interrupt, runner.get_loop())
            before = {number: signal.getsignal(number) for number in SIGNALS}
            for number, earlier in before.items():
                if earlier is not signal.SIG_IGN or number == signal.SIGINT:  # nohup means it
                    signal.signal(number, handler)
            try:
                return runner.run(work)
            finally:
                for number, earlier in before.items():
                    signal.signal(number, earlier)

    def _interrupt(self, loop: asyncio.AbstractEventLoop, number: int, frame: object) -> None:
        self.exit_code = 128 + number
        loop.call_soon_threadsafe(self.cockpit.close, "quit")

    async def _serve(self, program: Program) -> None:
        if run_dir := program.status().get("run_dir"):
            self._display.say(f"Run: {run_dir}")
        for url in self._door.urls:
            self._display.say(f"Console: {url}")
        await serve(self._door, program)
