"""Soft Actor-Critic with automatic temperature (Haarnoja et al., 2018)."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn

from plugins.common.encoders import Encoder, Encoders
from plugins.common.heads import Mlp
from plugins.common.losses import ActorSettings, habit_loss
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Follower, Optimiser
from plugins.common.settings import Width
from plugins.common.steering import hindsight_steering, retold
from plugins.sac.critics import TWINS, CategoricalCritics, Next, ScalarCritics, Twins
from runtime.api import Batch, EpisodeContext, Observation, Policy, Spaces, Update, UserError

LOG_STD_RANGE = (-5.0, 1.0)
LOG_SQRT_2PI = math.log(2 * math.pi) / 2
DRIVING = {
    "commands": 6,  # they are still being carried out, and hint at where the line went
    "gamma": 0.94,  # a late operator's Stop comes a second after the mistake
    "warmup_within": ((0, 1), (-0.5, 0.5)),  # a robot that spins sees little of the lane
    "shift": 2,
    "emphasise": True,
    "turn_per_step": 0.25,
    "hindsight": 3,
    "gentleness": 0.75,
}
PICTURES = {
    "moments": True,
    "commands": 2,  # two frames give only the mean speed between them
    "optimiser": "soap",
    "learning_rate": 3e-3,
    "tau": 0.05,
    "gamma": 0.97,
    "n_step": 2,
    "updates_per_step": 1,
    "warmup_steps": 250,
    "temperature": 0.3,
    "target_entropy": -0.3,  # an action's effect must stand out from the error in seeing
    "noise_correlation": 0,
}
MANY_JOINTS = {
    "bins": 51,
    "optimiser": "soap",
    "gamma": 0.993,  # with less a body may settle for diving forwards, and with more for standing
    "n_step": 1,
    "batch_size": 128,
    "temperature": 0.7,
    "target_entropy": -0.5,
    "noise_correlation": 0,
    "warmup_hold": 1,
}
DECISION_S, MOST_HELD_STEPS = 1 / 30, 4
"""A body whose steps are much briefer than this explores with one action for several of them."""


class SacSettings(ActorSettings):
    temperature: float = Field(default=0.1, gt=0)
    """The entropy bonus at the start. It then tunes itself."""
    target_entropy: float = -1.0
    """For each dimension of the action."""
    actor_every: int = Field(default=2, ge=1)
    """Critic updates for each update of the actor."""
    noise_correlation: float = Field(default=0.8, ge=0, lt=1)
    """Between one step's exploration noise and the next's."""
    bins: int = Field(default=0, ge=0, le=1001)
    """From 2, the critics are batch-normalised, and give the chances of this many values."""
    critic_hidden: tuple[Width, ...] = Field(default=(128, 128, 128), min_length=1, max_length=16)
    """Such critics' layers."""
    most_reward: float = Field(default=3.3, gt=0)
    """Their greatest value is this scaled reward at every step, and their least its negative."""
    turn_per_step: float = Field(default=0, ge=0, le=1)
    """About how far a step at full steering moves a robot's picture, as a share of its width.
    Above 0, each transition is retold with another heading and steering.
    """
    hindsight: float = Field(default=0, ge=0)
    """Weight of the loss for not steering to where a robot would have been better off."""
    gentleness: float = Field(default=0, ge=0)
    """Weight of the loss for a robot's steering hard, which also tames its exploration."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        defaults = {**super().defaults_for(spaces)}
        if spaces.motors:
            return defaults | DRIVING
        if spaces.image:
            return defaults | PICTURES
        if spaces.action_size < 3 or spaces.vector < 10:  # a small task needs no more
            return defaults | {"noise_correlation": 0.95}
        defaults |= MANY_JOINTS | {"warmup_steps": 1000 * min(spaces.action_size, 5)}
        if (held := min(int(DECISION_S / (spaces.step_s or 1)), MOST_HELD_STEPS)) > 1:
            defaults |= {"decide_every": held, "updates_per_step": 2 / held}
        return defaults


class SquashedGaussian(nn.Module):
    """A Gaussian, squashed by tanh."""

    def __init__(self, encoder: Encoder, actions: int, settings: SacSettings) -> None:
        super().__init__()
        self.encoder, self.head = encoder, Mlp(encoder.size, 2 * actions, settings)

    def forward(self, observation: Observation) -> Tensor:
        mean, _ = self.gaussian(self.encoder(observation))
        return mean.tanh()

    def gaussian(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.head(features).chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def sample(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A random action, its log-probability, and the greedy action."""
        mean, log_std = self.gaussian(features)
        noise = torch.randn_like(mean)
        action = torch.addcmul(mean, noise, log_std.exp()).tanh()
        squash = torch.log(1 + 1e-6 - action.square())
        log_prob = -(noise.square() / 2 + LOG_SQRT_2PI + log_std + squash).sum(1)
        return action, log_prob, mean.tanh()


def _critics(features: int, actions: int, settings: SacSettings) -> Twins:
    if settings.bins < 2:
        return ScalarCritics(features, actions, settings, TWINS)
    most = settings.most_reward / max(1 - settings.gamma, 0.001)
    return CategoricalCritics(features + actions, settings.critic_hidden, settings.bins, most)


class Sac(nn.Module):
    """Soft Actor-Critic: twin critics, and a stochastic actor whose entropy tunes itself."""

    Settings = SacSettings
    action_space = Box

    def __init__(self, spaces: Spaces, settings: SacSettings, device: str) -> None:
        super().__init__()
        steers = settings.turn_per_step or settings.hindsight or settings.gentleness
        if steers and not (spaces.image and spaces.action_size == 2):
            raise UserError(
                "turn_per_step, hindsight and gentleness need a picture, and actions that are a"
                " speed and a steering; set them to 0"
            )
        self.settings, self.actions = settings, spaces.action_size
        self.encoders = encoders = Encoders(spaces, settings)
        self.pretrain, self.illustrate = encoders.pretrain, encoders.illustrate
        self.actor = SquashedGaussian(encoders.actor, self.actions, settings)
        self.critics = _critics(encoders.size, self.actions, settings)
        self.target_critics = copy.deepcopy(self.critics)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.temperature)))
        self.to(device)
        trained = [*self.critics.parameters(), *encoders.critic_parameters()]
        self.critic_optimiser = Optimiser(trained, settings)
        self.actor_optimiser = Optimiser(
            [*self.actor.head.parameters(), *encoders.actor_parameters(), self.log_temperature],
            settings,
        )
        following = [*self.target_critics.parameters(), *encoders.target_parameters()]
        self.targets = Follower(following, self.critic_optimiser)

    def policy(self, context: EpisodeContext) -> Policy:
        if not context.explore:
            return Policy(self.actor)
        rho = self.settings.noise_correlation
        noise = ornstein_uhlenbeck(self.actions, 1 - rho, math.sqrt(1 - rho**2), context.rng)

        def explore(observation: Observation) -> Tensor:
            mean, log_std = self.actor.gaussian(self.actor.encoder(observation))
            return torch.addcmul(mean, next(noise), log_std.exp()).tanh()

        return Policy(explore)

    def update(self, batch: Batch) -> Update:
        temperature, later = self.log_temperature.detach().exp(), batch.next_observation
        if self.settings.turn_per_step:
            batch = retold(batch, self.settings.turn_per_step)
        with torch.no_grad():
            actor_features, target_features = self.encoders.for_next(batch.next_observation)
            next_action, log_prob, next_greedy = self.actor.sample(actor_features)
            then = Next(target_features, next_action, -temperature * log_prob)

        features = self.encoders.critic(batch.observation)
        critic_loss, errors = self.critics.loss(self.target_critics, features, batch, then)
        whole_loss = self.encoders.with_reconstruction(critic_loss, features, batch.observation)
        self.critic_optimiser.minimise(whole_loss)
        self.critics.constrain()
        self.targets.follow(self.settings.tau)

        metrics = {"critic_loss": critic_loss.detach(), "temperature": temperature}
        if (batch.updates + 1) % self.settings.actor_every == 0:
            metrics |= self._update_actor(batch, features.detach(), temperature, later, next_greedy)
        return Update(metrics, errors)

    def _update_actor(
        self,
        batch: Batch,
        features: Tensor,
        temperature: Tensor,
        later: Observation,
        next_greedy: Tensor,
    ) -> dict[str, Tensor]:
        """`later` is the next observation as it really was, before any retelling."""
        actor_features = self.encoders.for_actor(batch.observation, features)
        action, log_prob, greedy = self.actor.sample(actor_features)
        q = self.critics.agreed(self.critics.values(features, action))
        actor_loss = (temperature * log_prob - q).mean()
        entropy = -log_prob.detach().mean()
        excess_entropy = entropy - self.settings.target_entropy * self.actions
        temperature_loss = self.log_temperature * excess_entropy
        habits = habit_loss(greedy, next_greedy, batch, self.settings)
        if self.settings.gentleness:
            habits += self.settings.gentleness * action[:, 1].square().mean()
        if self.settings.hindsight:
            missed = greedy[:, 1] - hindsight_steering(later, self._value)
            habits += self.settings.hindsight * ((1 - batch.demonstrated) * missed.square()).mean()
        self.actor_optimiser.minimise(actor_loss + habits + temperature_loss)
        return {"actor_loss": actor_loss.detach(), "entropy": entropy}

    def _value(self, observation: Observation) -> Tensor:
        actor_features, target_features = self.encoders.for_next(observation)
        mean, _ = self.actor.gaussian(actor_features)
        return self.target_critics.values(target_features, mean.tanh()).mean(0)
