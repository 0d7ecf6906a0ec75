"""What each library's side of a link offers to the shared side, and what it is given."""

from socket import socket
from typing import Protocol

from hardware.links.telemetry import Picture, State


class Listener(Protocol):
    """Called on the event loop."""

    def on_state(self, state: State) -> None: ...

    def on_picture(self, picture: Picture) -> None: ...

    def on_lost(self, reason: str) -> None: ...


class Channel(Protocol):
    """An open connection with the camera on. Each command leaves before its method returns."""

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None: ...

    def stop(self) -> None: ...

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None: ...

    def share(self) -> tuple[socket, tuple[str, int] | None]:
        """A copy of the socket and, if that is not connected, the robot's address."""

    def last_words(self) -> tuple[bytes, bytes]:
        """What to send on it to stop the robot, even after one more command; then to disconnect."""
