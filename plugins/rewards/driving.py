"""Rewards for a robot."""

from pydantic import Field

from runtime.api import Reward, Step


class Distance(Reward):
    """Millimetres driven, and nothing on the failing step (thesis, eq. 5.1)."""

    signals = frozenset({"speed_mm_s"})

    def __call__(self, step: Step) -> float:
        return 0.0 if step.failed else step.signals["speed_mm_s"] * step.duration_s


class DistanceCrash(Distance):
    """Millimetres driven, less a penalty that grows with the crash's speed (thesis, 4.1.1)."""

    penalty_s: float = Field(default=0.5, ge=0)
    """A crash costs the distance that its speed covers in this time."""

    def __call__(self, step: Step) -> float:
        penalty_mm = step.signals["speed_mm_s"] * self.penalty_s if step.failed else 0.0
        return super().__call__(step) - penalty_mm


class SpeedCrash(Reward):
    """+1 on the lane and -10 for leaving it, both growing with speed (thesis, eq. 4.1)."""

    signals = frozenset({"speed"})

    p1: float = Field(default=0.5, ge=0)
    """Bonus at full speed. Much less, and standing still is nearly as good as driving."""
    p2: float = Field(default=1.0, ge=0)
    """Extra penalty for a crash at full speed."""

    def __call__(self, step: Step) -> float:
        speed = step.signals["speed"]
        return -10 - self.p2 * speed if step.failed else 1 + self.p1 * speed


class Lane(Reward):
    """Closeness to the lane's centre, times speed so that standing still earns nothing."""

    signals = frozenset({"speed", "lane_offset_mm"})

    width_mm: float = Field(default=50.0, gt=0)
    """The distance from the centre at which the reward reaches 0."""

    def __call__(self, step: Step) -> float:
        closeness = max(0.0, 1 - abs(step.signals["lane_offset_mm"]) / self.width_mm)
        return 0.0 if step.failed else step.signals["speed"] * closeness
