from runtime.api import Reward, Step


class Distance(Reward):
    """Millimetres driven, and nothing on the failing step (thesis, eq. 5.1)."""

    signals = frozenset({"speed_mm_s"})

    def __call__(self, step: Step) -> float:
        return 0.0 if step.failed else step.signals["speed_mm_s"] * step.duration_s
