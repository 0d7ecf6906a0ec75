"""Prepares images. Random shifts are crops: a window a little smaller than the image."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

FAINT_GREY = 27.0
"""With `emphasise`, less contrast than this is not blown up, so a bare floor stays bare."""


def standardised(images: Tensor, emphasise: bool = False) -> Tensor:
    """Each image at mean 0 and spread 1, so that the light does not matter. All channels but the
    last become differences from the next: in a stack of frames, that is the motion.
    """
    x = images.float()
    if emphasise:
        x = x - x.mean((1, 2, 3), keepdim=True)
        x = x * x.abs()
    x = F.layer_norm(x, x.shape[1:], eps=FAINT_GREY**4 if emphasise else 1.0)
    return torch.cat([x[:, :-1] - x[:, 1:], x[:, -1:]], dim=1) if x.shape[1] > 1 else x


def neighbours(size: int, reach: int) -> Tensor:
    """For a blur as a matrix, which is quicker than pooling at these sizes."""
    places = torch.arange(size)
    return ((places[:, None] - places).abs() <= reach).float()


class WithoutGlare(nn.Module):
    """Each pixel less the mean of those around it, over about a sixth of the width."""

    rows: Tensor
    columns: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        for name, size in (("rows", height), ("columns", width)):
            near = neighbours(size, max(1, width // 12))
            self.register_buffer(name, near / near.sum(1, keepdim=True), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        x = images.float()
        return x - self.rows @ x @ self.columns.T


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
