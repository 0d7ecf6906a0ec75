"""Whether the robot stands on the floor, which on a dark one its firmware cannot tell.

Once the cliff sensor has tripped, as it does at every lift, the firmware keeps the flags for a
cliff and for being picked up until the sensor reads over 600.
"""

from hardware.anki.report import CLIFF_CLEARS_RAW, CLIFF_TRIPS_RAW, Report, Status
from hardware.anki.telemetry import Senses

AIR_RAW = 50  # the least threshold that the app uses
STILL_RAD_S, TIPPING_RAD_S = 0.1, 0.5
CALM_REPORTS = 12
TOO_DARK = (
    "If it stands on the mat, the mat is too dark for its cliff sensor: use a lighter one or,"
    " on the floor and away from stairs, --set cliff_stop=false."
)


class Footing(Senses):
    def __init__(self, cliff_stop: bool) -> None:
        self.cliff_stop, self._calm_reports = cliff_stop, 0

    def signals(self, report: Report) -> dict[str, float]:
        return {} if report.cliff_raw is None else {"cliff_raw": report.cliff_raw}

    def corrected(self, report: Report) -> Report:
        # The gyro is in the head, whose tilt mixes a turn into every axis but that of pitch.
        if any(report.treads_mm_s):
            shaken = abs(report.gyro_rad_s[1]) > TIPPING_RAD_S
        else:
            shaken = max(map(abs, report.gyro_rad_s)) > STILL_RAD_S
        self._calm_reports = 0 if shaken else self._calm_reports + 1
        status, raw, calm = report.status, report.cliff_raw, self._calm_reports >= CALM_REPORTS
        if raw is None:  # the app passes on only the flag
            dark, floor_seen = Status.CLIFF in status, not self.cliff_stop
        else:
            dark = raw <= CLIFF_CLEARS_RAW
            floor_seen = raw >= (CLIFF_TRIPS_RAW if self.cliff_stop else AIR_RAW)
        if Status.PICKED_UP in status and dark and calm and floor_seen:
            status &= ~(Status.PICKED_UP | Status.CLIFF)
        self.advice = TOO_DARK if Status.CLIFF in status and calm and self.cliff_stop else None
        return report._replace(status=status)
