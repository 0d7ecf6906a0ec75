"""A trained policy on its own, outside any run."""

from typing import Any

import numpy as np
import torch

from runtime.acting.policy import TaskPolicy
from runtime.api import EpisodeContext
from runtime.episode import Frame, stack_frames
from runtime.errors import ObservationError, UserError, one_line
from runtime.settings import registry, resolve
from runtime.spaces.codecs import ObservationCodec
from runtime.spaces.pixels import frame_of
from runtime.storage.carry import carried_over
from runtime.storage.reader import Run
from runtime.threads import torch_on_one_thread

SLACK = 0.5
"""Sound envs overstep their bounds a little; input in other units does so by this share or more."""


class TrainedPolicy:
    """Greedy. A `--pixels` policy takes `env.render()`, and stacks the frames itself.

    It remembers what it needs of earlier steps, until `reset`. With `action_repeat`, it gives each
    action that many times, so call it at every step of the plain env.
    """

    def __init__(self, run: Run, *, best: bool = False) -> None:
        self.run = run
        stored = carried_over(run, ["plugin"])
        plugin = registry.algorithm(resolve.run_settings(stored).plugin)
        self.settings = settings = resolve.algorithm_settings(plugin, run.task.spaces, stored)
        self.weights = run.weights(best=best)
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use
            algorithm = plugin.cls(run.task.spaces, settings, "cpu")
        self.acting = TaskPolicy(algorithm, run.task, settings)
        try:
            self.acting.load(self.weights)
        except (RuntimeError, KeyError) as error:
            reason = one_line(error)
            raise UserError(f"{run.path} does not fit today's {plugin.name}: {reason}") from None
        self._codec = ObservationCodec(run.task.observation)
        self.reset()

    def reset(self) -> None:
        self._frames: list[Frame] = []
        self._held: list[Any] = []
        self.acting.begin(EpisodeContext(False, 0, 0, np.random.default_rng(0)))

    def __call__(self, observation: Any) -> Any:
        """Raises a ValueError for what is not an observation of this run's task."""
        if not self._held:
            with torch_on_one_thread():
                action = self.acting.act(self._frame(observation))
            self._held = [action] * self.run.settings["action_repeat"]
        return self.run.task.action.for_env(self._held.pop())

    def _frame(self, observation: Any) -> Frame:
        layout = self.run.task.observation
        if self.run.settings["pixels"] and np.shape(observation) != layout.image:
            frame = {"image": frame_of(observation, self.run.settings["frame_size"])}
            self._frames = [*self._frames, frame][-layout.stack :]
            return stack_frames(self._frames, layout.stack)
        arrays = [part.read(observation) for part in layout.parts]
        frame = self._codec.encode(arrays)
        for part, values in zip(layout.parts, arrays, strict=True):
            problem = part.excess(values, SLACK)
            if problem and not self.acting.scaling.has_seen_the_like(frame):
                raise ObservationError(problem)
        return frame
