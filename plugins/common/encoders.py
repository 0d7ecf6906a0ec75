"""From observations to features."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.augment import WithoutGlare, centre_crop, random_crop, standardised
from plugins.common.moments import Moments
from plugins.common.optimiser import Optimiser
from plugins.common.redrawing import Thumbnail, Variational
from plugins.common.settings import EncodingSettings, NetworkSettings
from runtime.api import Batch, Observation, Spaces, Update, UserError


class ImageEncoder(nn.Module):
    """Shifts its input at random in training mode."""

    def __init__(self, shape: tuple[int, int, int], settings: EncodingSettings) -> None:
        super().__init__()
        self._shift, self._subsample = settings.shift, settings.subsample
        self._standardise, self._whole = settings.standardise, settings.whole_image
        self._emphasise = settings.emphasise
        _, channels, height, width = self._window(torch.empty(1, *shape), shifted=False).shape
        self.unglare = WithoutGlare(height, width) if settings.unglare else nn.Identity()
        # Stacked convolutions gain more from this layout than the copy costs.
        deep = len(settings.convolutions) > 1
        self._layout = torch.channels_last if deep else torch.contiguous_format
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
        images = self.unglare(self._window(images, shifted=self.training).float())
        seen = standardised(images, self._emphasise) if self._standardise else images / 255
        features: Tensor = self.layers(seen.contiguous(memory_format=self._layout))
        if not self._lit:
            return features
        # What standardising took out.
        pixels = images.flatten(1)
        mean = pixels.mean(1, keepdim=True)
        contrast = (pixels - mean).abs_().mean(1, keepdim=True)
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

    def __init__(self, spaces: Spaces, settings: EncodingSettings) -> None:
        super().__init__()
        self.image = ImageEncoder(spaces.image, settings) if spaces.image else None
        self.moments = Moments(spaces.image) if spaces.image and settings.moments else None
        self._seeing = [each for each in (self.image, self.moments) if each]
        self.size = spaces.vector + settings.commands * spaces.action_size
        self.size += sum(each.size for each in self._seeing)

    def forward(self, observation: Observation) -> Tensor:
        parts = [each(observation["image"]) for each in self._seeing]
        parts += [observation["vector"]] if "vector" in observation else []
        parts += [observation["commands"].flatten(1)] if "commands" in observation else []
        features: Tensor = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
        return features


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
        self.decoder: Thumbnail | Variational | None = None
        if settings.encoder == "vae":
            if not (
                spaces.image and self.shared and settings.image_features and settings.reconstruction
            ):
                raise UserError(
                    "encoder=vae needs pictures, a shared_encoder, and image_features and"
                    " reconstruction above 0"
                )
            self.decoder = Variational(spaces.image, settings)
            self.pretrainer = Optimiser(self.critic_parameters(), settings)
        elif spaces.image and settings.reconstruction:
            self.decoder = Thumbnail(self.size, spaces.image, settings)

    def pretrain(self, batch: Batch) -> Update:
        """The VAE alone."""
        assert self.decoder
        loss = self.decoder.loss(self.critic(batch.observation), batch.observation["image"])
        self.pretrainer.minimise(loss)
        return Update({"vae_loss": loss.detach()})

    def illustrate(self, observations: Observation, actions: Tensor) -> dict[str, Tensor]:
        if not isinstance(self.decoder, Variational):
            return {}
        return self.decoder.illustrate(self.critic(observations), observations["image"])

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
