"""Runs a plugin's policy on a thread of its own, so that the motors can stop while it hangs."""

import asyncio
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.acting.policy import TaskPolicy, Weights
from runtime.api import EpisodeContext
from runtime.episode import Frame
from runtime.errors import UserError
from runtime.task import AFTER_COMMAND_S
from runtime.threads import Worker, keep_torch_to_this_thread

HANG_S = 10.0


class PolicyThread:
    def __init__(self, policy: TaskPolicy) -> None:
        self._policy, self._worker = policy, Worker("policy")
        self._worker.post(keep_torch_to_this_thread)
        self.close, self.native_id = self._worker.close, self._worker.native_id
        self._ready: Weights

    @property
    def metrics(self) -> Mapping[str, float]:
        return self._policy.policy.metrics

    def extras(self) -> Frame:
        return self._policy.extras

    async def begin(
        self, seed: int, weights: Weights, explore: bool = False, episode: int = 0, steps: int = 0
    ) -> None:
        def begin() -> None:
            self._policy.load(weights)
            torch.default_generator.manual_seed(seed)
            self._policy.begin(EpisodeContext(explore, episode, steps, np.random.default_rng(seed)))

        self._ready = weights
        await self._worker.submit(begin)

    async def act(self, observation: Frame, weights: Weights) -> NDArray[Any]:
        def act() -> NDArray[Any]:
            self._policy.load(weights)
            return self._policy.act(observation)

        return await self._worker.submit(act)

    async def act_promptly(self, observation: Frame, newest: Weights) -> NDArray[Any]:
        """With the weights of the step before. The newest are loaded while the robot drives."""
        action = await self.act(observation, self._ready)
        if newest is not self._ready:
            self._ready = newest
            asyncio.get_running_loop().call_later(AFTER_COMMAND_S, self._load_ahead, newest)
        return action

    def _load_ahead(self, weights: Weights) -> None:
        if weights is self._ready:  # or else another episode has begun
            self._worker.post(lambda: self._policy.load(weights))

    def check(self) -> None:
        if self._worker.busy_s > HANG_S:
            raise UserError(f"the policy hangs: it has given no action for {HANG_S:.0f} s")
