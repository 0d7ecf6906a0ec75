"""A world model: a recurrent state with a random part (Hafner et al., 2019)."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.encoders import Encoder
from plugins.common.heads import Mlp
from plugins.common.redrawing import Sketch
from plugins.common.settings import EncodingSettings
from runtime.api import Observation, Sequences, Spaces

LEAST_STD, FREE_NATS = 0.1, 1.0
PRIOR_WEIGHT, POSTERIOR_WEIGHT = 0.5, 0.1
"""The prediction is pulled towards what is seen more than the other way (Hafner et al., 2023)."""


class WorldSettings(EncodingSettings):
    memory: int = Field(default=128, ge=1, le=2048)
    """Size of the state's recurrent part."""
    latent: int = Field(default=16, ge=1, le=512)
    """Size of its random part."""
    reconstruction: float = Field(default=50.0, gt=0)
    """Weight of the loss for redrawing the observation."""
    outcomes: float = Field(default=10.0, gt=0)
    """Weight of the losses for predicting the reward and a failure."""


class Dynamics(nn.Module):
    """A state is the recurrent part beside the random one, (B, size)."""

    def __init__(self, spaces: Spaces, settings: WorldSettings) -> None:
        super().__init__()
        memory, latent = self.sizes = settings.memory, settings.latent
        self.size, self.encoder = memory + latent, Encoder(spaces, settings)
        shallow = settings.model_copy(update={"hidden": settings.hidden[:1]})
        self.before = nn.Linear(latent + spaces.action_size, memory)
        self.cell = nn.GRUCell(memory, memory)
        self.prior = Mlp(memory, 2 * latent, shallow)
        self.posterior = Mlp(memory + self.encoder.size, 2 * latent, shallow)

    def advance(self, state: Tensor, action: Tensor) -> Tensor:
        """The next recurrent part."""
        memory, latent = state[:, : self.sizes[0]], state[:, self.sizes[0] :]
        inputs = self.before(torch.cat([latent, action], dim=1))
        advanced: Tensor = self.cell(F.silu(F.layer_norm(inputs, inputs.shape[1:])), memory)
        return advanced

    def observe(self, state: Tensor, action: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """The state after an action and what was then seen; and its random part's Gaussian."""
        memory = self.advance(state, action)
        gaussian = self.posterior(torch.cat([memory, features], dim=1))
        return self._state(memory, gaussian), gaussian

    def imagine(self, state: Tensor, action: Tensor) -> Tensor:
        memory = self.advance(state, action)
        return self._state(memory, self.prior(memory))

    def follow(self, observations: Observation, actions: Tensor) -> tuple[Tensor, Tensor]:
        """`observe` along (T + 1, B, ...) and (T, B, A), from an empty state."""
        features = self.encoder({key: each.flatten(0, 1) for key, each in observations.items()})
        actions = F.pad(actions, (0, 0, 0, 0, 1, 0))
        state, steps = features.new_zeros(actions.shape[1], self.size), []
        for action, seen in zip(actions, features.chunk(len(actions)), strict=True):
            state, gaussian = self.observe(state, action, seen)
            steps.append((state, gaussian))
        states, gaussians = map(torch.stack, zip(*steps, strict=True))
        return states, gaussians

    def _state(self, memory: Tensor, gaussian: Tensor) -> Tensor:
        mean, std = _mean_and_std(gaussian)
        latent = torch.addcmul(mean, std, torch.randn_like(std)) if self.training else mean
        return torch.cat([memory, latent], dim=1)


class World(nn.Module):
    def __init__(self, spaces: Spaces, settings: WorldSettings) -> None:
        super().__init__()
        self._settings, self.dynamics = settings, Dynamics(spaces, settings)
        size = self.dynamics.size
        self.sketch = Sketch(size, spaces.image, settings) if spaces.image else None
        self.vector = Mlp(size, spaces.vector, settings) if spaces.vector else None
        self.outcome = Mlp(settings.memory, 2, settings)

    def outcomes(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The reward on reaching each, and the logit of going on from there. They come from the
        recurrent part alone, which must then foresee them, and cannot wait to be shown.
        """
        reward, goes_on = self.outcome(states[:, : self._settings.memory]).unbind(1)
        return reward, goes_on

    def loss(self, batch: Sequences) -> tuple[dict[str, Tensor], Tensor]:
        """Each of its terms, and the states, (T + 1, B, size)."""
        states, posteriors = self.dynamics.follow(batch.observation, batch.action)
        flat, posteriors = states[1:].flatten(0, 1), posteriors[1:].flatten(0, 1)
        seen = {key: each[1:].flatten(0, 1) for key, each in batch.observation.items()}
        redrawn = [self.sketch.errors(flat, seen["image"])] if self.sketch else []
        redrawn += [(self.vector(flat) - seen["vector"]).square().mean(1)] if self.vector else []

        reward, goes_on = self.outcomes(flat)
        went_on = (batch.discount > 0).flatten().float()
        outcomes = (reward - batch.reward.flatten()).square()
        outcomes = outcomes + F.binary_cross_entropy_with_logits(goes_on, went_on, reduction="none")

        priors = self.dynamics.prior(flat[:, : self._settings.memory])
        unforeseen = _divergence(posteriors, priors.detach()).clamp(min=FREE_NATS)
        surprise = PRIOR_WEIGHT * _divergence(posteriors.detach(), priors)
        surprise = surprise + POSTERIOR_WEIGHT * unforeseen

        terms = {
            "reconstruction_loss": self._settings.reconstruction * torch.stack(redrawn).sum(0),
            "outcome_loss": self._settings.outcomes * outcomes,
            "surprise_loss": surprise,
        }
        shares = (batch.weight * batch.valid).flatten() / batch.valid.sum()
        return {name: shares @ term for name, term in terms.items()}, states


def _mean_and_std(gaussian: Tensor) -> tuple[Tensor, Tensor]:
    mean, raw = gaussian.chunk(2, dim=1)
    return mean, F.softplus(raw) + LEAST_STD


def _divergence(posterior: Tensor, prior: Tensor) -> Tensor:
    (mean, std), (prior_mean, prior_std) = _mean_and_std(posterior), _mean_and_std(prior)
    squares = (std.square() + (mean - prior_mean).square()) / prior_std.square()
    return ((prior_std / std).log() + (squares - 1) / 2).sum(1)
