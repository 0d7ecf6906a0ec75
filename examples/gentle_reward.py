"""A reward in one file: python -m runtime --reward examples/gentle_reward.py"""

from runtime.api import Reward, Step, hookimpl


class Gentle(Reward):
    """Distance driven, worth less while steering hard."""

    signals = frozenset({"speed_mm_s"})

    steering_cost: float = 0.3
    """The share of the distance that is lost at full lock."""

    def __call__(self, step: Step) -> float:
        distance_mm = step.signals["speed_mm_s"] * step.duration_s
        return 0.0 if step.failed else distance_mm * (1 - self.steering_cost * abs(step.action[1]))


@hookimpl
def cozmo_rl_rewards() -> dict[str, type[Reward]]:
    return {"gentle": Gentle}
