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
from runtime.console.feed import Feed, Subscriber, View
from runtime.console.metrics import StatusCollector
from runtime.console.pictures import jpeg, replay_of
from runtime.episode import Ending, Episode
from runtime.errors import UserError
from runtime.supervision import wording
from runtime.supervision.commands import Command
from runtime.supervision.controls import Controls

STATIC = Path(__file__).with_name("static")
MAX_MESSAGE_BYTES = 4096
MAX_SOCKETS = 64
PAGE_LINES = 200
LINGER_S = 3.0


class RequestError(UserError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def serve(listener: Listener, view: View, controls: Controls) -> None:
    """Runs until the activity has concluded, and the open pages have taken its outcome."""
    console = Console(controls, view)
    app = web.Application(middlewares=[listener.guard, _as_json], client_max_size=MAX_MESSAGE_BYTES)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", console.page)
    app.router.add_static("/static", STATIC)
    app.router.add_get("/status", console.status)
    app.router.add_get("/metrics", console.metrics)
    app.router.add_get("/episodes", console.episodes)
    app.router.add_get(r"/episodes/{number:\d{1,9}}", console.episode)
    app.router.add_get(r"/episodes/{number:\d{1,9}}/overhead/{step:\d{1,9}}", console.overhead)
    app.router.add_post("/command", console.command)
    app.router.add_get("/ws", console.socket)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener.socket).start()
        async with asyncio.TaskGroup() as group:
            feeding = group.create_task(console.feed.run())
            await controls.concluded.wait()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(console.no_pages.wait(), LINGER_S)
            feeding.cancel()
    finally:
        await runner.cleanup()


class Console:
    def __init__(self, controls: Controls, view: View) -> None:
        self._controls, self._view, self.feed = controls, view, Feed(controls, view)
        self._http_limit = RateLimit()
        self._sockets = 0
        self.no_pages = asyncio.Event()
        self.no_pages.set()
        self._replaying = asyncio.Lock()
        """One at a time, so that replays cannot crowd out the policy."""
        self._replayed: tuple[tuple[int, int], Episode] | None = None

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
        async with self._replaying:
            episode, above = await self._episode(request), self._view.simulator is not None
            text = await asyncio.to_thread(lambda: json.dumps(replay_of(episode, above)))
        return web.json_response(text=text)

    async def overhead(self, request: web.Request) -> web.Response:
        async with self._replaying:
            episode, step = await self._episode(request), int(request.match_info["step"])
            if not (simulator := self._view.simulator) or step > len(episode):
                raise RequestError(404, "there is no such view from above")
            signals = {name: values[step] for name, values in episode.signals.items()}
            picture = await asyncio.to_thread(lambda: jpeg(simulator.overhead(signals)))
        return web.Response(body=picture, content_type="image/jpeg")

    async def _episode(self, request: web.Request) -> Episode:
        key = self._controls.history.revision, int(request.match_info["number"])
        if not self._replayed or self._replayed[0] != key:
            try:
                self._replayed = key, await self._controls.episode(key[1])
            except UserError as error:
                raise RequestError(404, str(error)) from None
        return self._replayed[1]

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
        self.no_pages.clear()
        limit, client, subscriber = RateLimit(), None, Subscriber(self.feed, socket)
        sender = asyncio.create_task(subscriber.run(request.transport))
        try:
            async for message in socket:
                received_s = time.perf_counter()
                if message.type is not WSMsgType.TEXT:
                    break
                try:
                    command = _parse(message.data, limit)
                    client = command.client
                    subscriber.has_seen(command.seen_s)
                    self._controls.command(command, received_s)
                except UserError as error:
                    subscriber.refusal = str(error)
                await asyncio.sleep(0)  # a flood of buffered messages must not hold the loop
        finally:
            if client:
                self._controls.release(client, Ending.OPERATOR_LOST, wording.PAGE_CLOSED)
            self._sockets -= 1
            if not self._sockets:
                self.no_pages.set()
            sender.cancel()
        return socket


def _parse(text: str | bytes, limit: RateLimit) -> Command:
    try:
        command = Command.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestError(400, ": ".join([*map(str, first["loc"]), first["msg"]])) from None
    if not command.may_stop and not limit.allows():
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
