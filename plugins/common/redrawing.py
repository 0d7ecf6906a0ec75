"""Decoders. Redrawing the image teaches an encoder far more, per frame, than a few crashes can."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.augment import WithoutGlare, centre_crop, standardised
from plugins.common.heads import Mlp
from plugins.common.settings import EncodingSettings, NetworkSettings

THUMBNAIL_SIDE, SKETCH_SIDE = 16, 32
Shape = tuple[int, int, int]


class Thumbnail(nn.Module):
    """The cheapest that helps: one linear layer."""

    def __init__(self, features: int, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self._stride, self._settings = max(1, max(shape[1:]) // THUMBNAIL_SIDE), settings
        small = self._small(torch.empty(1, *shape))
        self.unglare = WithoutGlare(*small.shape[2:]) if settings.unglare else nn.Identity()
        self.linear = nn.Linear(features, small.numel())

    def loss(self, features: Tensor, images: Tensor) -> Tensor:
        thumbnails = standardised(self.unglare(self._small(images)), self._settings.emphasise)
        error = F.mse_loss(self.linear(features), thumbnails.flatten(1))
        return self._settings.reconstruction * error

    def _small(self, images: Tensor) -> Tensor:
        return centre_crop(images, (self._stride - 1) // 2, self._stride)


class Sketch(nn.Module):
    """From (B, inputs) to a picture that a person can make out, (B, C, h, w)."""

    __call__: Callable[..., Tensor]

    def __init__(self, inputs: int, shape: Shape, settings: EncodingSettings) -> None:
        super().__init__()
        self._stride, self._emphasise = max(1, max(shape[1:]) // SKETCH_SIDE), settings.emphasise
        self._shape = self.model(torch.empty(1, *shape)).shape[1:]
        self.layers = Mlp(inputs, math.prod(self._shape), settings)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs).view(-1, *self._shape)

    def model(self, images: Tensor) -> Tensor:
        """What it should draw for these."""
        small = centre_crop(images, (self._stride - 1) // 2, self._stride)
        return standardised(small, self._emphasise)

    def errors(self, inputs: Tensor, images: Tensor) -> Tensor:
        """(B,): mean squares."""
        return (self(inputs) - self.model(images)).square().mean((1, 2, 3))


class Variational(nn.Module):
    """Makes the image's features the mean of a VAE's code (Kingma and Welling, 2014)."""

    def __init__(self, shape: Shape, settings: NetworkSettings) -> None:
        super().__init__()
        self._settings, size = settings, settings.image_features
        self.spread, self.sketch = nn.Linear(size, size), Sketch(size, shape, settings)

    def loss(self, features: Tensor, images: Tensor) -> Tensor:
        mean = features[:, : self._settings.image_features]
        std = F.softplus(self.spread(mean) - 1) + 1e-3
        errors = self.sketch.errors(torch.addcmul(mean, std, torch.randn_like(std)), images)
        divergence = ((mean.square() + std.square() - 1) / 2 - std.log()).sum(1)
        return self._settings.reconstruction * (errors + self._settings.beta * divergence).mean()

    def illustrate(self, features: Tensor, images: Tensor) -> dict[str, Tensor]:
        redrawn = self.sketch(features[:, : self._settings.image_features])
        return {"seen": self.sketch.model(images)[:, -1], "redrawn by the VAE": redrawn[:, -1]}
