"""What each library's side of a link offers to the shared side, and what it is given."""

from typing import Protocol

from hardware.anki.report import Picture, Report
from hardware.robot import Pixels


class Guard(Protocol):
    """Another process, which stops the robot when this one is killed or freezes."""

    @property
    def has_acted(self) -> bool: ...

    def report(self, moving: bool) -> None:
        """Shows that this process is alive."""


class Listener(Protocol):
    """Called on the event loop."""

    def on_state(self, state: Report) -> None: ...

    def on_picture(self, picture: Picture) -> None: ...

    def on_lost(self, reason: str) -> None: ...


class Channel(Protocol):
    """An open connection with the camera on. Each command leaves before its method returns."""

    def drive(self, left_mm_s: float, right_mm_s: float, acceleration_mm_s2: float) -> None: ...

    def stop(self) -> None: ...

    def meter(self, frame: Pixels) -> None:
        """Each frame, in case the exposure is this side's to set."""

    def lower_head_and_raise_lift(self, head_angle_rad: float) -> None: ...
