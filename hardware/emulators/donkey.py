"""A Donkey Car's web server and loop, with the very watchdog that runs on the car."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from aiohttp import web

from hardware.donkey import watchdog
from hardware.donkey.body import ThrottleSettings
from hardware.emulators.base import HOST, Emulator
from hardware.emulators.relay import relaying
from hardware.links import jpeg
from hardware.sim.car.world import CarWorld
from hardware.sim.layouts import at_a_cars_size, find_layout
from hardware.sim.scene import Scene


class Applied(NamedTuple):
    angle: float
    throttle: float
    time_s: float
    """By `time.perf_counter`."""


class DonkeyEmulator(Emulator):
    """For `--robot donkey`. Like the car, it keeps the last command for ever."""

    world: CarWorld
    angle = throttle = 0.0
    """As its web controller holds them."""

    @staticmethod
    def default_world() -> CarWorld:
        return CarWorld(Scene(at_a_cars_size(find_layout("thesis"))), ThrottleSettings().donkey)

    @contextlib.asynccontextmanager
    async def _listen(self, port: int) -> AsyncIterator[int]:
        self.applied = [Applied(0.0, 0.0, time.perf_counter())]
        """Each change in what reached the drive train."""
        self._buttons: dict[str, bool] = {}
        self._watchdog, self._jpeg = watchdog.Watchdog(self, self._announce), b""
        application = web.Application()
        application.router.add_get("/wsDrive", self._take_commands)
        application.router.add_get(watchdog.ROUTE, self._give_news)
        runner = web.AppRunner(application, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, 0).start()
            async with relaying(port, runner.addresses[0][1], self.faults) as port:
                yield port
        finally:
            await runner.cleanup()

    async def _take_commands(self, request: web.Request) -> web.WebSocketResponse:
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            command = message.json()
            self.angle = command.get("angle", self.angle)
            self.throttle = command.get("throttle", self.throttle)
            self._buttons |= command.get("buttons", {})
        return socket

    async def _give_news(self, request: web.Request) -> web.WebSocketResponse:
        if self.faults.no_watchdog:
            raise web.HTTPNotFound
        await (socket := web.WebSocketResponse()).prepare(request)
        self._watchdog.add(messages := asyncio.Queue[bytes](1))
        try:
            with contextlib.suppress(ConnectionError):
                while True:
                    await socket.send_bytes(await messages.get())
        finally:
            self._watchdog.listeners.discard(messages)
        return socket

    def _tick(self) -> None:
        buttons, self._buttons = self._buttons, {}
        angle, throttle = (0.0, 0.0) if self.faults.joystick else (self.angle, self.throttle)
        if not self.faults.no_watchdog:
            throttle = self._watchdog.run(throttle, buttons, None)
        if (angle, throttle) != self.applied[-1][:2]:
            self.applied.append(Applied(angle, throttle, time.perf_counter()))
        if not (self.faults.picked_up or self.faults.jammed):
            self.world.step(angle, throttle)

    def _announce(self, news: dict[str, Any], picture: None) -> None:
        if self._watchdog.listeners and not self.faults.stalled:
            self._jpeg = self._maybe_torn(jpeg.encode(self.world.picture()))
        for messages in self._watchdog.listeners:
            if not messages.full():
                messages.put_nowait(watchdog.message_of(news, self._jpeg, self.faults.joystick))
