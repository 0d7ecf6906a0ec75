"""SAC's settings, and their defaults for each kind of task."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from plugins.common.losses import ActorSettings
from plugins.common.settings import Width
from runtime.api import Spaces

DRIVING = {
    "commands": 6,  # they are still being carried out, and hint at where the line went
    "gamma": 0.94,  # a late operator's Stop comes a second after the mistake
    "warmup_within": ((0, 1), (-0.5, 0.5)),  # a robot that spins sees little of the lane
    "shift": 2,
    "emphasise": True,
    "turn_per_step": 0.25,
    "hindsight": 3,
    "gentleness": 0.75,
}
CAR = {
    "commands": 2,
    "gamma": 0.96,  # a mistake takes longer to end in a failure
    "n_step": 6,
    "shift": 1,
    "emphasise": False,
    "turn_per_step": 0.04,
    "gentleness": 0,  # a bend takes most of its lock
    "smoothness": 0.2,
}
OBSTACLES = {
    "gamma": 0.97,  # the road beyond a wait must still count
    "n_step": 8,  # twice what it takes to stop
    "updates_per_step": 1,  # it is short of encounters, not of updates
    "caution": 60,
    "braking": 15,
    "target_entropy": -2.5,  # noise slows it, and would hide the collisions of its full speed
}
PICTURES = {
    "moments": True,
    "commands": 2,  # two frames give only the mean speed between them
    "optimiser": "soap",
    "learning_rate": 3e-3,
    "tau": 0.05,
    "gamma": 0.97,
    "n_step": 2,
    "updates_per_step": 1,
    "warmup_steps": 250,
    "temperature": 0.3,
    "target_entropy": -0.3,  # an action's effect must stand out from the error in seeing
    "noise_correlation": 0,
}
LARGE_PICTURE_VALUES = 20_000
LARGE_PICTURES = {
    "moments": False,
    "subsample": 2,
    "convolutions": ((16, 4, 4), (16, 3, 2)),
    "learning_rate": 1e-3,
    "tau": 0.02,
    "n_step": 3,
    "target_entropy": -1.0,
    "noise_correlation": 0.5,
}
MANY_JOINTS = {
    "bins": 51,
    "optimiser": "soap",
    "gamma": 0.993,  # with less a body may settle for diving forwards, and with more for standing
    "n_step": 1,
    "batch_size": 128,
    "temperature": 0.7,
    "target_entropy": -0.5,
    "noise_correlation": 0,
    "warmup_hold": 1,
}
DECISION_S, MOST_HELD_STEPS = 1 / 30, 4
"""A body whose steps are much briefer than this explores with one action for several of them."""


class SacSettings(ActorSettings):
    temperature: float = Field(default=0.1, gt=0)
    """The entropy bonus at the start. It then tunes itself."""
    target_entropy: float = -1.0
    """For each dimension of the action."""
    actor_every: int = Field(default=2, ge=1)
    """Critic updates for each update of the actor."""
    noise_correlation: float = Field(default=0.8, ge=0, lt=1)
    """Between one step's exploration noise and the next's."""
    bins: int = Field(default=0, ge=0, le=1001)
    """From 2, the critics are batch-normalised, and give the chances of this many values."""
    critic_hidden: tuple[Width, ...] = Field(default=(128, 128, 128), min_length=1, max_length=16)
    """Such critics' layers."""
    most_reward: float = Field(default=3.3, gt=0)
    """Their greatest value is this scaled reward at every step, and their least its negative."""
    turn_per_step: float = Field(default=0, ge=0, le=1)
    """About how far a step at full steering moves a robot's picture, as a share of its width.
    Above 0, each transition is retold with another heading and steering.
    """
    hindsight: float = Field(default=0, ge=0)
    """Weight of the loss for not steering to where a robot would have been better off."""
    gentleness: float = Field(default=0, ge=0)
    """Weight of the loss for a robot's steering hard, which also tames its exploration."""
    caution: float = Field(default=0, ge=0)
    """A failure costs as much as this many steps' typical reward."""
    braking: float = Field(default=0, ge=0)
    """Weight of the loss for a robot's speed in the last `n_step` steps before a failure."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        defaults = {**super().defaults_for(spaces)}
        if spaces.motors:
            defaults |= DRIVING | (CAR if spaces.car else {})
            return defaults | (OBSTACLES if spaces.obstacles else {})
        if spaces.image:
            large = math.prod(spaces.image) > LARGE_PICTURE_VALUES
            return defaults | PICTURES | (LARGE_PICTURES if large else {})
        if spaces.action_size < 3 or spaces.vector < 10:  # a small task needs no more
            return defaults | {"noise_correlation": 0.95}
        defaults |= MANY_JOINTS | {"warmup_steps": 1000 * min(spaces.action_size, 5)}
        if (held := min(int(DECISION_S / (spaces.step_s or 1)), MOST_HELD_STEPS)) > 1:
            defaults |= {"decide_every": held, "updates_per_step": 2 / held}
        return defaults
