"""One task group for everything: the camera, the watchdog, the console and the activity."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from runtime.driving.task import as_robot
from runtime.supervision.activity import Activity
from runtime.supervision.controls import Controls
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.task import Task
from runtime.threads import keep_torch_to_this_thread

Service = Callable[[Controls], Coroutine[Any, Any, None]]
"""Runs beside an activity until it is cancelled, as the terminal does."""

WATCH_S = 0.02
SWITCH_S = 0.0005
"""By default, a busy thread keeps the event loop waiting for 5 ms at a time."""


async def supervise(
    task: Task,
    supervisor: Supervisor,
    notices: Notices,
    console: Service,
    services: Sequence[Service],
    prepare: Callable[[], Awaitable[Activity]],
) -> None:
    """Connect, prepare the activity, and run it until it ends or the supervisor closes.

    When any task fails, the motors stop first; then the rest end, and that failure is raised.
    The console goes on until all is saved, and returns once it has shown the outcome.
    """
    begun: tuple[Activity, Controls] | None = None
    robot = as_robot(task)
    running: set[asyncio.Task[None]] = set()

    async def guarded(work: Coroutine[Any, Any, None]) -> None:
        with supervisor.stopping_on_error():
            await work

    def spawn(work: Coroutine[Any, Any, None]) -> None:
        running.add(spawned := group.create_task(guarded(work)))
        spawned.add_done_callback(running.discard)
        spawned.add_done_callback(lambda _: work.close())  # it may be cancelled before it starts

    async def main() -> None:
        nonlocal begun
        if robot:
            spawn(robot.link.capture(supervisor.sense))
            await robot.link.next()
        activity = await prepare()
        controls = Controls(supervisor, activity, robot, notices)
        begun = activity, controls
        group.create_task(guarded(console(controls)))
        checks = supervisor.sense, supervisor.pass_on_notices
        spawn(_watchdog(*checks, controls.check_presence, activity.check))
        for service in services:
            spawn(service(controls))
        await activity.run(spawn)
        supervisor.close()

    keep_torch_to_this_thread()
    if task.mode.real_time:
        sys.setswitchinterval(SWITCH_S)
    async with asyncio.TaskGroup() as group:
        spawn(main())
        try:
            await supervisor.closed.wait()
        finally:
            supervisor.close()
            supervisor.pass_on_notices()
            for each in running:
                each.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        if supervisor.failure:
            notices.log.error("failed", exc_info=supervisor.failure)
        if begun:
            await guarded(begun[0].finish())  # save what can be saved, and report the first cause
            begun[1].conclude()
    if supervisor.failure:
        raise supervisor.failure


async def _watchdog(*checks: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(WATCH_S)
        for check in checks:
            check()
