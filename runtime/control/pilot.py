"""Runs a plugin's policy on a thread of its own, so that the motors can stop while it hangs."""

import threading
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.api import Algorithm, EpisodeContext, Policy
from runtime.episode import Frame
from runtime.errors import UserError
from runtime.tasks.codecs import ActionCodec, as_batch
from runtime.tasks.formats import TaskFormat
from runtime.tasks.scaling import Scaling
from runtime.threads import Worker, keep_torch_to_this_thread

HANG_S = 10.0
Weights = Mapping[str, NDArray[Any]]


class Actor:
    """An algorithm's acting half, in the task's own terms. Its methods block."""

    def __init__(self, algorithm: Algorithm, task: TaskFormat) -> None:
        self.algorithm, self._codec = algorithm, ActionCodec(task.action)
        self.scaling = Scaling(task.observation)
        algorithm.actor.eval()
        self._weights: Weights | None = None
        self.policy: Policy

    def load(self, weights: Weights) -> None:
        if weights is not self._weights:
            self.scaling.load(weights)
            self.algorithm.actor.load_state_dict(
                {k: torch.as_tensor(w) for k, w in weights.items() if k not in self.scaling.numbers}
            )
            self._weights = weights

    def begin(self, context: EpisodeContext) -> None:
        self.policy = self.algorithm.policy(context)

    @torch.no_grad()
    def act(self, observation: Frame) -> NDArray[Any]:
        action = self.policy.act(self.scaling.forward(as_batch(observation)))
        if not np.isfinite(action.numpy()).all():
            raise UserError(f"the policy gave an action that is not finite: {action.tolist()}")
        return self._codec.decode(action)


class Pilot:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._worker = Worker()
        self.metrics: Mapping[str, float] = {}
        threading.Thread(target=self._work, name="policy", daemon=True).start()

    async def begin(self, context: EpisodeContext, seed: int) -> None:
        def begin() -> None:
            torch.default_generator.manual_seed(seed)
            self._actor.begin(context)
            self.metrics = self._actor.policy.metrics

        await self._worker.submit(begin)

    async def act(self, observation: Frame, weights: Weights) -> NDArray[Any]:
        def act() -> NDArray[Any]:
            self._actor.load(weights)
            return self._actor.act(observation)

        return await self._worker.submit(act)

    def check(self) -> None:
        since_s = self._worker.busy_since_s
        if since_s and time.monotonic() - since_s > HANG_S:
            raise UserError(f"the policy hangs: it has given no action for {HANG_S:.0f} s")

    def close(self) -> None:
        self._worker.close()

    def _work(self) -> None:
        keep_torch_to_this_thread()
        self._worker.work()
