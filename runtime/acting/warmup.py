"""Random actions for the first steps of a run."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from runtime.acting.holding import Holding
from runtime.api import AlgorithmSettings
from runtime.episode import Frame
from runtime.spaces.codecs import ActionCodec
from runtime.spaces.formats import TaskFormat


class RandomActions:
    def __init__(self, task: TaskFormat, settings: AlgorithmSettings, seed: int) -> None:
        self._spaces, self._codec = task.spaces, ActionCodec(task.action)
        self._rng = np.random.default_rng(seed)
        self._least, self._most = np.transpose(settings.warmup_within or [(-1, 1)])
        self._held = Holding[NDArray[Any]](settings.warmup_hold * settings.decide_every)

    async def __call__(self, observation: Frame) -> NDArray[Any]:
        return self._held(self._draw)

    def _draw(self) -> NDArray[Any]:
        size = self._spaces.action_size
        if isinstance(self._spaces.action, Discrete):
            action = torch.tensor(self._rng.integers(size, size=1))
        else:
            action = torch.tensor(self._rng.uniform(self._least, self._most, (1, size))).float()
        return self._codec.decode(action)
