from pydantic import Field

from runtime.api import Reward, Step


class Lane(Reward):
    """Closeness to the lane's centre, times speed so that standing still earns nothing."""

    signals = frozenset({"speed", "lane_offset_mm"})

    width_mm: float = Field(default=50.0, gt=0)
    """The distance from the centre at which the reward reaches 0."""

    def __call__(self, step: Step) -> float:
        closeness = max(0.0, 1 - abs(step.signals["lane_offset_mm"]) / self.width_mm)
        return 0.0 if step.failed else step.signals["speed"] * closeness
