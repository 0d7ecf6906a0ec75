"""This program's end of the pipes to the guard, which holds the connection to Vector."""

import asyncio
import contextlib
import dataclasses
import importlib.util
import json
import pickle
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from hardware.anki.channel import Listener
from hardware.anki.report import Picture, Report, Status
from hardware.links.orphan import start_orphan
from hardware.robot import Pixels, RobotError
from hardware.vector.login import read_login
from hardware.vector.robot import VectorSettings

GUARD = Path(__file__).with_name("guard_process.py")
CLOSE_S = 2.0
FALLING, HELD = 0x20, 0x10000

if not importlib.util.find_spec("anki_vector"):  # only the guard imports it
    raise ImportError("No module named 'anki_vector'")


class VectorChannel:
    """It is its own `Guard`. The process says when it has acted, and then takes no commands."""

    has_acted = False

    def __init__(self, pipe: asyncio.StreamWriter) -> None:
        self._pipe = pipe

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None:
        self.send("drive", time.perf_counter(), left_mm_s, right_mm_s, acceleration_mm_s2)

    def stop(self) -> None:
        self.send("stop")

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None:
        self.send("posture", head_angle_rad)

    def report(self, moving: bool) -> None:
        self.send("beat")

    def meter(self, frame: Pixels) -> None:
        """Vector sets its own exposure."""

    def send(self, *message: object) -> None:
        if not self._pipe.is_closing():
            self._pipe.write(json.dumps(message).encode() + b"\n")


@contextlib.asynccontextmanager
async def connect(settings: VectorSettings, listener: Listener) -> AsyncIterator[VectorChannel]:
    login = await asyncio.to_thread(read_login, settings)
    process = await start_orphan(["-P", str(GUARD)])
    assert process.stdin and process.stdout
    channel, greeted = VectorChannel(process.stdin), asyncio.Future[str | None]()
    listening = asyncio.create_task(_listen(process.stdout, listener, greeted))
    try:
        channel.send(dataclasses.asdict(login))  # not in its arguments, which anyone can list
        if problem := await greeted:
            raise RobotError(problem)
        yield channel
    finally:
        process.stdin.close()
        # If the robot is out of reach, the guard goes on trying to stop it after we have left.
        await asyncio.wait([listening], timeout=CLOSE_S)
        listening.cancel()
        process._transport.close()  # type: ignore[attr-defined]


async def _listen(
    output: asyncio.StreamReader, listener: Listener, greeted: asyncio.Future[str | None]
) -> None:
    def lose(problem: str) -> None:
        listener.on_lost(problem)
        if not greeted.done():
            greeted.set_result(problem)

    try:
        while True:
            size = int.from_bytes(await output.readexactly(4))
            match pickle.loads(await output.readexactly(size)):
                case ["ready"] if not greeted.done():
                    greeted.set_result(None)
                case ["state", fields]:
                    listener.on_state(_report(**fields))
                case ["picture", number, payload, received_s]:
                    listener.on_picture(Picture(number, payload, received_s))
                case ["lost", problem]:
                    lose(problem)
    except asyncio.IncompleteReadError:
        lose("The guard that holds the link to Vector has ended. Check that the robot stands.")


def _report(status: int, **fields: Any) -> Report:
    lifted = Status.PICKED_UP * bool(status & (FALLING | HELD))
    return Report(status=Status(status & sum(Status) | lifted), **fields)
