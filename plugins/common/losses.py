"""Terms of an actor's loss that suit a robot, whichever algorithm trains it."""

from collections.abc import Mapping
from dataclasses import replace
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
    return loss + imitation_loss(action, batch, settings) if imitates(batch, settings) else loss


def imitates(batch: Batch, settings: ActorSettings) -> bool:
    # Asking a GPU would mean waiting for it.
    shown = batch.demonstrated
    return bool(settings.imitation and (not shown.is_cpu or shown.any()))


def imitation_loss(action: Tensor, batch: Batch, settings: ActorSettings) -> Tensor:
    unlike = (action - batch.action).square().mean(1)
    return settings.imitation * (unlike * batch.demonstrated).mean()


def own_steps(batch: Batch, settings: ActorSettings) -> Tensor:
    """(B,): 0 where a person is imitated. They show no failures, so a critic could only mislead."""
    return 1 - batch.demonstrated * bool(settings.imitation)


def unprompted(batch: Batch) -> Batch:
    """A demonstrated step gets another's last commands. A person seldom changes theirs, so an actor
    would learn to repeat them, and not to look.
    """
    if (commands := batch.observation.get("commands")) is None:
        return batch
    mixed = commands.lerp(commands.roll(1, 0), batch.demonstrated[:, None, None])
    return replace(batch, observation={**batch.observation, "commands": mixed})
