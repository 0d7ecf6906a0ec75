"""From observations to features."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.augment import centre_crop, random_crop
from plugins.common.settings import NetworkSettings
from runtime.api import Observation, Spaces

THUMBNAIL_SIDE = 16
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


class ImageEncoder(nn.Module):
    """Shifts its input at random in training mode."""

    def __init__(self, shape: tuple[int, int, int], settings: NetworkSettings) -> None:
        super().__init__()
        self._shift, self._subsample = settings.shift, settings.subsample
        self._standardise, self._whole = settings.standardise, settings.whole_image
        self._emphasise = settings.emphasise
        _, channels, height, width = self._window(torch.empty(1, *shape), shifted=False).shape
        self.layers = nn.Sequential()
        for outputs, kernel, stride in settings.convolutions:
            kernel = min(kernel, height, width)
            # Without padding, a stride could leave the last rows and columns unread.
            top, left = (((kernel - n) % stride + 1) // 2 * self._whole for n in (height, width))
            height, width = height + 2 * top, width + 2 * left
            convolution = nn.Conv2d(channels, outputs, kernel, stride, (top, left))
            if settings.initialisation == "xavier":
                nn.init.xavier_uniform_(convolution.weight)
                nn.init.zeros_(convolution.get_parameter("bias"))
            self.layers.append(convolution)
            if settings.batch_norm:
                self.layers.append(nn.BatchNorm2d(outputs))
            self.layers.append(nn.ReLU(inplace=True))
            channels = outputs
            height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
        self.layers.append(nn.Flatten())
        self.size = settings.image_features or channels * height * width
        if settings.image_features:
            projection = nn.Linear(channels * height * width, self.size)
            self.layers.extend([projection, nn.LayerNorm(self.size), nn.Tanh()])
        self._lit = self._whole and self._standardise
        self.size += 2 * self._lit

    def forward(self, images: Tensor) -> Tensor:
        images = self._window(images, shifted=self.training)
        seen = standardised(images, self._emphasise) if self._standardise else images / 255
        features: Tensor = self.layers(seen)
        if not self._lit:
            return features
        # What standardising took out.
        pixels = images.flatten(1).float()
        mean = pixels.mean(1, keepdim=True)
        contrast = (pixels - mean).abs().mean(1, keepdim=True)
        return torch.cat([features, mean / 64 - 2, contrast / 32], dim=1)

    def _window(self, images: Tensor, shifted: bool) -> Tensor:
        if not shifted:
            return centre_crop(images, 0 if self._whole else self._shift, self._subsample)
        if self._whole:
            images = F.pad(images, (self._shift,) * 4, "replicate")
        return random_crop(images, self._shift, self._subsample, centred=self._whole)


class Encoder(nn.Module):
    """The image's features beside the vector and the last commands, (B, size)."""

    __call__: Callable[..., Tensor]

    def __init__(self, spaces: Spaces, settings: NetworkSettings) -> None:
        super().__init__()
        self.image = ImageEncoder(spaces.image, settings) if spaces.image else None
        self.size = spaces.vector + settings.commands * spaces.action_size
        self.size += self.image.size if self.image else 0

    def forward(self, observation: Observation) -> Tensor:
        parts = [self.image(observation["image"])] if self.image else []
        parts += [observation["vector"]] if "vector" in observation else []
        parts += [observation["commands"].flatten(1)] if "commands" in observation else []
        features: Tensor = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
        return features


class Decoder(nn.Module):
    """Redrawing the image teaches an encoder far more, per frame, than a few crashes can."""

    def __init__(
        self, features: int, shape: tuple[int, int, int], settings: NetworkSettings
    ) -> None:
        super().__init__()
        self._stride, self._settings = max(1, max(shape[1:]) // THUMBNAIL_SIDE), settings
        self.linear = nn.Linear(features, self._thumbnails(torch.empty(1, *shape)).shape[1])

    def loss(self, features: Tensor, images: Tensor) -> Tensor:
        error = F.mse_loss(self.linear(features), self._thumbnails(images))
        return self._settings.reconstruction * error

    def _thumbnails(self, images: Tensor) -> Tensor:
        small = centre_crop(images, (self._stride - 1) // 2, self._stride)
        return standardised(small, self._settings.emphasise).flatten(1)


class Encoders(nn.Module):
    """The encoders of an actor, a critic and their targets: one for all, or one each."""

    def __init__(
        self, spaces: Spaces, settings: NetworkSettings, separate_actor: bool = True
    ) -> None:
        super().__init__()
        self.shared = settings.shared_encoder
        self.critic = Encoder(spaces, settings)
        self.target = self.critic if self.shared else copy.deepcopy(self.critic)
        separate = separate_actor and not self.shared
        self.actor = Encoder(spaces, settings) if separate else self.critic
        self.size = self.critic.size
        self.decoder = None
        if spaces.image and settings.reconstruction:
            self.decoder = Decoder(self.size, spaces.image, settings)

    def critic_parameters(self) -> list[nn.Parameter]:
        """What the critic's loss trains; first those that `target_parameters` follow."""
        return [*self.critic.parameters(), *(self.decoder.parameters() if self.decoder else ())]

    def target_parameters(self) -> list[nn.Parameter]:
        return [] if self.shared else list(self.target.parameters())

    def with_reconstruction(self, loss: Tensor, features: Tensor, seen: Observation) -> Tensor:
        return loss + self.decoder.loss(features, seen["image"]) if self.decoder else loss

    def for_next(self, observation: Observation) -> tuple[Tensor, Tensor]:
        """What the actor and the target critic see of a next observation."""
        features = self.target(observation)
        return self.for_actor(observation, features), features

    def actor_parameters(self) -> list[nn.Parameter]:
        return [] if self.shared else list(self.actor.parameters())

    def for_actor(self, observation: Observation, critic_features: Tensor) -> Tensor:
        """What the actor sees, reusing the critic's pass where the encoder is shared."""
        return critic_features.detach() if self.shared else self.actor(observation)
