"""Ctrl-C, SIGTERM and a closed terminal. They end a run even while users' code hangs."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", "SIGQUIT")
SIGNALS = [getattr(signal, name) for name in NAMES if hasattr(signal, name)]
STUCK_S = 10.0


class Signals:
    def __init__(self) -> None:
        self.exit_code = 0
        self._interrupting = False

    @contextlib.contextmanager
    def caught(
        self, loop: asyncio.AbstractEventLoop, close: Callable[[], None], stop: Callable[[], None]
    ) -> Iterator[None]:
        """A signal calls `close` on the loop. If the loop is stuck, it calls `stop` and exits."""
        if threading.current_thread() is not threading.main_thread():  # only that one gets any
            yield
            return
        heard = threading.Event()

        def pass_on(number: int) -> None:
            self.exit_code = self.exit_code or 128 + number
            with contextlib.suppress(RuntimeError):  # the loop has ended already
                loop.call_soon_threadsafe(close)
                loop.call_soon_threadsafe(heard.set)

        def handle(number: int, frame: object) -> None:
            if self._interrupting:
                raise KeyboardInterrupt
            pass_on(number)

        def listen() -> None:
            """Python's handlers wait for the main thread, which may be deep in a C library."""
            with ours:
                while data := ours.recv(1):
                    if data[0] in handled and not self._interrupting:
                        pass_on(data[0])
                        if not heard.wait(STUCK_S) and loop.is_running():
                            stop()
                            self.exit_now("a reward or a robot hangs; `resume` goes on from here")

        before = {number: signal.getsignal(number) for number in SIGNALS}
        # Whoever ignores one, as nohup does, means it.
        handled = [n for n in SIGNALS if before[n] is not signal.SIG_IGN or n == signal.SIGINT]
        ours, pythons = socket.socketpair()
        pythons.setblocking(False)
        wakeup = signal.set_wakeup_fd(pythons.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=listen, name="signals", daemon=True).start()
        for number in handled:
            signal.signal(number, handle)
        try:
            yield
        finally:
            for number in handled:
                signal.signal(number, before[number])
            signal.set_wakeup_fd(wakeup)
            pythons.close()

    def interrupt_main_thread(self) -> None:
        """Raise KeyboardInterrupt there, even in a sleep or a wait."""
        self._interrupting = True
        if sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def exit_now(self, reason: str) -> NoReturn:
        """Every file is committed whole, so this loses no more than a crash would."""
        with contextlib.suppress(OSError):
            os.write(2, f"error: {reason}\n".encode())
        os._exit(self.exit_code or 1)
