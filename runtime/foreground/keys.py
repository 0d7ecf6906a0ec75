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
KEYS: dict[Name, tuple[str, tuple[str, ...]]] = {
    "toggle": ("Enter", (Keys.ControlM, Keys.ControlJ)),
    "pause": ("P", ("p", "P")),
    "estop": ("Space", (" ",)),
    "undo": ("Backspace", (Keys.Backspace,)),
    "put_back": ("R", ("r", "R")),
    "test": ("T", ("t", "T")),
    "checkpoint": ("C", ("c", "C")),
    "quit": ("Q", ("q", "Q")),
}
"""For each command: the name of its key, and what that key sends."""


async def read_keys(tell: Tell, controls: Controls) -> None:
    if not _has_keyboard():
        return
    keyboard, commands = create_input(), {k: name for name, (_, ks) in KEYS.items() for k in ks}
    awake_s = time.perf_counter()

    def send(name: Name) -> None:
        try:  # a key that waited while this program could not listen must start nothing
            controls.command(Command(command=name, client=CLIENT, seen_s=awake_s))
        except RefusedError as error:
            tell(str(error))

    def on_input() -> None:
        for press in keyboard.read_keys():
            if press.key == Keys.ControlC:
                signal.raise_signal(signal.SIGINT)
            elif press.key in commands:
                send(commands[press.key])

    with keyboard.raw_mode():
        while keyboard.read_keys():
            pass  # typed while the program was starting, and meant for nothing that it shows
        with keyboard.attach(on_input):
            while not keyboard.closed:
                awake_s = time.perf_counter()
                if not controls.idle:  # when idle, its control lapses, for a page to take
                    send("heartbeat")
                await asyncio.sleep(0.05)


def _has_keyboard() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    try:  # a background job that touches the terminal is suspended
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False
