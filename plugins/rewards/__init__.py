"""The built-in rewards."""

from plugins.rewards.driving import Distance, DistanceCrash, Lane, SpeedCrash
from plugins.rewards.envs import CartPoleShaped, EnvReward, LanderShaped
from runtime.api import Reward, hookimpl


@hookimpl
def cozmo_rl_rewards() -> dict[str, type[Reward]]:
    return {
        "distance": Distance,
        "distance-crash": DistanceCrash,
        "lane": Lane,
        "speed-crash": SpeedCrash,
        "env": EnvReward,
        "cartpole-shaped": CartPoleShaped,
        "lander-shaped": LanderShaped,
    }
