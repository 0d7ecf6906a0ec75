"""Terms of an actor's loss that suit a robot, whichever algorithm trains it."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from plugins.common.settings import NetworkSettings
from runtime.api import Batch, Spaces


class ActorSettings(NetworkSettings):
    smoothness: float = Field(default=1.0, ge=0)
    """Weight of the loss for acting differently n steps later, which keeps a robot from weaving."""
    imitation: float = Field(default=3.0, ge=0)
    """Weight of the loss for acting unlike a person did."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        defaults = dict(super().defaults_for(spaces))
        if not spaces.motors:
            defaults["smoothness"] = 0
        if not spaces.image:  # steps are cheap, and only long pushes find a distant reward
            defaults |= {"warmup_steps": 1000, "warmup_hold": 20}
        return defaults


def habit_loss(
    action: Tensor, later_action: Tensor, batch: Batch, settings: ActorSettings
) -> Tensor:
    """For the greedy actions at a batch's observations, and at its next observations."""
    loss = settings.smoothness * F.mse_loss(action, later_action)
    # Asking a GPU would mean waiting for it.
    if settings.imitation and (not batch.demonstrated.is_cpu or batch.demonstrated.any()):
        unlike = (action - batch.action).square().mean(1)
        loss = loss + settings.imitation * (unlike * batch.demonstrated).mean()
    return loss
