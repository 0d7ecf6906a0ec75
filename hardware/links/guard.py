"""A second process that stops the robot when this one is killed or freezes.

The robot holds its last wheel command, and a process that is dead cannot take it back.
"""

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncIterator
from socket import socket
from typing import Protocol

from hardware.links import guard_process
from hardware.links.orphan import start_orphan
from hardware.robot import RobotError


class Guarded(Protocol):
    def share(self) -> tuple[socket, tuple[str, int] | None]:
        """A copy of the socket and, if that is not connected, the robot's address."""

    def last_words(self) -> tuple[bytes, bytes]:
        """What to send on it to stop the robot, even after one more command; then to disconnect."""


class Guard:
    def __init__(
        self, pipe: asyncio.StreamWriter, output: asyncio.StreamReader, channel: Guarded
    ) -> None:
        """The process is no child of ours, so only the end of its `output` shows its exit."""
        self._pipe, self._output, self._channel = pipe, output, channel
        self._due_s: float | None = None

    @property
    def has_acted(self) -> bool:
        """Whether it has taken over the connection, or is about to."""
        overdue = self._due_s is not None and time.monotonic() > self._due_s
        return overdue or self._output.at_eof()

    def report(self, moving: bool) -> None:
        """While the robot moves, the next report must follow within `PATIENCE_S`."""
        if not self.has_acted and not self._pipe.is_closing():
            self._due_s = time.monotonic() + 0.9 * guard_process.PATIENCE_S if moving else None
            stop, farewell = self._channel.last_words()
            self._pipe.write(f"{moving:d},{stop.hex()},{farewell.hex()}\n".encode())


@contextlib.asynccontextmanager
async def guarding(channel: Guarded) -> AsyncIterator[Guard]:
    connection, address = channel.share()
    arguments = ["-I", "-S", guard_process.__file__, *map(str, address or ())]
    with connection:
        process = await start_orphan(arguments, [connection.fileno()])
        assert process.stdin and process.stdout
        try:
            if not (process_id := await process.stdout.readline()):
                raise RobotError(f"Cannot start the guard that stops the robot: {sys.executable}")
            process.stdin.write(_ticket(connection, int(process_id)).encode() + b"\n")
            await process.stdout.readline()
            connection.close()
            yield Guard(process.stdin, process.stdout, channel)
        finally:
            # Wait for its exit, so that none of its datagrams can follow our own farewell.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(b"done\n"), guard_process.PATIENCE_S)


def _ticket(connection: socket, process_id: int) -> str:
    """What the other process needs to open the socket."""
    if sys.platform == "win32":
        return connection.share(process_id).hex()
    return str(connection.fileno())
