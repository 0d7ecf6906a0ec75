from pydantic import Field

from runtime.api import Reward, Step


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
