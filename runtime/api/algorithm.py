"""The contract of an algorithm."""

from __future__ import annotations  # or inspect.signature would look up torch's names

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete

from runtime.api.batches import Observation
from runtime.api.settings import AlgorithmSettings, Spaces

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True, slots=True)
class Update:
    metrics: Mapping[str, Tensor | float]
    """Scalars to log, such as losses."""
    errors: Tensor | None = None
    """(B,): TD errors, needed if `priority_exponent` is above 0."""


@dataclass(frozen=True)
class EpisodeContext:
    explore: bool
    """False in tests and evaluation, where the policy is greedy."""
    episode: int
    """Training episodes so far."""
    steps: int
    """Steps so far, warm-up included."""
    rng: np.random.Generator
    """Seeded for this episode, as is torch's own generator."""


@dataclass(frozen=True, slots=True)
class Noted:
    """What `Policy.act` returns to attach something to its step, such as a log-probability."""

    result: Tensor | tuple[Tensor, Tensor]
    extras: Mapping[str, Tensor]
    """Each (1, ...), and alike at every step. They are stored, and come back in a `Rollout`."""


@dataclass(frozen=True)
class Policy:
    act: Callable[[Observation], Tensor | tuple[Tensor, Tensor] | Noted]
    """Maps a batch of one observation to a batch of one action, and to the next memory if the
    actor has one. Runs without gradients.
    """
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Scalars to log with the episode, such as epsilon."""


class Algorithm(Protocol):
    """A learner.

    The runtime builds two: one is updated in the learner's process; the other acts on the CPU,
    with `actor` in eval mode and its weights copied over between steps.

    It may also have:

    - `pretrain(batch)`, like `update`: see `AlgorithmSettings.pretraining_updates`.
    - `illustrate(observations, actions)`, for `report`. From an episode's (T + 1, ...) and
      (T, ...), it gives labelled rows of pictures, each (N, H, W), or of vectors, each (N, D).
    """

    Settings: ClassVar[type[AlgorithmSettings]]
    action_space: ClassVar[type[Box | Discrete] | tuple[type[Box | Discrete], ...]]
    """With both, it gets the kind that the task has."""

    actor: nn.Module
    """Maps an `Observation` to greedy actions, and holds every weight that `policy` uses.

    To remember, give it an attribute `memory_size`. While it acts, its observation then has
    "memory", (B, memory_size), and it returns (actions, the next memory). Each episode begins with
    zeros. The runtime carries it, in `load_policy` and ONNX too.
    """

    def __init__(self, spaces: Spaces, settings: Any, device: str) -> None:
        """Raise `UserError` to refuse spaces that it cannot learn on."""

    def policy(self, context: EpisodeContext) -> Policy:
        """How to act for one episode."""

    def update(self, batch: Any) -> Update:
        """Learn from a `Batch`, or from `Sequences` or a `Rollout` if the settings ask for it."""

    def state_dict(self) -> dict[str, Any]:
        """All that `update` changes: tensors and JSON values in dicts, lists and tuples."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...
