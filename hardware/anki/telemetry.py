"""From a robot's stream of states and pictures to readings."""

import cmath
import math
import statistics
from collections import deque
from collections.abc import Callable, Hashable

import numpy as np
from PIL import Image

from hardware.anki.report import Picture, Report, Status
from hardware.body import Body
from hardware.robot import TREAD_SPEEDS, Reading

TORN_FRAMES = 15  # about the first 11 frames of a stream are torn
CHARGED_BY_V = 0.2
BATTERY_MOST_V = 4.4  # any more is the charger's
BATTERY_SAMPLES = 60  # 2 to 4 s of states


def is_overtaken(counter: int, newest: int | None, span: int) -> bool:
    """Whether a message is a repeat or came late. A counter further back has been restarted."""
    return newest is not None and 0 <= newest - counter < span


class Odometer:
    """Adds up the robot's moves, so that the pose does not jump when its origin does."""

    def __init__(self) -> None:
        self.position_mm, self.heading_rad = 0j, 0.0
        self._last: tuple[Hashable, complex, float] | None = None

    def update(self, origin: Hashable, position_mm: complex, heading_rad: float) -> None:
        if self._last and self._last[0] == origin:
            _, last_mm, last_rad = self._last
            rotation = cmath.exp(1j * (self.heading_rad - last_rad))
            self.position_mm += (position_mm - last_mm) * rotation
            self.heading_rad += math.remainder(heading_rad - last_rad, math.tau)
        self._last = origin, position_mm, heading_rad

    def skip(self) -> None:
        """Leave out whatever happens before the next update."""
        self._last = None


class Senses:
    """How one kind of robot's reports are to be read."""

    cliff_stop = True
    advice: str | None = None
    """For the operator."""

    def corrected(self, report: Report) -> Report:
        return report

    def signals(self, report: Report) -> dict[str, float]:
        return {}


class Telemetry:
    """Keeps only the newest picture, but forgets no alarm that came between two readings."""

    def __init__(
        self,
        body: Body,
        decode: Callable[[bytes], Image.Image | None],
        battery_low_v: float,
        senses: Senses,
    ) -> None:
        self._body, self._decode, self._low_v = body, decode, battery_low_v
        self._odometer, self._senses = Odometer(), senses
        self.cliff_stop = senses.cliff_stop
        self._battery_low = False
        self.restart()

    def restart(self) -> None:
        """A new connection begins."""
        self.state: Report | None = None
        self._odometer.skip()
        self._volts: deque[float] = deque(maxlen=BATTERY_SAMPLES)
        self._alarms = Status(0)
        self._picture: Picture | None = None
        self._newest_number: int | None = None
        self._pictures = 0

    @property
    def streaming(self) -> bool:
        return self._pictures > TORN_FRAMES

    def add_state(self, state: Report) -> None:
        self.state = state = self._senses.corrected(state)
        if Status.ON_CHARGER in state.status or state.battery_v > BATTERY_MOST_V:
            self._volts.clear()  # it reads full at once, whatever the charge
        else:
            self._volts.append(state.battery_v)
        if self.streaming:
            self._alarms |= state.status
        if Status.PICKED_UP in state.status:
            self._odometer.skip()
        else:
            self._odometer.update(state.origin, state.position_mm, state.heading_rad)

    def add_picture(self, picture: Picture) -> None:
        if not is_overtaken(picture.number, self._newest_number, span=15):
            self._newest_number = picture.number
            self._pictures += 1
            self._picture = picture if self.streaming else None

    def take_reading(self) -> Reading | None:
        """The newest picture with the state, once; None until there is another."""
        picture, self._picture = self._picture, None
        if not (picture and self.state and (image := self._decode(picture.payload))):
            return None
        status, self._alarms = self._alarms | self.state.status, Status(0)
        # The voltage sags under load: the median hides short dips, two thresholds long ones.
        battery_v = statistics.median(self._volts) if self._volts else None
        if battery_v and (len(self._volts) > BATTERY_SAMPLES // 4 or not self._battery_low):
            least_v = self._low_v + CHARGED_BY_V * self._battery_low
            self._battery_low = battery_v < least_v
        signals = {
            "x_mm": self._odometer.position_mm.real,
            "y_mm": self._odometer.position_mm.imag,
            "heading_rad": self._odometer.heading_rad,
            **dict(zip(TREAD_SPEEDS, self.state.treads_mm_s, strict=True)),
            "cliff_seen": float(Status.CLIFF in status),
            **self._senses.signals(self.state),
        }
        return Reading(
            self._body.frame_of(image),
            picture.received_s,
            signals,
            camera=np.asarray(image),
            battery_v=battery_v,
            battery_low=self._battery_low,
            picked_up=Status.PICKED_UP in status,
            cliff=self.cliff_stop and Status.CLIFF in status,
            on_charger=Status.ON_CHARGER in status,
            advice=self._senses.advice,
            received_s=picture.received_s,
        )
