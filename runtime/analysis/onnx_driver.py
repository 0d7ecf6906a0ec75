"""A policy as ONNX for a robot on its own: from the camera's picture to the motors' command."""

import math
from typing import Any

import numpy as np
import onnxruntime
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from hardware.body import Body
from runtime.acting.trained import TrainedPolicy
from runtime.analysis.onnx_export import TIES, TOLERANCE, WholePolicy, exported
from runtime.errors import UserError

GREY = 19595, 38470, 7471
"""Pillow's weights for red, green and blue, out of 65,536."""
TABLE = 65, 129
"""Speeds and steerings at which the body's commands are noted; others are interpolated."""
CHECKED_PICTURES = 12


class Driver(nn.Module):
    """Its state is: whether it has begun, the earlier frames, and the policy's own."""

    commands: Tensor

    def __init__(self, policy: TrainedPolicy, body: Body) -> None:
        super().__init__()
        self.policy, self._shape = WholePolicy(policy), body.frame_shape
        self._sky_share, self.senses = body.sky_share, policy.run.task.observation.vector
        self._earlier = policy.run.task.observation.stack - 1
        self.sizes = [1, self._earlier * math.prod(body.frame_shape), policy.acting.state.size]
        speeds, steerings = np.linspace(0, 1, TABLE[0]), np.linspace(-1, 1, TABLE[1])
        table = [[body.drive_arguments(speed, each) for each in steerings] for speed in speeds]
        self.register_buffer("commands", torch.tensor(table).float().permute(2, 0, 1)[None])

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        picture, state, *sensed = inputs
        frame, own = frame_of(picture, self._shape, self._sky_share), 1 + self.sizes[1]
        earlier = state[1:own].where(state[0] > 0, frame.flatten().repeat(self._earlier))
        frames = torch.cat([earlier, frame.flatten()])
        observation = frames.view(1, -1, *frame.shape[1:]).to(torch.uint8)
        parts = [observation, *(each[None] for each in sensed)]
        action, *kept = self.policy([*parts, *[state[None, own:]] * bool(self.sizes[2])])
        place = torch.stack([action[0, 1], 2 * action[0, 0] - 1]).view(1, 1, 1, 2)
        command = F.grid_sample(self.commands, place, padding_mode="border", align_corners=True)
        next_state = [torch.ones(1), frames[frame.numel() :], *(each[0] for each in kept)]
        return [command.flatten(), action[0], torch.cat(next_state)]


def frame_of(picture: Tensor, shape: tuple[int, ...], sky_share: float = 0.0) -> Tensor:
    """`Body.frame_of`, rounding where Pillow does."""
    channels = torch.minimum(torch.arange(3), torch.full((), picture.shape[2] - 1))
    pixels = picture.index_select(2, channels).permute(2, 0, 1).float()
    if len(shape) == 2:
        pixels = (torch.tensor(GREY).view(3, 1, 1) * pixels).sum(0, keepdim=True)
        pixels = (pixels / 65536 + 0.5).floor()
    pixels = _narrowed(pixels, shape[1], 0.0).transpose(1, 2)
    return _narrowed(pixels, shape[0], sky_share).transpose(1, 2)


def _narrowed(pixels: Tensor, width: int, left_out: float) -> Tensor:
    """Each new pixel is the mean of the old ones whose centres it covers, but the first share."""
    whole = torch.full((), pixels.shape[2])
    first = (whole * left_out + 0.5).floor().long()
    places, old = torch.arange(pixels.shape[2])[:, None] - first, whole - first
    offsets = (2 * places + 1) * width - (2 * torch.arange(width) + 1) * old
    reach = old.clamp(min=width)
    covered = ((offsets > -reach) & (offsets <= reach) & (places >= 0)).float()
    return (pixels @ covered / covered.sum(0) + 0.5).floor()


def to_driver(policy: TrainedPolicy, body: Body) -> bytes:
    module = Driver(policy, body).eval()
    state = np.zeros(sum(module.sizes), np.float32)
    inputs: dict[str, Any] = {"picture": np.zeros((241, 323, 3), np.uint8), "state": state}
    sizes = {name: torch.export.Dim(name) for name in ("height", "width", "channels")}
    treads = "the left and the right tread's speed, in mm/s"
    metadata = {
        "rate_hz": f"{body.rate_hz:g}",
        "picture": "the camera's whole view, of any size; RGB, or grey with 1 channel",
        "state": "zeros at the start of a drive, and then the last next_state",
        "command": treads if body.treads else "the two arguments of the robot's drive",
        "action": "speed, from 0 to 1; and steering, from -1 (left) to 1 (right)",
        "top_speed_mm_s": f"{body.top_speed_mm_s:g}",
    }
    if body.throttle:
        metadata["command"] = "the steering and the throttle, each from -1 to 1"
    if module.senses:
        inputs["sensed"] = np.zeros(module.senses, np.float32)
        metadata["sensed"] = ", ".join(body.sensed)
    shapes = [dict(enumerate(sizes.values())), *[None] * (len(inputs) - 1)]
    model = exported(module, inputs, shapes, ["command", "action", "next_state"], metadata)
    _check(model, policy, body, state)
    return model


def _check(model: bytes, policy: TrainedPolicy, body: Body, state: Any) -> None:
    """It must act as the policy does on `Body.frame_of` of the same pictures."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    rng, stack, frames, wrong = np.random.default_rng(0), policy.run.task.observation.stack, [], 0
    policy.reset()
    for _ in range(CHECKED_PICTURES):
        picture = rng.integers(256, size=(6, 8, 3), dtype=np.uint8).repeat(40, 0).repeat(40, 1)
        frames.append(np.atleast_3d(body.frame_of(Image.fromarray(picture))).transpose(2, 0, 1))
        image = np.concatenate((frames[:1] * stack + frames)[-stack:])
        inputs = {"picture": picture, "state": state}
        if senses := policy.run.task.observation.vector:
            inputs["sensed"] = rng.random(senses, np.float32)
        expected = policy({"image": image, "vector": inputs["sensed"]} if senses else image)
        _, action, state = session.run(None, inputs)
        wrong += not np.allclose(action, expected, atol=10 * TOLERANCE)
    if wrong > TIES * CHECKED_PICTURES:
        raise UserError("from a camera's pictures, the ONNX model's actions differ from torch's")
