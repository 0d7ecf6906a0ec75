"""What an algorithm learns from: transitions, sequences, or a fresh rollout."""

from __future__ import annotations  # or inspect.signature would look up torch's names

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

type Observation = Mapping[str, Tensor]
"""A batch of observations: "image", uint8 (B, C, H, W), or "vector", float32 (B, D), or both.

With the setting `commands`, also "commands", (B, commands, A): the policy's last actions, oldest
first, one-hot if they are discrete, and zeros before the episode's start.
"""


@dataclass(frozen=True, slots=True)
class Batch:
    """Transitions from replay, on the learner's device. The TD target is
    `reward + discount * value(next_observation)`.
    """

    observation: Observation
    action: Tensor
    """float32 (B, A) from -1 to 1, or int64 (B,)."""
    reward: Tensor
    """(B,): the discounted sum over k steps, where k is `n_step` times `decide_every`, or what the
    episode had left.
    """
    discount: Tensor
    """(B,): gamma ** k, or 0 where the episode failed within those steps."""
    next_observation: Observation
    """k steps later."""
    weight: Tensor
    """(B,): for the loss; all 1 without priorities."""
    demonstrated: Tensor
    """(B,): 1 where a person chose the action, else 0."""
    episodes: int
    """How many episodes replay has been given, for schedules that count in them."""
    updates: int = 0
    """How many came before this one."""


@dataclass(frozen=True, slots=True)
class Sequences:
    """Runs of T steps from replay, time first, each within one episode. The rest is as in a
    `Batch` with an `n_step` of 1.
    """

    observation: Observation
    """(T + 1, B, ...): before the first step, and after each."""
    action: Tensor
    """(T, B, A), or (T, B)."""
    reward: Tensor
    """(T, B)."""
    discount: Tensor
    """(T, B): gamma, or 0 where the episode failed."""
    valid: Tensor
    """(T, B): 1, and 0 once the episode has ended. Its last step then repeats as padding."""
    demonstrated: Tensor
    """(T, B)."""
    first: Tensor
    """(B,): 1 where it begins with its episode, so that an empty memory is the true one."""
    weight: Tensor
    """(B,)."""
    episodes: int
    updates: int = 0


@dataclass(frozen=True, slots=True)
class Rollout:
    """The steps since the last update, in order, that today's weights chose: none of a person's,
    and none of older weights. So N may be as little as a quarter of `rollout_steps`. The rest is
    as in a `Batch` with an `n_step` of 1.
    """

    observation: Observation
    """(N, ...)."""
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_observation: Observation
    goes_on: Tensor
    """(N,): 1 where the next row is the very next step of the same episode, else 0."""
    extras: Mapping[str, Tensor]
    """(N, ...): what the policy attached to each step."""
    episodes: int
    updates: int
