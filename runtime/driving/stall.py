"""Tells from odometry that treads which are driven do not turn."""

from collections import deque

from hardware.body import Body

ASKED_STEPS, GRACE_STEPS = 5, 7
"""What was asked over the first must show by the end of the second, whatever the delay."""
LEAST_SHARE = 0.15


class Stall:
    def __init__(self, body: Body) -> None:
        assert body.treads
        self._body, self._treads, self._moved_mm = body, body.treads, 0.0
        self._steps: deque[tuple[float, float]] = deque(maxlen=ASKED_STEPS + GRACE_STEPS)

    def moved(self, advance_mm: float, turn_rad: float) -> None:
        self._moved_mm += abs(advance_mm) + abs(turn_rad) * self._treads.spacing_mm / 2

    def after(self, action: tuple[float, float], least_mm: float) -> bool:
        """Call it after each step. Unless `least_mm` was asked for, standing still is no stall."""
        body, (speed, steering) = self._body, map(abs, action)
        asked_mm = (speed * body.top_speed_mm_s + steering * self._treads.turn_mm_s) * body.step_s
        self._steps.append((asked_mm, self._moved_mm))
        self._moved_mm = 0.0
        asked, moved = zip(*self._steps, strict=True)
        early_mm: float = sum(asked[:-GRACE_STEPS])
        whole = len(self._steps) == self._steps.maxlen
        return whole and early_mm > least_mm and bool(sum(moved) < LEAST_SHARE * early_mm)
