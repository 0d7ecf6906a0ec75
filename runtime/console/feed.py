"""The live feed: one message, made once for all clients and replaced by the next."""

import asyncio
import contextlib
import json
import math
from typing import Any

from aiohttp import WSMsgType, web

from runtime.console.pictures import labelled_values, live_view
from runtime.driving.task import as_robot
from runtime.episode import Frame
from runtime.supervision.controls import Controls
from runtime.supervision.supervisor import Supervisor
from runtime.task import AFTER_COMMAND_S, Task

PERIOD_S = 0.1
STALLED_S = 10.0
UNSEEN_S, REMIND_S = 0.2, 1.0


class View:
    """The pictures of a task: its robot's camera, and what the policy sees."""

    def __init__(self, task: Task, supervisor: Supervisor) -> None:
        self._robot, self._supervisor = as_robot(task), supervisor
        self._layout = task.format.observation
        self.simulator = self._robot.simulator if self._robot else None
        self._frames: list[Frame] = []
        self._values: list[tuple[str, float]] = []

    async def next(self) -> dict[str, Any]:
        robot = self._robot
        if robot and robot.mode.real_time:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PERIOD_S):
                    await robot.link.next()
            await asyncio.sleep(AFTER_COMMAND_S)
        else:
            await asyncio.sleep(PERIOD_S)
        recorder = self._supervisor.recorder
        if recorder is not None and recorder.moments:  # or else the last ones stay in view
            self._frames = recorder.recent_frames
            self._values = [] if robot else labelled_values(recorder, self._layout)
        reading = robot.link.latest if robot else None
        view = await asyncio.to_thread(live_view, self._frames, reading, self.simulator)
        aspect = robot and robot.body.aspect * (1 - robot.body.sky_share)
        return view | {"values": self._values, "aspect": aspect}


class Feed:
    """A client that cannot keep up misses messages. Nothing is queued for it."""

    def __init__(self, controls: Controls, view: View) -> None:
        self._controls, self._view = controls, view
        self._message = 0.0, b""
        self._published = asyncio.Event()
        self._wanted = asyncio.Event()

    async def next(self) -> tuple[float, bytes]:
        """The `clock_s` of its status, and the message."""
        self._wanted.set()
        await self._published.wait()
        return self._message

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            view = await self._view.next()
            status = self._controls.status()
            self._message = status["clock_s"], json.dumps({"status": status, "view": view}).encode()
            self._wanted.clear()
            self._published.set()
            self._published.clear()


class Subscriber:
    """Sends one client the feed. If it says what it has seen, it is never sent far beyond that, as
    the network's buffers would otherwise fill with seconds of old messages.
    """

    def __init__(self, feed: Feed, socket: web.WebSocketResponse) -> None:
        self._feed, self._socket = feed, socket
        self.refusal: str | None = None
        """The latest only. It goes out with the feed, so that reading never waits for writing."""
        self._sent_s, self._seen_s, self._level = 0.0, math.inf, asyncio.Event()

    def has_seen(self, clock_s: float | None) -> None:
        self._seen_s = clock_s or self._seen_s
        if self._sent_s - self._seen_s < UNSEEN_S:
            self._level.set()

    async def run(self, transport: asyncio.Transport | None) -> None:
        with contextlib.suppress(TimeoutError, ConnectionError):
            while True:
                if self._sent_s - self._seen_s >= UNSEEN_S:
                    self._level.clear()
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._level.wait(), REMIND_S)
                self._sent_s, message = await self._feed.next()
                async with asyncio.timeout(STALLED_S):
                    if refusal := self.refusal:
                        self.refusal = None
                        await self._socket.send_json({"error": refusal})
                    await self._socket.send_frame(message, WSMsgType.TEXT)
        if transport:
            transport.abort()
