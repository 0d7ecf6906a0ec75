"""Rewards for a Gymnasium env."""

from pydantic import Field

from runtime.api import Reward, Step


class EnvReward(Reward):
    """The Gymnasium env's own reward."""

    signals = frozenset({"env_reward"})

    def __call__(self, step: Step) -> float:
        return step.signals["env_reward"]


class CartPoleShaped(Reward):
    """CartPole's reward, less penalties for leaving the centre and for failing (DQN report, 3)."""

    signals = frozenset({"env_reward", "state_0"})

    centring: float = Field(default=0.5, ge=0)
    """Penalty for each unit of the cart's distance from the centre."""
    failure: float = Field(default=20.0, ge=0)
    """Penalty for the failing step."""

    def __call__(self, step: Step) -> float:
        penalty = self.centring * abs(step.signals["state_0"]) + self.failure * step.failed
        return step.signals["env_reward"] - penalty


class LanderShaped(Reward):
    """LunarLander's reward, less penalties on position, angle and speed (DQN report, 4)."""

    signals = frozenset({"env_reward", "state_0", "state_1", "state_3", "state_4"})

    # The report gives no weights, only that the first two are the largest.
    x: float = Field(default=0.5, ge=0)
    """Penalty for each unit of sideways distance from the pad."""
    angle: float = Field(default=0.5, ge=0)
    """Penalty for each radian of tilt."""
    y: float = Field(default=0.1, ge=0)
    """Penalty for each unit of height."""
    vertical_speed: float = Field(default=0.1, ge=0)
    """Penalty for each unit of vertical speed."""

    def __call__(self, step: Step) -> float:
        weights = {0: self.x, 1: self.y, 3: self.vertical_speed, 4: self.angle}
        penalty = sum(weight * abs(step.signals[f"state_{i}"]) for i, weight in weights.items())
        return step.signals["env_reward"] - penalty
