"""One task group for everything: the camera, the watchdog, the console and the program."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from runtime.control.cockpit import Cockpit
from runtime.control.program import Program
from runtime.threads import keep_torch_to_this_thread

Service = Callable[[Program], Coroutine[Any, Any, None]]
"""Runs beside a program until it is cancelled: the console, the terminal."""

SWITCH_S = 0.0005
"""By default, a busy thread keeps the event loop waiting for 5 ms at a time."""


async def operate(
    cockpit: Cockpit, prepare: Callable[[], Awaitable[Program]], services: Sequence[Service]
) -> None:
    """Connect, prepare the program, and run it until it ends or the cockpit closes.

    When any task fails, the motors stop first; then the rest end, and that failure is raised.
    """
    program: Program | None = None
    tasks: set[asyncio.Task[None]] = set()

    async def guarded(work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception:
            cockpit.close("error")
            raise

    def spawn(work: Coroutine[Any, Any, None]) -> None:
        task = group.create_task(guarded(work))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may be cancelled before it starts

    async def main() -> None:
        nonlocal program
        if cockpit.robot:
            spawn(cockpit.robot.link.capture(cockpit.sense))
            await cockpit.robot.link.next()
        program = await prepare()
        spawn(cockpit.watch())
        for service in services:
            spawn(service(program))
        await program.run(spawn)
        cockpit.close("quit")

    keep_torch_to_this_thread()
    if cockpit.task.paced:
        sys.setswitchinterval(SWITCH_S)
    try:
        async with asyncio.TaskGroup() as group:
            spawn(main())
            try:
                await cockpit.closed.wait()
            finally:
                cockpit.close("quit")
                for task in tasks:
                    task.cancel()
    except ExceptionGroup as failures:
        if program:
            with contextlib.suppress(Exception):  # save what can be saved; report the first cause
                await program.finish()
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
    if program:
        await program.finish()
