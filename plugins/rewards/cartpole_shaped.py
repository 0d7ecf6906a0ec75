from pydantic import Field

from runtime.api import Reward, Step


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
