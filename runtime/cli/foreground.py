"""Runs an activity as the terminal's job: signals, keys, the progress display and the console."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from runtime.cli.display import Display
from runtime.cli.keys import read_keys
from runtime.cli.signals import Signals
from runtime.console.access import Listener
from runtime.console.feed import View
from runtime.console.server import serve
from runtime.envs.task import EnvTask
from runtime.settings.run import RunSettings
from runtime.supervision.activity import Activity
from runtime.supervision.controls import Controls
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.supervision.task_group import Service, supervise
from runtime.task import Task

GRACE_S = 3.0


class Foreground:
    def __init__(self, task: Task, settings: RunSettings, *, to_stderr: bool = False) -> None:
        self._listener = Listener(settings.host, settings.port)
        self._display = Display(to_stderr=to_stderr)
        self._task, self.notices = task, Notices(self._display.say)
        self.supervisor = Supervisor(task, self.notices.tell)
        self._signals = Signals()

    def close(self) -> None:
        self._display.close()
        self._listener.socket.close()

    def run(self, prepare: Callable[[], Awaitable[Activity]]) -> int:
        """Gives the exit code. Any number of signals stop the motors, and let the activity save."""
        loop, task = asyncio.new_event_loop(), self._task
        terminal: list[Service] = [self._display.follow, partial(read_keys, self.notices.tell)]
        work = supervise(task, self.supervisor, self.notices, self._serve, terminal, prepare)

        def run_loop() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(work)

        with self._signals.caught(loop, self.supervisor.close, task.stop):
            if isinstance(task, EnvTask):
                self._beside(task, run_loop)
            else:
                run_loop()
        return self._signals.exit_code

    def _beside(self, env: EnvTask, run_loop: Callable[[], None]) -> None:
        """The env keeps the main thread, which its windows, signals and own event loop may need.
        Our loop takes another, and so can save and end the run while the env hangs.
        """
        outcome: Future[None] = Future()
        returned = threading.Event()

        def loop_thread() -> None:
            try:
                run_loop()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)
            env.worker.close()
            hangs = not returned.wait(GRACE_S)
            if hangs:
                print("warning: the env does not return, so it is interrupted", file=sys.stderr)
                self._signals.interrupt_main_thread()
            if (hangs or self._signals.exit_code) and not env.closed.wait(GRACE_S):
                self._signals.exit_now("the env hangs. All that was driven is saved")

        threading.Thread(target=loop_thread, name="loop", daemon=True).start()
        env.worker.work()
        returned.set()
        outcome.result()

    async def _serve(self, controls: Controls) -> None:
        if run_dir := controls.status().get("run_dir"):
            self._display.say(f"Run: {run_dir}")
        for url in self._listener.urls:
            self._display.say(f"Console: {url}")
        await serve(self._listener, View(self._task, self.supervisor), controls)
