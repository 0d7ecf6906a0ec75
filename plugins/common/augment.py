"""Random shifts, as crops: the network always sees a window a little smaller than the image."""

import torch
from torch import Tensor


def centre_crop(images: Tensor, margin: int, stride: int) -> Tensor:
    _, _, height, width = images.shape
    return images[..., margin : height - margin : stride, margin : width - margin : stride]


def random_crop(images: Tensor, margin: int, stride: int, centred: bool = False) -> Tensor:
    """With `centred`, every second image stays put, so that exact places can still be learned."""
    count, _, height, width = images.shape
    corners = torch.randint(2 * margin + 1, (2, count), device=images.device)
    if centred:
        corners[:, ::2] = margin
    windows = images.unfold(2, height - 2 * margin, 1).unfold(3, width - 2 * margin, 1)
    rows = torch.arange(count, device=images.device)
    return windows[..., ::stride, ::stride][rows, :, corners[0], corners[1]]
