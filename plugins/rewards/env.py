from runtime.api import Reward, Step


class EnvReward(Reward):
    """The Gymnasium env's own reward."""

    signals = frozenset({"env_reward"})

    def __call__(self, step: Step) -> float:
        return step.signals["env_reward"]
