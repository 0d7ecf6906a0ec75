"""The routes. docs/api.md is their reference."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import WSMsgType, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError

from runtime.console.access import COMMANDS_PER_S, HEADERS, Listener, RateLimit
from runtime.console.feed import Feed, View
from runtime.console.metrics import StatusCollector
from runtime.console.pictures import replay_of
from runtime.errors import UserError
from runtime.supervision.commands import Command
from runtime.supervision.controls import Controls

STATIC = Path(__file__).with_name("static")
MAX_MESSAGE_BYTES = 4096
MAX_SOCKETS = 64
PAGE_LINES = 200
STALLED_S = 10.0


class RequestError(UserError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def serve(listener: Listener, view: View, controls: Controls) -> None:
    """Runs until cancelled."""
    console = Console(controls, Feed(controls, view))
    app = web.Application(middlewares=[listener.guard, _as_json], client_max_size=MAX_MESSAGE_BYTES)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", console.page)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/status", console.status)
    app.router.add_get("/metrics", console.metrics)
    app.router.add_get("/episodes", console.episodes)
    app.router.add_get(r"/episodes/{number:\d{1,9}}", console.episode)
    app.router.add_post("/command", console.command)
    app.router.add_get("/ws", console.socket)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener.socket).start()
        await console.feed.run()
    finally:
        await runner.cleanup()


class Console:
    def __init__(self, controls: Controls, feed: Feed) -> None:
        self._controls, self.feed = controls, feed
        self._http_limit = RateLimit()
        self._sockets = 0
        self._replaying = asyncio.Lock()

    async def page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def status(self, request: web.Request) -> web.Response:
        return web.json_response(self._controls.status())

    async def metrics(self, request: web.Request) -> web.Response:
        text = generate_latest(StatusCollector(self._controls.status()))
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def episodes(self, request: web.Request) -> web.Response:
        skip = request.query.get("skip", "0")
        if not skip.isdecimal() or len(skip) > 9:
            raise RequestError(400, "skip must be a whole number")
        history = self._controls.history
        lines = [line.to_json() for line in history.lines[int(skip) : int(skip) + PAGE_LINES]]
        return web.json_response({"revision": history.revision, "episodes": lines})

    async def episode(self, request: web.Request) -> web.Response:
        async with self._replaying:  # one at a time, so that they cannot crowd out the policy
            try:
                episode = await self._controls.episode(int(request.match_info["number"]))
            except UserError as error:
                raise RequestError(404, str(error)) from None
            text = await asyncio.to_thread(lambda: json.dumps(replay_of(episode)))
        return web.json_response(text=text)

    async def command(self, request: web.Request) -> web.Response:
        received_s = time.perf_counter()
        command = _parse(await request.read(), self._http_limit)
        if work := self._controls.command(command, received_s):
            await work
        return web.json_response(self._controls.status())

    async def socket(self, request: web.Request) -> web.WebSocketResponse:
        if self._sockets >= MAX_SOCKETS:
            raise RequestError(503, f"over {MAX_SOCKETS} clients are connected")
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, timeout=0.1)
        await socket.prepare(request)
        self._sockets += 1
        limit, client = RateLimit(), None
        refusal: list[str] = []  # the latest only; the sender tells it, so reading never waits
        sender = asyncio.create_task(self._send_feed(request, socket, refusal))
        try:
            async for message in socket:
                received_s = time.perf_counter()
                if message.type is not WSMsgType.TEXT:
                    break
                try:
                    command = _parse(message.data, limit)
                    client = command.client
                    self._controls.command(command, received_s)
                except UserError as error:
                    refusal[:] = [str(error)]
                await asyncio.sleep(0)  # a flood of buffered messages must not hold the loop
        finally:
            if client:
                self._controls.release(client)
            self._sockets -= 1
            sender.cancel()
        return socket

    async def _send_feed(
        self, request: web.Request, socket: web.WebSocketResponse, refusal: list[str]
    ) -> None:
        with contextlib.suppress(TimeoutError, ConnectionError):
            while True:
                message = await self.feed.next()
                async with asyncio.timeout(STALLED_S):
                    if refusal:
                        await socket.send_json({"error": refusal.pop()})
                    await socket.send_frame(message, WSMsgType.TEXT)
        if request.transport:
            request.transport.abort()


def _parse(text: str | bytes, limit: RateLimit) -> Command:
    try:
        command = Command.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestError(400, ": ".join([*map(str, first["loc"]), first["msg"]])) from None
    if not command.stops and not limit.allows():
        raise RequestError(429, f"over {COMMANDS_PER_S} commands a second")
    return command


@web.middleware
async def _as_json(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except UserError as error:
        return web.json_response({"error": str(error)}, status=getattr(error, "status", 409))
    except web.HTTPError as error:
        return web.json_response({"error": error.text}, status=error.status)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
