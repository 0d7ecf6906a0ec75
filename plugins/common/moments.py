"""Where things stand out from a still background, and how they lie, in a few numbers.

Convolutions take many thousands of frames to learn that. Image moments (Hu, 1962) give it at once,
to a fraction of a pixel, and leave a critic little to learn by heart.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.augment import neighbours

MOST_SIDE = 64
FAINT_GREY = 24
"""A smaller difference from the background is noise, or a shadow."""
THICK_PIXELS = 5
PARTS, NUMBERS = 3, 5
WATCHED_BATCHES, WATCHED_IMAGES = 4000, 8
"""Later, a good policy may hold something so still that it would pass for background."""
TYPICAL_PLACE, TYPICAL_CHANGE = 0.2, 0.03
"""In half-widths of the image."""


class Moments(nn.Module):
    """From bytes, (B, C, H, W), to (B, size). It has no weights to train, but
    learns the background in training mode.
    """

    __call__: Callable[..., Tensor]
    background: Tensor
    watched: Tensor
    powers: Tensor
    blur_rows: Tensor
    blur_columns: Tensor

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.size = shape[0] * PARTS * NUMBERS
        self._pool = [math.ceil(side / MOST_SIDE) for side in shape[1:]]
        self.register_buffer("background", self._small(torch.full(shape, 128.0)))
        self.register_buffer("watched", torch.zeros(()))
        _, height, width = self.background.shape
        y, x = torch.cartesian_prod(torch.linspace(-1, 1, height), torch.linspace(-1, 1, width)).T
        powers = torch.stack([x**0, x, y, x * x, x * y, y * y], dim=1)
        self.register_buffer("powers", powers, persistent=False)
        for name, size in (("blur_rows", height), ("blur_columns", width)):
            blur = neighbours(size, THICK_PIXELS // 2) / THICK_PIXELS
            self.register_buffer(name, blur, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        difference = self._small(images.float()) - self.background
        if self.training:  # steps of one level at most lead to the median
            early = self.watched.add_(1) <= WATCHED_BATCHES
            self.background += early * difference[:WATCHED_IMAGES].sign().mean(0)
        shapes = self.shapes(difference)
        changes = (shapes[:, 1:] - shapes[:, :-1]) / TYPICAL_CHANGE
        # Something that leaves the picture makes a jump, which must not drown the rest.
        last = 2 * (shapes[:, -1:] / TYPICAL_PLACE).asinh()
        return torch.cat([changes.asinh(), last], dim=1).flatten(1)

    def shapes(self, difference: Tensor) -> Tensor:
        """(B, C, PARTS * NUMBERS): of all that stands out, of its thick parts and of its thin
        ones: the centre, the latter two's from the first; the direction; and the extent.
        """
        whole = difference.abs_().sub_(FAINT_GREY).relu_()
        around = self.blur_rows @ whole @ self.blur_columns
        thin = whole.sub(around, alpha=1.5).relu_().mul_(whole)
        thick = around.square_().mul_(whole)
        sums = torch.stack([part.flatten(2) @ self.powers for part in (whole, thick, thin)])
        _, x, y, xx, xy, yy = (sums / (sums[..., :1] + 1e-3)).unbind(-1)
        xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
        extent = ((xx + yy).relu() + 1e-4).sqrt()
        centres = [torch.cat([each[:1], each[1:] - each[:1]]) for each in (x, y)]
        return torch.cat([*centres, (xx - yy) / extent, 2 * xy / extent, extent]).permute(1, 2, 0)

    def _small(self, images: Tensor) -> Tensor:
        return F.avg_pool2d(images, self._pool) if max(self._pool) > 1 else images
