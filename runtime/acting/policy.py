"""An algorithm's acting half, from a task's own frames to its own actions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from runtime.acting.holding import Holding
from runtime.acting.state import State
from runtime.api import Algorithm, AlgorithmSettings, EpisodeContext, Noted, Observation, Policy
from runtime.episode import CHOSEN_AFTER, Frame
from runtime.errors import UserError
from runtime.spaces.codecs import ActionCodec, as_batch
from runtime.spaces.formats import TaskFormat
from runtime.spaces.scaling import Scaling

Weights = Mapping[str, NDArray[Any]]


class TaskPolicy:
    """Its methods block."""

    def __init__(self, algorithm: Algorithm, task: TaskFormat, settings: AlgorithmSettings) -> None:
        self.algorithm, self.actor = algorithm, algorithm.actor.eval()
        self.scaling, self.codec = Scaling(task.observation), ActionCodec(task.action)
        self.state = State(self.actor, settings.commands, self.codec)
        self._decide_every = settings.decide_every
        self.carried = self.state.first()
        self._weights: Weights = {}
        self.extras: Frame = {}
        """Of the last action."""
        self.policy: Policy

    def load(self, weights: Weights) -> None:
        if weights is not self._weights:
            self.scaling.load(weights)
            own = weights.keys() - self.scaling.numbers.keys() - {CHOSEN_AFTER}
            self.actor.load_state_dict({name: torch.as_tensor(weights[name]) for name in own})
            self._weights = weights

    def begin(self, context: EpisodeContext) -> None:
        self.policy, self.carried = self.algorithm.policy(context), self.state.first()
        self._shapes: dict[str, tuple[int, ...]] | None = None
        self._held = Holding[Any](self._decide_every if context.explore else 1)

    def act(self, observation: Frame) -> NDArray[Any]:
        with torch.no_grad():
            seen = self.scaling(as_batch(observation))
            action, self.carried = self.state.step(self.choose, seen, self.carried)
        if not np.isfinite(action.numpy()).all():
            raise UserError(f"the policy gave an action that is not finite: {action.tolist()}")
        return self.codec.decode(action)

    def choose(self, observation: Observation) -> Any:
        """`Policy.act`, with its extras set aside."""
        chosen, self.extras = self._held(lambda: self.policy.act(observation)), {}
        if CHOSEN_AFTER in self._weights:
            noted = chosen.extras if isinstance(chosen, Noted) else {}
            self.extras = {name: each.numpy()[0].copy() for name, each in noted.items()}
            self._check_extras()
            self.extras[CHOSEN_AFTER] = self._weights[CHOSEN_AFTER]
        return chosen.result if isinstance(chosen, Noted) else chosen

    def _check_extras(self) -> None:
        shapes = {name: each.shape for name, each in self.extras.items()}
        if self._shapes not in (None, shapes):
            raise UserError(f"the policy's extras have changed from {self._shapes} to {shapes}")
        self._shapes = shapes
