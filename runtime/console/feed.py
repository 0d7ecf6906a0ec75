"""The live feed: one message, made once for all clients and replaced by the next."""

import asyncio
import contextlib
import json

from runtime.console.pictures import live_view
from runtime.control.program import Program

PERIOD_S = 0.1
AFTER_FRAME_S = 0.015
"""The treads get their command first."""


class Feed:
    """A client that cannot keep up misses messages. Nothing is queued for it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._message = b""
        self._published = asyncio.Event()
        self._wanted = asyncio.Event()

    async def next(self) -> bytes:
        self._wanted.set()
        await self._published.wait()
        return self._message

    async def run(self) -> None:
        cockpit = self._program.cockpit
        robot = cockpit.robot
        while True:
            await self._wanted.wait()
            if robot and robot.paced:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(PERIOD_S):
                        await robot.link.next()
                await asyncio.sleep(AFTER_FRAME_S)
            else:
                await asyncio.sleep(PERIOD_S)
            recorder = cockpit.recorder
            view = await asyncio.to_thread(
                live_view,
                robot.link.latest if robot else None,
                recorder.observation if recorder is not None and recorder.moments else None,
                robot.simulator if robot else None,
            )
            self._message = json.dumps({"status": self._program.status(), "view": view}).encode()
            self._wanted.clear()
            self._published.set()
            self._published.clear()
