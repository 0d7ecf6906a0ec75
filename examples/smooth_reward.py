"""A penalty for jerky steering: python -m runtime --reward examples/smooth_reward.py"""

from runtime.api import Reward, Step, hookimpl


class Smooth(Reward):
    """Distance driven, less a cost for each change of steering."""

    signals = frozenset({"speed_mm_s"})

    jerk_mm: float = 10.0
    """The cost of going from straight to full lock in a step. Half the change costs a quarter."""

    def __call__(self, step: Step) -> float:
        distance_mm = 0.0 if step.failed else step.signals["speed_mm_s"] * step.duration_s
        return distance_mm - self.jerk_mm * float(step.action[1] - step.previous_action[1]) ** 2


@hookimpl
def cozmo_rl_rewards() -> dict[str, type[Reward]]:
    return {"smooth": Smooth}
