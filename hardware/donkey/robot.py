"""A real Donkey Car, through its own web server and our watchdog."""

import asyncio
import contextlib
import json
import math
import time
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from hardware.donkey import watchdog
from hardware.donkey.body import ThrottleSettings
from hardware.links import jpeg
from hardware.links.address import AddressSettings
from hardware.links.remote import NOT_CONNECTED, RemoteRobot
from hardware.robot import Reading, RobotError

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

CONNECT_S, SILENT_S, CLOSE_S = 5.0, 1.5, 1.0
INSTALL = "python -m hardware.donkey | ssh pi@YOUR-CAR python3 - mycar"
NO_WATCHDOG = (
    "This car has no watchdog, so it would keep its throttle for ever if this program died."
    f" It gets none until you install it: {INSTALL}"
)
JOYSTICK = (
    "A joystick overrules every command from here, even if none is plugged in. On the car, set"
    " USE_JOYSTICK_AS_DEFAULT = False in myconfig.py, and start manage.py without --js."
)
TRIPPED = (
    f"Commands came over {watchdog.LIMIT_S:g} s late, so the car's watchdog cut the throttle."
    " Move closer to the Wi-Fi, and close busy programs."
)
CHECK = "Check that `manage.py drive` runs on the car, and that both are on the same Wi-Fi."


class DonkeySettings(AddressSettings, ThrottleSettings):
    address: str | None = None
    """HOST:PORT of the car's web server, whose port is 8887."""


class News(BaseModel):
    version: Literal[1]
    tick: int
    tripped: bool
    joystick: bool


class DonkeyRobot(RemoteRobot):
    """A real Donkey Car with our watchdog part, over Wi-Fi."""

    Settings = DonkeySettings
    signals = frozenset[str]()

    def __init__(self, settings: DonkeySettings) -> None:
        super().__init__()
        self._settings, self.body = settings, settings.donkey
        self._commands: ClientWebSocketResponse[bool] | None = None
        self._angle = self._throttle = 0.0
        self._tick: int | None = None
        self._picture: tuple[bytes, float] | None = None
        self._sending: set[asyncio.Task[None]] = set()

    def drive(self, angle: float, throttle: float) -> None:
        """Stop instead if either is not a number, which would crash the car's program."""
        if not (math.isfinite(angle) and math.isfinite(throttle)) or self._lost:
            self.stop()
            return
        top = self._settings.top_throttle
        self._angle = min(max(float(angle), -1.0), 1.0)
        self._throttle = min(max(float(throttle), -top), top)
        self._send()

    def stop(self) -> None:
        """It coasts, with its wheels as they are. A negative throttle would end in reverse."""
        self._throttle = 0.0
        self._send()

    def on_lost(self, reason: str) -> None:
        super().on_lost(reason)
        self._commands = None

    async def _connect(self, exits: contextlib.AsyncExitStack) -> None:
        import aiohttp  # slow to import, and every command lists the robots

        if not (address := self._settings.address):
            raise RobotError("Give the car's address, such as --address donkey.local:8887.")
        self._angle, self._tick, self._picture = 0.0, None, None
        closing = aiohttp.ClientWSTimeout(ws_close=CLOSE_S)
        session = await exits.enter_async_context(aiohttp.ClientSession(f"http://{address}"))
        try:
            async with asyncio.timeout(CONNECT_S):
                commands = await session.ws_connect("/wsDrive", timeout=closing)
                exits.push_async_callback(commands.close)
                self._commands = commands
                exits.callback(self.on_lost, NOT_CONNECTED)
                self.stop()
                news = await session.ws_connect(watchdog.ROUTE, timeout=closing)
                for work in (self._listen(news), self._ignore(commands)):
                    exits.callback(asyncio.create_task(work).cancel)
                exits.callback(self.stop)
                await self._news.wait()
        except aiohttp.WSServerHandshakeError:
            wrong = f"{address} is no Donkey Car's web server. Its port is usually 8887."
            raise RobotError(NO_WATCHDOG if self._commands else wrong) from None
        except aiohttp.ClientError, OSError:
            raise RobotError(f"No car answers at {address}. {CHECK}") from None

    def _take_reading(self) -> Reading | None:
        newest, self._picture = self._picture, None
        if not (newest and (picture := jpeg.decode(newest[0]))):
            return None
        frame, time_s = self.body.frame_of(picture), newest[1]
        return Reading(frame, time_s, camera=np.asarray(picture), received_s=time_s)

    def _send(self) -> None:
        if self._commands:
            command = {"angle": self._angle, "throttle": self._throttle, "drive_mode": "user"}
            beat = {"buttons": {f"{watchdog.BEAT}{self._tick}": True}}
            # Started eagerly, it is written before this returns.
            task = asyncio.create_task(_write(self._commands, command | beat), eager_start=True)
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def _listen(self, socket: ClientWebSocketResponse[bool]) -> None:
        last = b""
        try:
            while not self._lost:
                heading, _, payload = (await socket.receive_bytes(timeout=SILENT_S)).partition(
                    b"\n"
                )
                if payload != last:  # a camera that has stalled repeats its last picture
                    self._picture, last = (payload, time.perf_counter()), payload
                self._heed(News.model_validate_json(heading))
        except TimeoutError:
            self.on_lost(f"The car has fallen silent. {CHECK}")
        except ValidationError:
            self.on_lost(f"The car's watchdog is of another version. Install it again: {INSTALL}")
        except TypeError:  # what came was no news, but the connection's end
            self.on_lost(f"The link to the car broke. {CHECK}")

    def _heed(self, news: News) -> None:
        self._tick = news.tick
        if news.joystick or news.tripped:
            self.on_lost(JOYSTICK if news.joystick else TRIPPED)
        self._send()
        self._news.set()

    async def _ignore(self, commands: ClientWebSocketResponse[bool]) -> None:
        """The car answers each command, and those answers would pile up."""
        async for _ in commands:
            pass
        self.on_lost(f"The link to the car broke. {CHECK}")


async def _write(socket: ClientWebSocketResponse[bool], command: object) -> None:
    with contextlib.suppress(ConnectionError):  # the listeners report it
        await socket.send_str(json.dumps(command))
