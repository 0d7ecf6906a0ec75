"""The built-in rewards, one to a file."""

from plugins.rewards.cartpole_shaped import CartPoleShaped
from plugins.rewards.distance import Distance
from plugins.rewards.distance_crash import DistanceCrash
from plugins.rewards.env import EnvReward
from plugins.rewards.lander_shaped import LanderShaped
from plugins.rewards.lane import Lane
from plugins.rewards.speed_crash import SpeedCrash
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
