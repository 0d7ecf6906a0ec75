"""Runs an activity as the terminal's job: signals, keys, the progress display and the console."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial

from runtime.console.access import Listener
from runtime.console.feed import View
from runtime.console.server import serve
from runtime.envs.task import EnvTask
from runtime.foreground.display import Display
from runtime.foreground.keys import read_keys
from runtime.foreground.signals import Signals
from runtime.settings.run import RunSettings
from runtime.supervision.activity import Activity
from runtime.supervision.controls import Controls
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.supervision.task_group import Service, supervise
from runtime.task import Task
from runtime.threads import Worker

GRACE_S = 3.0


class Foreground:
    def __init__(
        self, task: Task, settings: RunSettings, *, to_stderr: bool = False, quiet: bool = False
    ) -> None:
        self._listener = Listener(settings.host, settings.port)
        self._display = Display(to_stderr=to_stderr, quiet=quiet and not task.mode.attended)
        self._task, self.notices = task, Notices(self._display.say)
        self.supervisor = Supervisor(task, self.notices.tell)
        self._signals = Signals()
        self.callers_thread = task.worker if isinstance(task, EnvTask) else Worker(None)
        """It works while the loop runs `aside`, as it always does for an env."""

    def close(self) -> None:
        self._display.close()
        self._listener.socket.close()

    def run(self, prepare: Callable[[], Awaitable[Activity]], *, aside: bool = False) -> int:
        """Gives the exit code. Any number of signals stop the motors, and let the activity save."""
        loop, task = asyncio.new_event_loop(), self._task
        terminal: list[Service] = [self._display.follow, partial(read_keys, self.notices.tell)]
        work = supervise(task, self.supervisor, self.notices, self._serve, terminal, prepare)

        def run_loop() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(work)

        with self._signals.caught(loop, self.supervisor.close, task.stop):
            if aside or isinstance(task, EnvTask):
                self._beside(run_loop)
            else:
                run_loop()
        return self._signals.exit_code

    def _beside(self, run_loop: Callable[[], None]) -> None:
        """An env or a script keeps its thread, which its windows, signals and own event loop may
        need. Our loop takes another, and so can save and end the run while that hangs.
        """
        env = self._task if isinstance(self._task, EnvTask) else None
        outcome: Future[None] = Future()
        returned = threading.Event()

        def loop_thread() -> None:
            try:
                run_loop()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)
            self.callers_thread.close()
            hangs = not returned.wait(GRACE_S)
            if hangs:
                who = "the env" if env else "on_episode"
                print(f"warning: {who} does not return, so it is interrupted", file=sys.stderr)
                self._signals.interrupt_main_thread()
            if env and (hangs or self._signals.exit_code) and not env.closed.wait(GRACE_S):
                self._signals.exit_now("the env hangs. All that was driven is saved")

        threading.Thread(target=loop_thread, name="loop", daemon=True).start()
        self.callers_thread.work()
        returned.set()
        outcome.result()

    async def _serve(self, controls: Controls) -> None:
        if run_dir := controls.status().get("run_dir"):
            self._display.say(f"Run: {run_dir}")
        for url in self._listener.urls:
            self._display.say(f"Console: {url}")
        await serve(self._listener, View(self._task, self.supervisor), controls)
