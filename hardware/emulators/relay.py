"""The faults of a network, for any protocol over TCP: a relay in front of the real server."""

import asyncio
import contextlib
import random
from collections.abc import AsyncIterator

from hardware.emulators.base import HOST
from hardware.emulators.faults import Faults

LOOK_S, BUFFERS = 0.005, 256


@contextlib.asynccontextmanager
async def relaying(port: int, server_port: int, faults: Faults) -> AsyncIterator[int]:
    """Gives the port that was bound. Bytes are held up, and never lost or reordered."""
    relay = _Relay(server_port, faults)
    server = await asyncio.start_server(relay.converse, HOST, port)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        relay.closed = True
        await asyncio.sleep(4 * LOOK_S)  # for each conversation to see that


class _Relay:
    closed = False

    def __init__(self, server_port: int, faults: Faults) -> None:
        self._server_port, self._faults, self._random = server_port, faults, random.Random(0)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection(HOST, self._server_port)
        up = asyncio.create_task(self._carry(reader, requests, to_robot=True))
        down = asyncio.create_task(self._carry(answers, writer, to_robot=False))
        while not (self._faults.disconnected or self.closed or up.done()):
            if down.done():
                writer.close()
            await asyncio.wait([up], timeout=LOOK_S)
        for task, end in ((up, requests), (down, writer)):
            task.cancel()
            end.close()

    async def _carry(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, to_robot: bool
    ) -> None:
        faults, clock = self._faults, asyncio.get_running_loop().time
        on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(BUFFERS)

        async def take() -> None:
            with contextlib.suppress(OSError):
                while data := await reader.read(1 << 16):
                    await on_the_way.put((clock() + faults.tcp_delay_s(self._random), data))
            await on_the_way.put((0, b""))

        taking = asyncio.create_task(take())
        try:
            with contextlib.suppress(OSError):
                while True:
                    due_s, data = await on_the_way.get()
                    while clock() < due_s or faults.outage or (faults.deaf and to_robot):  # noqa: ASYNC110
                        await asyncio.sleep(LOOK_S)
                    if not data or faults.disconnected:
                        return
                    writer.write(data)
                    await writer.drain()
        finally:
            taking.cancel()
