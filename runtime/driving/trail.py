"""The way the robot came, and how to back along it.

A point is `advance + i·turn`, both in mm of tread. Each tread's travel is a sum of the two, so
the robot can move straight towards any point, and retracing points undoes its slip too.
"""

from collections import deque
from collections.abc import Iterator

from hardware.body import Body

Action = tuple[float, float]

SPACING_MM = 3.0
LOOKAHEAD_MM = 18.0
ARRIVED_MM = 4.0
SHORT_OF_GOAL_MM = 4.0
"""It aims this far ahead of a pose, so that overshooting stays on the trail."""
LEAST_RETREAT_MM = 30.0
SPEED_MM_S, LEAST_SPEED_MM_S = 70.0, 35.0
"""Treads that are told to go much slower may stand still."""
GAIN_PER_S = 3.0
MOVED_MM, MOST_DELAY_STEPS = 0.3, 10
MAX_STEPS = 250


class Sent:
    """The commands since the robot stood still. Its first motion tells how late they arrive."""

    def __init__(self, start: complex, step_s: float) -> None:
        self._start, self._step_s, self._delay_steps = start, step_s, 0
        self.velocities: list[complex] = []

    @property
    def unanswered(self) -> bool:
        """It has not moved yet, and may be jammed."""
        return bool(self.velocities) and not self._delay_steps

    def leads_from(self, position: complex) -> complex:
        """Where those that are still on their way will take it. Ask once a step."""
        if not self._delay_steps and abs(position - self._start) > MOVED_MM:
            self._delay_steps = len(self.velocities)
        if self.unanswered and len(self.velocities) >= MOST_DELAY_STEPS:
            return position
        return position + sum(self.velocities[-self._delay_steps :]) * self._step_s


class Trail:
    def __init__(self, body: Body) -> None:
        assert body.treads
        self._top_speed_mm_s, self._treads = body.top_speed_mm_s, body.treads
        self._position, self._step_s = 0j, body.step_s
        self._points: deque[tuple[complex, bool]] = deque([(0j, True)], maxlen=1000)
        self._backing = False
        self.stuck = False
        """It tried to back up, and did not arrive."""

    def extend(self, advance_mm: float, turn_rad: float, good: bool) -> None:
        """`good` says that an episode could start here."""
        self._position += complex(advance_mm, turn_rad * self._treads.spacing_mm / 2)
        if not self._backing and abs(self._position - self._points[-1][0]) >= SPACING_MM:
            self._points.append((self._position, good))

    def back_to_good_pose(self) -> Iterator[Action]:
        """Yields an action for each step, between which call `extend`."""
        goal = self.goal()
        assert goal
        self._backing, points, sent = True, self._points, Sent(self._position, self._step_s)
        try:
            for _ in range(MAX_STEPS):
                soon = sent.leads_from(self._position)
                while len(points) > goal[0] + 1 and abs(points[-1][0] - soon) < LOOKAHEAD_MM:
                    points.pop()
                last = len(points) == goal[0] + 1
                way = points[-1][0] + SHORT_OF_GOAL_MM * last - soon
                arrived = last and abs(way) < ARRIVED_MM
                if arrived and not sent.unanswered:
                    return
                slowed_mm_s = min(max(GAIN_PER_S * abs(way), LEAST_SPEED_MM_S), SPEED_MM_S)
                velocity = 0j if arrived else way / abs(way) * (slowed_mm_s if last else SPEED_MM_S)
                sent.velocities.append(velocity)
                yield velocity.real / self._top_speed_mm_s, -velocity.imag / self._treads.turn_mm_s
            self.stuck = True
        finally:
            self._backing = False

    def goal(self) -> tuple[int, float] | None:
        """The latest good point that is some way back, or else the first; and how far that is."""
        distance_mm, later = 0.0, self._position
        for index, (point, good) in reversed(list(enumerate(self._points))):
            distance_mm, later = distance_mm + abs(point - later), point
            if good and (distance_mm >= LEAST_RETREAT_MM or index == 0):
                return index, distance_mm
        return None
