"""The lane estimate takes as long as a policy does, so it is put off until after the command."""

from dataclasses import replace
from typing import TYPE_CHECKING

from hardware.robot import Reading
from runtime.task import Moment

if TYPE_CHECKING:
    from runtime.driving.lane_tracker import LaneTracker


class LateEstimate:
    def __init__(self) -> None:
        self._owed: tuple[LaneTracker, Reading] | None = None
        self._signals: dict[str, float] = {}

    def put_off(self, tracker: LaneTracker, reading: Reading) -> None:
        self._owed, self._signals = (tracker, reading), {}

    def promised_to(self, moment: Moment) -> Moment:
        """The newest reading's moment, whose signals then get the estimate once it is made."""
        self._signals = moment.signals
        return replace(moment, complete=self.make) if self._owed else moment

    def make(self) -> None:
        if self._owed:
            (tracker, reading), self._owed = self._owed, None
            self._signals.update({**tracker.look(reading).signals, **self._signals})
