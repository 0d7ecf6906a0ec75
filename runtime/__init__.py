"""A robot learns to drive a taped lane. Importing this registers `CozmoDriver-v0`."""

from __future__ import annotations  # or inspect.signature would look up the names below

import os
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from runtime.acting.trained import TrainedPolicy
    from runtime.storage.rows import OnEpisode, StoredRun

gymnasium.register(
    "CozmoDriver-v0", entry_point="runtime.gym.cozmo_driver:CozmoDriver", max_episode_steps=450
)


def train(
    *, on_episode: OnEpisode | None = None, quiet: bool = False, **settings: Any
) -> StoredRun:
    """Train as the main command does. Any setting is a keyword, as are run_dir, preset and config.

    `plugin`, `reward` and `robot` may be classes, and `env` a function that makes an env.
    `on_episode` gets each episode's row once that is saved, and ends the run by returning True.
    """
    from runtime.foreground import script

    return script.train(settings, on_episode, quiet)


def load_policy(run: str | os.PathLike[str], *, best: bool = False) -> TrainedPolicy:
    """The latest greedy policy of a run directory, or the one that tested best.

    Call `policy.reset()` before each episode. `policy(observation)` then maps the env's own
    observation to the env's own action.
    """
    from runtime.acting.trained import TrainedPolicy  # torch takes seconds to import
    from runtime.storage.reader import Run

    return TrainedPolicy(Run(run), best=best)
