"""A part for the Donkey Car: no throttle once cozmo-rl falls silent, or behind.

At each tick it sends out the picture and the tick's number. Every command of cozmo-rl's presses a
button named after the newest tick that it has seen, so its age shows on the car's own clock. Other
driving, from the car's page, a joystick or its autopilot, is left alone.

This file runs on the car, with Python 3.11 and only the car's own libraries.
"""

import json
import math
import time
from collections.abc import Callable
from typing import Any

ROUTE, BEAT, VERSION = "/wsWatchdog", "beat ", 1
LIMIT_S = 0.3
TICKS = 4096
"""Their numbers go round, because the car remembers each button's name."""


class Watchdog:
    def __init__(self, web: Any, announce: Callable[[dict[str, Any], Any], None]) -> None:
        """`web` is the car's web controller, which holds the last throttle for ever."""
        self._web, self._announce = web, announce
        self._tick, self._ticks_s = 0, dict[str, float]()
        self._heard_s: float | None = None
        """The time of the tick that the last command answered; None if it is not ours to guard."""
        self.listeners: set[Any] = set()
        self._tripped = False
        """It has cut the throttle, and gives none until a new connection."""

    def add(self, listener: object) -> None:
        self._tripped = False
        self.listeners.add(listener)

    def run(self, throttle: float | None, buttons: dict[str, bool] | None, picture: Any) -> float:
        now_s, throttle = time.monotonic(), throttle or 0.0
        beats = [name for name, down in (buttons or {}).items() if down and name.startswith(BEAT)]
        if beats:
            self._heard_s = max(self._ticks_s.get(name, -math.inf) for name in beats)
        if self._heard_s is not None and (
            now_s - self._heard_s > LIMIT_S or self._tripped or not self.listeners
        ):
            self._tripped |= bool(throttle)
            self._web.throttle = throttle = 0.0
            self._heard_s = None
        self._tick = (self._tick + 1) % TICKS
        self._ticks_s[f"{BEAT}{self._tick}"] = now_s
        self._announce({"version": VERSION, "tick": self._tick, "tripped": self._tripped}, picture)
        return throttle


def message_of(news: dict[str, Any], jpeg: bytes, joystick: bool) -> bytes:
    return json.dumps({**news, "joystick": joystick}).encode() + b"\n" + jpeg


def attach(vehicle: Any) -> None:
    """Call it just before the drive train is added."""
    from donkeycar.utils import arr_to_binary
    from tornado.websocket import WebSocketHandler

    web = next(each["part"] for each in vehicle.parts if "web/buttons" in each["outputs"])
    drivers = [each["part"] for each in vehicle.parts if "user/steering" in each["outputs"]]

    class Listener(WebSocketHandler):
        sending: Any = None

        def open(self, *args: str, **kwargs: str) -> None:
            self.set_nodelay(True)
            watchdog.add(self)

        def on_close(self) -> None:
            watchdog.listeners.discard(self)

    def send(news: dict[str, Any], picture: Any) -> None:
        jpeg = b"" if picture is None else arr_to_binary(picture)
        message = message_of(news, jpeg, joystick=drivers[-1] is not web)
        for each in list(watchdog.listeners):
            if not each.sending or each.sending.done():  # pictures never queue up
                each.sending = each.write_message(message, binary=True)

    def announce(news: dict[str, Any], picture: Any) -> None:
        if watchdog.listeners:
            web.loop.add_callback(send, news, picture)

    watchdog = Watchdog(web, announce)
    web.add_handlers(".*", [(ROUTE, Listener)])
    inputs = ["throttle", "web/buttons", "cam/image_array"]
    vehicle.add(watchdog, inputs=inputs, outputs=["throttle"])
