"""Epsilon-greedy and softmax exploration, on a schedule."""

import math
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from plugins.common import decay
from runtime.api import EpisodeContext, Settings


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


def epsilon_greedy(values: Tensor, epsilon: float, rng: np.random.Generator) -> Tensor:
    if rng.random() < epsilon:
        return torch.tensor([rng.integers(values.shape[1])])
    return values.argmax(1)


def softmax(values: Tensor, temperature: float, rng: np.random.Generator) -> Tensor:
    """By the Gumbel trick, which stays exact as the temperature goes to 0."""
    return (values + temperature * torch.from_numpy(rng.gumbel(size=values.shape))).argmax(1)
