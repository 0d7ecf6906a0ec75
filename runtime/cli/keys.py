"""The terminal as an operator."""

import asyncio
import os
import signal
import sys
import time

from prompt_toolkit.input import create_input
from prompt_toolkit.keys import Keys

from runtime.errors import RefusedError, Tell
from runtime.supervision.commands import Command, Name
from runtime.supervision.controls import Controls

CLIENT = "the terminal"
LATE_STOP_S = 0.7
"""An Enter this soon after an episode's end was meant to stop it, not to start the next."""
COMMANDS: dict[str, Name] = {
    "p": "pause",
    " ": "estop",
    Keys.Backspace: "undo",
    "c": "checkpoint",
    "t": "test",
    "q": "quit",
}


async def read_keys(tell: Tell, controls: Controls) -> None:
    if not _has_keyboard():
        return
    keyboard, active_s = create_input(), 0.0

    def send(name: Name) -> None:
        try:
            controls.command(Command(command=name, client=CLIENT))
        except RefusedError as error:
            tell(str(error))

    def on_input() -> None:
        for press in keyboard.read_keys():
            if press.key == Keys.ControlC:
                signal.raise_signal(signal.SIGINT)
            elif press.key in (Keys.ControlM, Keys.ControlJ):
                if not controls.idle:
                    send("stop")
                elif time.monotonic() - active_s > LATE_STOP_S:
                    send("start")
            elif name := COMMANDS.get(press.key if len(press.key) > 1 else press.key.lower()):
                send(name)

    with keyboard.raw_mode(), keyboard.attach(on_input):
        while not keyboard.closed:
            if not controls.idle:  # when idle, its control lapses, for a page to take
                active_s = time.monotonic()
                send("heartbeat")
            await asyncio.sleep(0.05)


def _has_keyboard() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:  # a background job that touches the terminal is suspended
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False
