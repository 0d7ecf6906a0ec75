"""PyCozmo's sending side, mended.

The robot executes commands strictly in sequence, so a lost one holds back all that follow, and
PyCozmo does not resend it while telemetry keeps arriving. Here each datagram carries every command
that is not yet acknowledged, and a new wheel command overwrites the older ones among them.
"""

import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from pycozmo import Frame
from pycozmo import protocol_encoder as packets
from pycozmo.conn import SendThread
from pycozmo.protocol_ast import FrameType
from pycozmo.protocol_declaration import MAX_SEQ, OOB_SEQ

RESEND_S = 0.03
KNOCK_TICKS = 10
STALE_TICKS = 17  # half a second
IGNORED_TICKS = 50
IN_FLIGHT = 16  # well within one datagram
SPARE_STOPS = 6  # more than the commands that can follow between two heartbeats of the guard
_WHEEL_COMMANDS = (packets.DriveWheels, packets.StopAllMotors)


def decodable(datagram: bytes) -> bytes:
    """Without its last sequence number, which PyCozmo's decoder misjudges where numbers wrap."""
    return datagram[:10] + bytes(2) + datagram[12:]


class _Inlet:
    """Stands in for the socket of PyCozmo's receiving thread."""

    def __init__(self, link: socket.socket) -> None:
        self._link, self.fileno = link, link.fileno

    def recvfrom(self, size: int) -> tuple[bytes, Any]:
        datagram, sender = self._link.recvfrom(size)
        return decodable(datagram), sender


class Sender(SendThread):  # type: ignore[misc]
    """Sends on the caller's thread; its own thread only resends."""

    disconnected: bool

    def __init__(self, connection: Any, on_ignored: Callable[[], None]) -> None:
        super().__init__(connection.sock, connection.robot_addr)
        self.heard, self.last_ack = False, OOB_SEQ
        self._guarded = False
        self._on_ignored = on_ignored
        self._received = connection.recv_thread.window
        self._waiting: deque[Any] = deque()
        self._ticks_unanswered = self._wheel_command_ticks = 0
        self._answered = threading.Condition(self.lock)
        connection.send_thread = connection.recv_thread.send_thread = self
        connection.recv_thread.sock = _Inlet(connection.sock)

    def send(self, packet: Any) -> None:
        with self.lock:
            if self.disconnected:  # a packet after Disconnect can revert the robot's firmware
                return
            if isinstance(packet, packets.Ping):
                self._send_ping(packet)
                return
            if isinstance(packet, _WHEEL_COMMANDS):
                # An overwritten one may have been executed already, so the new one is added too.
                self._overwrite_wheel_commands(packet)
                self._wheel_command_ticks = 0
            if packet not in self._waiting:
                self._waiting.append(packet)
            self._transmit()
            self.disconnected = isinstance(packet, packets.Disconnect)

    def ack(self, acknowledged: int, _last_in_frame: int) -> None:
        with self.lock:
            self.heard = True
            oldest = self.window.expected_seq
            # An acknowledgement from ahead is for the guard's stops: fall in behind them.
            guarded = self._guarded and acknowledged != OOB_SEQ
            while guarded and (acknowledged - self.window.next_seq) % MAX_SEQ < SPARE_STOPS:
                self.window.put(packets.StopAllMotors())
            self.window.acknowledge(acknowledged)
            if self.window.expected_seq != oldest:
                self._ticks_unanswered = 0
                self._answered.notify_all()
            elif self._ticks_unanswered >= IGNORED_TICKS:
                self._ticks_unanswered = 1
                self._on_ignored()
            # PyCozmo acknowledges the newest packet seen, even when earlier ones are missing.
            if (expected := self._received.expected_seq) or self.last_ack != OOB_SEQ:
                self.last_ack = (expected - 1) % MAX_SEQ

    def last_words(self) -> tuple[bytes, bytes]:
        """Two datagrams: a stop under each number that the robot may expect next; a Disconnect."""
        with self.lock:
            self._guarded = True
            first, count = self.window.expected_seq, len(self.window.get()) + SPARE_STOPS
        last, following = (first + count - 1) % MAX_SEQ, (first + count) % MAX_SEQ
        return (
            self._build_frame([packets.StopAllMotors()] * count, first, last, self.last_ack),
            self._build_frame([packets.Disconnect()], following, following, self.last_ack),
        )

    def drain(self, timeout_s: float) -> None:
        """Wait until the robot has acknowledged everything."""
        with self.lock:
            self._answered.wait_for(lambda: not (self._waiting or self.window.get()), timeout_s)

    def run(self) -> None:
        knock = Frame(FrameType.RESET, 0, 0, OOB_SEQ, []).to_bytes()
        ticks = 0
        while not (self.stop_flag or self.disconnected):
            time.sleep(RESEND_S)
            ticks += 1
            with self.lock:
                if not self.heard and ticks % KNOCK_TICKS == 0:  # PyCozmo knocks only once
                    self._send_raw_frame(knock)
                self._wheel_command_ticks += 1
                if self._wheel_command_ticks == STALE_TICKS:  # too old to be obeyed now
                    self._overwrite_wheel_commands(packets.StopAllMotors())
                if not self.disconnected and (self._waiting or self.window.get()):
                    self._ticks_unanswered += 1
                    if self._ticks_unanswered > 1 or self._waiting:
                        self._transmit()

    def _overwrite_wheel_commands(self, packet: Any) -> None:
        for number, older in self.window.get():
            if isinstance(older, _WHEEL_COMMANDS):
                self.window.window[number % self.window.size] = packet
        self._waiting = deque(
            packet if isinstance(older, _WHEEL_COMMANDS) else older for older in self._waiting
        )

    def _transmit(self) -> None:
        while self._waiting and len(self.window.get()) < IN_FLIGHT:
            self.window.put(self._waiting.popleft())
        self._send_packets(self.window.get(), self.last_ack)
