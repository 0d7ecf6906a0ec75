"""The guard's own process: `guard_process.py [HOST PORT]`, with an address for a UDP link.

It shares the link's socket, and reads heartbeats from standard input. Each is a line,
`MOVING,STOP_HEX,FAREWELL_HEX`, with the bytes that would stop the robot and disconnect just then.
The line `done` dismisses it. It uses only the standard library, so that it starts at once.
"""

import contextlib
import os
import queue
import socket
import sys
import threading
import time

PATIENCE_S = 1.0
_REPEATS, _REPEAT_S = 10, 0.03
_CLOSE_S = 5.0


def _wait_for_trouble() -> tuple[bytes, bytes]:
    """The stop and the farewell, once the program is gone or falls silent while the robot moves."""
    beats: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        with open(0, closefd=False) as lines:  # sys.stdin's lock would hold up the exit
            for line in lines:
                beats.put(line)
        beats.put("")

    threading.Thread(target=listen, daemon=True).start()
    moving = stop = farewell = ""
    try:
        while (beat := beats.get(timeout=PATIENCE_S if moving == "1" else None)).endswith("\n"):
            if beat.strip() == "done":
                os._exit(0)
            moving, stop, farewell = beat.strip().split(",")
    except queue.Empty:
        farewell = ""  # nothing may follow it, and a program that only froze may yet send more
    return bytes.fromhex(stop), bytes.fromhex(farewell)


def main(host: str = "", port: str = "") -> None:
    print(os.getpid(), flush=True)
    if sys.platform == "win32":
        link = socket.fromshare(bytes.fromhex(input()))
    else:
        link = socket.socket(fileno=int(input()))
    print(flush=True)

    stop, farewell = _wait_for_trouble()
    if host:
        for datagram in filter(None, [stop] * _REPEATS + [farewell]):
            with contextlib.suppress(OSError):
                link.sendto(datagram, (host, int(port)))
            time.sleep(_REPEAT_S)
    else:
        link.send(stop)
        link.shutdown(socket.SHUT_WR)
        # Closing with unread data may discard the stop, so the other side closes first.
        link.settimeout(_CLOSE_S)
        until_s = time.monotonic() + _CLOSE_S
        while link.recv(65536) and time.monotonic() < until_s:
            pass


if __name__ == "__main__":
    with contextlib.suppress(OSError, EOFError):  # the link or the program went first
        main(*sys.argv[1:])
