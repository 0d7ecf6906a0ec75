"""Learning what steering does without having to try it.

A robot that had steered more to the right would have seen much the same picture, further to the
left. That is all that is assumed. Whether it would have been better off is the critic's to say.
"""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from runtime.api import Batch, Observation

# All as shares of a picture's width.
OTHER_HEADING = OTHER_STEERING = 0.19
GLANCE = 0.3
MOST = 0.5
# A robot that heads elsewhere also drifts sideways, which moves the near floor, low in the
# picture, most. This is by how much more the top and the bottom row move.
DRIFT_SINCE_START, DRIFT_SINCE_STEERING = (0.15, 1.0), (0.05, 0.4)
HESITANCE = 1.2
"""A side that is better by this many times the batch's usual difference gets 3/4 steering."""


def retold(batch: Batch, turn_per_step: float) -> Batch:
    """Each transition as if it had begun at another heading and been steered otherwise."""
    speed, steering = batch.action.unbind(1)
    free = 1 - batch.demonstrated  # a person's action is imitated, and so must stay theirs
    heading, change = free * (2 * torch.rand(2, len(steering), device=steering.device) - 1)
    heading = OTHER_HEADING * heading
    other = (steering + (OTHER_STEERING * change - heading) / turn_per_step).clamp(-1, 1)
    turn, seen = (other - steering) * turn_per_step, batch.observation
    moved = _by_row(heading, seen, DRIFT_SINCE_START) + _by_row(turn, seen, DRIFT_SINCE_STEERING)
    return replace(
        batch,
        observation=turned(seen, _by_row(heading, seen, (0, 0))),
        action=torch.stack([speed, other], dim=1),
        next_observation=turned(batch.next_observation, moved),
    )


@torch.no_grad()
def hindsight_steering(later: Observation, value: Callable[[Observation], Tensor]) -> Tensor:
    """(B,): towards the side on which the robot would have been better off by then."""
    twice = {key: torch.cat([values, values]) for key, values in later.items()}
    sides = torch.linspace(-GLANCE, GLANCE, 2, device=later["image"].device)
    glances = sides.repeat_interleave(len(later["image"]))
    left, right = value(turned(twice, _by_row(glances, later, DRIFT_SINCE_STEERING))).chunk(2)
    gain = right - left
    return (gain / (HESITANCE * gain.abs().mean() + 1e-6)).tanh()


def turned(observation: Observation, shares: Tensor) -> Observation:
    """Each row moved to the left by its share, (B, H), of the width. The edges are repeated."""
    images = observation["image"]
    count, channels, height, width = images.shape
    margin = round(MOST * width)
    left, right = (edge.expand(-1, -1, -1, margin) for edge in (images[..., :1], images[..., -1:]))
    padded = torch.cat([left, images, right], dim=3)
    # Copying whole rows out of the flat pixels is several times as fast as `gather`.
    rows = torch.arange(count * channels * height, device=images.device).view(count, channels, -1)
    offsets = (shares * width).round().long().clamp(-margin, margin)[:, None] + margin
    starts = (rows * padded.shape[3] + offsets).flatten()
    moved = padded.flatten().unfold(0, width, 1).index_select(0, starts)
    return {**observation, "image": moved.view_as(images)}


def _by_row(shares: Tensor, observation: Observation, drift: tuple[float, float]) -> Tensor:
    height = observation["image"].shape[2]
    return shares[:, None] * (1 + torch.linspace(*drift, height, device=shares.device))
