"""The live feed: one message, made once for all clients and replaced by the next."""

import asyncio
import contextlib
import json
from typing import Any

from runtime.console.pictures import live_view
from runtime.driving.task import RobotTask
from runtime.supervision.controls import Controls
from runtime.supervision.supervisor import Supervisor
from runtime.task import Task

PERIOD_S = 0.1
AFTER_FRAME_S = 0.015
"""The motors get their command first."""


class View:
    """The pictures of a task: its robot's camera, and what the policy sees."""

    def __init__(self, task: Task, supervisor: Supervisor) -> None:
        self._robot, self._supervisor = task if isinstance(task, RobotTask) else None, supervisor

    async def next(self) -> dict[str, Any]:
        robot = self._robot
        if robot and robot.mode.real_time:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PERIOD_S):
                    await robot.link.next()
            await asyncio.sleep(AFTER_FRAME_S)
        else:
            await asyncio.sleep(PERIOD_S)
        recorder = self._supervisor.recorder
        frames = [] if recorder is None else recorder.recent_frames
        camera = (robot.link.latest, robot.simulator) if robot else (None, None)
        return await asyncio.to_thread(live_view, frames, *camera)


class Feed:
    """A client that cannot keep up misses messages. Nothing is queued for it."""

    def __init__(self, controls: Controls, view: View) -> None:
        self._controls, self._view = controls, view
        self._message = b""
        self._published = asyncio.Event()
        self._wanted = asyncio.Event()

    async def next(self) -> bytes:
        self._wanted.set()
        await self._published.wait()
        return self._message

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            view = await self._view.next()
            self._message = json.dumps({"status": self._controls.status(), "view": view}).encode()
            self._wanted.clear()
            self._published.set()
            self._published.clear()
