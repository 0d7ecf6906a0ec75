"""The reward of a mirrored step: what the reward function gives for its mirrored `Step`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runtime.api import Reward
from runtime.episode import Episode
from runtime.spaces.formats import TaskFormat


def mirrored_rewards(
    episode: Episode, reward: Reward, task: TaskFormat
) -> NDArray[np.float64] | None:
    """None if the reward reads a signal whose mirror image is unknown, declared or not."""
    images = {
        name: (-1 if source.startswith("-") else 1) * episode.signals[source.removeprefix("-")]
        for name, source in task.signal_mirror.items()
        if source.removeprefix("-") in episode.signals
    }
    signs, before = np.array(task.action.mirror, episode.actions.dtype), episode.action_before
    mirrored = replace(
        episode,
        frames=episode.frames | {"image": episode.frames["image"][..., ::-1]},
        signals=episode.signals | images,
        actions=episode.actions * signs,
        action_before=None if before is None else before * signs,
    )
    read: dict[str, list[float]] = {}
    rewards = mirrored.rewards(reward, read)
    return rewards if reward.signals | read.keys() <= images.keys() else None
