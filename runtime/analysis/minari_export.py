"""A run's experience as a Minari dataset."""

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector.episode_buffer import EpisodeBuffer

from runtime.api import Reward
from runtime.episode import Episode
from runtime.errors import UserError
from runtime.settings import registry, resolve
from runtime.spaces.formats import TaskFormat
from runtime.storage import outputs
from runtime.storage.carry import carried_over
from runtime.storage.files import disk_errors
from runtime.storage.reader import Run

DATASET_ID = "episodes-v0"


def to_minari(run: Run, root: Path) -> int:
    """Writes `root / DATASET_ID`, an episode at a time, and returns how many there were."""
    numbers = [line.episode for line in run.lines() if line.kind != "test"]
    if not numbers:
        raise UserError(f"{run.path} has no episodes of its own to export")
    stored = [] if run.settings["env"] else carried_over(run, ["reward"])
    reward = resolve.plugin_settings(registry.reward(stored[0].value if stored else "env"), stored)
    buffers = (_buffer(run.episode(number), run.task, reward) for number in numbers)
    with disk_errors(root):
        root.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=root) as scratch,
            mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(Path(scratch).resolve())),
            warnings.catch_warnings(action="ignore"),  # it asks for an author and a code link
        ):
            dataset = minari.create_dataset_from_buffers(
                DATASET_ID,
                [next(buffers)],
                algorithm_name=Path(run.settings["plugin"]).stem,
                description=f"Experience of {run.settings['env'] or 'CozmoDriver-v0'}",
                observation_space=_observation_space(run.task),
                action_space=_action_space(run.task),
                jpeg_encoding=False,
            )
            for buffer in buffers:
                dataset.update_dataset_from_buffer([buffer])
            made = (path for path in Path(scratch, DATASET_ID).rglob("*") if path.is_file())
            places = {root / path.relative_to(scratch): path for path in made}
            with outputs.replacing(*places):
                for place, path in places.items():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    path.replace(place)
    return len(numbers)


def _buffer(episode: Episode, task: TaskFormat, reward: Reward) -> EpisodeBuffer:
    moments = [episode.observation(i, task.observation.stack) for i in range(len(episode) + 1)]
    observations = {key: np.array([moment[key] for moment in moments]) for key in moments[0]}
    last = np.arange(len(episode)) == len(episode) - 1
    return EpisodeBuffer(
        observations=observations if len(observations) > 1 else observations.popitem()[1],
        actions=episode.actions,
        rewards=episode.rewards(reward).tolist(),
        terminations=(last & episode.failed).tolist(),
        truncations=(last & (not episode.failed)).tolist(),
        infos=dict(episode.signals),
    )


def _observation_space(task: TaskFormat) -> spaces.Space[Any]:
    parts: dict[str, spaces.Space[Any]] = {}
    for key, shape in [("image", task.observation.image), ("vector", (task.observation.vector,))]:
        dtype = np.dtype(task.observation.dtypes[key])
        if shape and all(shape):
            low, high = (0, 255) if dtype == np.uint8 else (-np.inf, np.inf)
            parts[key] = spaces.Box(low, high, shape, dtype.type)
    return spaces.Dict(parts) if len(parts) > 1 else parts.popitem()[1]


def _action_space(task: TaskFormat) -> spaces.Space[Any]:
    action = task.action
    if action.discrete and not action.shape:
        return spaces.Discrete(task.spaces.action_size, start=int(action.low[0]))
    low, high = (np.array(b, action.dtype).reshape(action.shape) for b in (action.low, action.high))
    return spaces.Box(low, high, dtype=low.dtype.type)
