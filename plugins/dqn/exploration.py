"""Epsilon-greedy and softmax exploration, on a schedule."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from plugins.common import decay
from runtime.api import EpisodeContext, Settings

Chooser = Callable[[Tensor], Tensor]
"""From action values to an action."""


class ExplorationSettings(Settings):
    exploration: Literal["epsilon", "softmax"] = "epsilon"
    """The schedule below is of epsilon, or of the softmax's temperature."""
    explore_start: float = Field(default=0.5, ge=0)
    """The schedule's first value."""
    explore_end: float = Field(default=0.05, ge=0)
    """Its last."""
    explore_profile: Literal["linear", "exponential"] = "linear"
    """How it falls."""
    explore_decay: float = Field(default=1000, gt=0)
    """How long it falls: to the end if linear, by a factor of e if exponential."""
    explore_unit: Literal["steps", "episodes"] = "steps"
    """What the schedule counts."""
    explore_hold: int = Field(default=1, ge=1, le=100)
    """Steps for which epsilon's random action is held. A robot smooths away briefer ones."""
    bump_height: float = Field(default=0, ge=0)
    """A Gaussian bump added to the schedule, to perturb a policy late in a run."""
    bump_at: float = Field(default=800, ge=0)
    """The bump's centre."""
    bump_width: float = Field(default=30, gt=0)
    """Its standard deviation."""


def level(settings: ExplorationSettings, context: EpisodeContext) -> float:
    now = context.steps if settings.explore_unit == "steps" else context.episode
    profile = decay.linear if settings.explore_profile == "linear" else decay.exponential
    bump = math.exp(-(((now - settings.bump_at) / settings.bump_width) ** 2) / 2)
    falling = profile(settings.explore_start, settings.explore_end, now / settings.explore_decay)
    return falling + settings.bump_height * bump


def epsilon_greedy(epsilon: float, hold_steps: int, rng: np.random.Generator) -> Chooser:
    held: list[Tensor] = []

    def choose(values: Tensor) -> Tensor:
        if not held and rng.random() < epsilon:
            held.extend([torch.tensor([rng.integers(values.shape[1])])] * hold_steps)
        return held.pop() if held else values.argmax(1)

    return choose


def softmax(temperature: float, rng: np.random.Generator) -> Chooser:
    """By the Gumbel trick, which stays exact as the temperature goes to 0."""
    return lambda q: (q + temperature * torch.tensor(rng.gumbel(size=q.shape))).argmax(1)
