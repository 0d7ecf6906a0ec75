"""The contract of a reward."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from runtime.api.settings import Settings


@dataclass(frozen=True, slots=True)
class Step:
    """One step, as a reward sees it."""

    action: NDArray[Any]
    """In the task's own units; (speed, steering) for a robot. A Tuple or Dict is flattened."""
    signals: Mapping[str, float]
    """Measured at the step's end."""
    duration_s: float
    failed: bool
    """The episode terminated here: the robot was stopped, or the env said so."""
    number: int = 1
    """In its episode, from 1."""
    previous_action: NDArray[Any] = field(default_factory=lambda: np.zeros(2))
    """Zeros at the first step."""
    signals_before: Mapping[str, float] = field(default_factory=dict)
    """Measured at the step's start."""
    frame: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """At the step's end, unscaled and read-only: "image", uint8 (C, H, W), or "vector", or both."""


class Reward(Settings):
    """A pure function of one step. Its fields are its settings."""

    signals: ClassVar[frozenset[str]] = frozenset()
    """The signals that it reads. A task that lacks one is refused at the start.

    Naming "info.KEY" has that number of an env's `info` recorded, at the steps that give it.
    """

    def __call__(self, step: Step) -> float:
        raise NotImplementedError
