"""A trained policy on its own, outside any run."""

import os
from typing import Any, Self

import numpy as np
import torch

from runtime import config, plan, registry
from runtime.api import EpisodeContext
from runtime.control.pilot import Actor
from runtime.episode import Frame, stack_frames
from runtime.errors import UserError
from runtime.storage.reader import Run
from runtime.tasks.codecs import ObservationCodec
from runtime.tasks.pixels import frame_of


class TrainedPolicy:
    """Greedy. A `--pixels` policy takes `env.render()`, and stacks the frames itself."""

    def __init__(self, run: Run, *, best: bool = False) -> None:
        self.run = run
        run.check_plugins()
        plugin = registry.algorithm(run.settings["plugin"])
        settings = plan.algorithm_settings(plugin, run.task, config.from_table(run.settings))
        self.weights = run.weights(best=best)
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use
            self.actor = Actor(plugin.cls(run.task.spaces, settings, "cpu"), run.task)
        try:
            self.actor.load(self.weights)
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:300]
            raise UserError(f"{run.path} does not fit today's {plugin.name}: {reason}") from None
        self._codec = ObservationCodec(run.task.observation)
        self.reset()

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, best: bool = False) -> Self:
        return cls(Run(path), best=best)

    def reset(self) -> None:
        self._frames: list[Frame] = []
        self.actor.begin(EpisodeContext(False, 0, 0, np.random.default_rng(0)))

    def __call__(self, observation: Any) -> Any:
        layout = self.run.task.observation
        if self.run.settings["pixels"] and np.shape(observation) != layout.image:
            frame = {"image": frame_of(observation, self.run.settings["frame_size"])}
            self._frames = [*self._frames, frame][-layout.stack :]
            action = self.actor.act(stack_frames(self._frames, layout.stack))
        else:
            action = self.actor.act(self._codec.encode(observation))
        return int(action) if self.run.task.action.discrete else action
