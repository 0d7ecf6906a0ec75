"""Where the robot is in its lane, from its camera and odometry alone.

One frame often shows a single tape, and the floor under the robot is never in view. So the
network is recurrent: it carries what it saw along with the robot's own motion.
"""

import cmath
import math
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hardware.robot import Pixels

WEIGHTS = Path(__file__).parents[1] / "shipped" / "lane.npz"
UNIT_MM, RIGHT_WITHIN_MM = 50.0, 10.0
Memory = tuple[Tensor, Tensor]
Motion = tuple[float, float]
"""The advance in mm and the turn in radians since the frame before."""


class LaneNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eye = nn.Sequential(
            *(nn.Conv2d(1, 16, 4, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU()),
            *(nn.Conv2d(32, 48, 3, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(432, 125), nn.LayerNorm(125), nn.ReLU()),
        )
        self.memory = nn.LSTM(125 + 3, 128)
        self.head = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 5))

    def forward(
        self, frames: Tensor, motions: Tensor, state: Memory | None
    ) -> tuple[Tensor, Memory]:
        """From `shrink`ed frames (T, B, 32, 32) and motions (T, B, 2), NaN without odometry.

        Gives (T, B, 5): the offset in `UNIT_MM`, the logit of its being `RIGHT_WITHIN_MM`, the
        heading's cosine and sine, and the logit of being outside.
        """
        pictures = F.layer_norm(frames.float(), frames.shape[2:], eps=9.0).flatten(0, 1)[:, None]
        seen = self.eye(pictures).float().unflatten(0, frames.shape[:2])
        felt = (motions * torch.tensor([0.3, 20.0])).nan_to_num()
        memories, state = self.memory(torch.cat([seen, felt, motions[..., :1].isnan()], 2), state)
        return self.head(memories), state


def shrink(frame: Pixels) -> Tensor:
    return F.avg_pool2d(torch.tensor(frame, dtype=torch.float32)[None], 2)[0].to(torch.uint8)


def motion_between(before: Mapping[str, float], after: Mapping[str, float]) -> Motion:
    turn_rad = math.remainder(after["heading_rad"] - before["heading_rad"], math.tau)
    moved = complex(after["x_mm"] - before["x_mm"], after["y_mm"] - before["y_mm"])
    return (moved / cmath.exp(1j * (before["heading_rad"] + turn_rad / 2))).real, turn_rad
