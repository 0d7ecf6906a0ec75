"""The reward of a mirrored step: what the reward function gives for its mirrored `Step`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runtime.api import Reward
from runtime.episode import Episode
from runtime.tasks.driving import SIGNAL_MIRROR


def mirrored_rewards(
    episode: Episode, reward: Reward, action_mirror: tuple[float, ...]
) -> NDArray[np.float64] | None:
    """None if the reward reads a signal whose mirror image is unknown, declared or not."""
    signals = {name: SIGNAL_MIRROR.get(name, 1) * each for name, each in episode.signals.items()}
    actions = episode.actions * np.array(action_mirror, episode.actions.dtype)
    read: dict[str, list[float]] = {}
    rewards = replace(episode, signals=signals, actions=actions).rewards(reward, read)
    return rewards if reward.signals | read.keys() <= SIGNAL_MIRROR.keys() else None
