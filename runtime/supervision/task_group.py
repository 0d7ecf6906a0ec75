"""One task group for everything: the camera, the watchdog, the console and the activity."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from runtime.driving.task import RobotTask
from runtime.episode import Ending
from runtime.supervision.activity import Activity
from runtime.supervision.controls import Controls
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.task import Task
from runtime.threads import keep_torch_to_this_thread

Service = Callable[[Controls], Coroutine[Any, Any, None]]
"""Runs beside an activity until it is cancelled: the console, the terminal."""

WATCH_S = 0.02
SWITCH_S = 0.0005
"""By default, a busy thread keeps the event loop waiting for 5 ms at a time."""


async def supervise(
    task: Task,
    supervisor: Supervisor,
    notices: Notices,
    services: Sequence[Service],
    prepare: Callable[[], Awaitable[Activity]],
) -> None:
    """Connect, prepare the activity, and run it until it ends or the supervisor closes.

    When any task fails, the motors stop first; then the rest end, and that failure is raised.
    """
    activity: Activity | None = None
    robot = task if isinstance(task, RobotTask) else None
    running: set[asyncio.Task[None]] = set()

    async def guarded(work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception:
            supervisor.close(Ending.ERROR)
            raise

    def spawn(work: Coroutine[Any, Any, None]) -> None:
        running.add(spawned := group.create_task(guarded(work)))
        spawned.add_done_callback(running.discard)
        spawned.add_done_callback(lambda _: work.close())  # it may be cancelled before it starts

    async def main() -> None:
        nonlocal activity
        if robot:
            spawn(robot.link.capture(supervisor.sense))
            await robot.link.next()
        activity = await prepare()
        controls = Controls(supervisor, activity, robot, notices)
        spawn(_watchdog(supervisor.sense, controls.check_presence, activity.check))
        for service in services:
            spawn(service(controls))
        await activity.run(spawn)
        supervisor.close()

    keep_torch_to_this_thread()
    if task.mode.real_time:
        sys.setswitchinterval(SWITCH_S)
    try:
        async with asyncio.TaskGroup() as group:
            spawn(main())
            try:
                await supervisor.closed.wait()
            finally:
                supervisor.close()
                supervisor.sense()  # for the task's last notices
                for each in running:
                    each.cancel()
    except ExceptionGroup as failures:
        notices.log.error("failed", exc_info=failures.exceptions[0])
        if activity:
            with contextlib.suppress(Exception):  # save what can be saved; report the first cause
                await activity.finish()
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
    if activity:
        await activity.finish()


async def _watchdog(*checks: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(WATCH_S)
        for check in checks:
            check()
