from pydantic import Field

from plugins.rewards.distance import Distance
from runtime.api import Step


class DistanceCrash(Distance):
    """Millimetres driven, less a penalty that grows with the crash's speed (thesis, 4.1.1)."""

    penalty_s: float = Field(default=0.5, ge=0)
    """A crash costs the distance that its speed covers in this time."""

    def __call__(self, step: Step) -> float:
        penalty_mm = step.signals["speed_mm_s"] * self.penalty_s if step.failed else 0.0
        return super().__call__(step) - penalty_mm
