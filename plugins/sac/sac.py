"""Soft Actor-Critic with automatic temperature (Haarnoja et al., 2018)."""

import copy
import math
from dataclasses import replace

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from plugins.common.encoders import Encoder, Encoders
from plugins.common.heads import Mlp
from plugins.common.losses import habit_loss, imitates, imitation_loss, own_steps, unprompted
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Follower, Optimiser
from plugins.common.steering import hindsight_steering, retold
from plugins.sac.critics import TWINS, CategoricalCritics, Next, ScalarCritics, Twins
from plugins.sac.settings import SacSettings
from runtime.api import Batch, EpisodeContext, Observation, Policy, Spaces, Update, UserError

LOG_STD_RANGE = (-5.0, 1.0)
LOG_SQRT_2PI = math.log(2 * math.pi) / 2


class SquashedGaussian(nn.Module):
    """A Gaussian, squashed by tanh."""

    def __init__(self, encoder: Encoder, actions: int, settings: SacSettings) -> None:
        super().__init__()
        self.encoder, self.head = encoder, Mlp(encoder.size, 2 * actions, settings)

    def forward(self, observation: Observation) -> Tensor:
        return self.greedy(self.encoder(observation))

    def greedy(self, features: Tensor) -> Tensor:
        mean, _ = self.gaussian(features)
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


def _failed(batch: Batch) -> Tensor:
    return batch.discount == 0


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
        driving = settings.turn_per_step, settings.hindsight, settings.gentleness, settings.braking
        if any(driving) and not (spaces.image and spaces.action_size == 2):
            raise UserError(
                "turn_per_step, hindsight, gentleness and braking need a picture, and actions that"
                " are a speed and a steering; set them to 0"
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
        if imitating := imitates(batch, self.settings):
            batch = unprompted(batch)
        if self.settings.caution:
            batch = replace(batch, reward=batch.reward - self.settings.caution * _failed(batch))
        if self.settings.turn_per_step:
            batch = retold(batch, self.settings.turn_per_step)
        with torch.no_grad():
            actor_features, target_features = self.encoders.for_next(batch.next_observation)
            next_action, log_prob, next_greedy = self.actor.sample(actor_features)
            then = Next(target_features, next_action, -temperature * log_prob)

        features = self.encoders.critic(batch.observation)
        critic_loss, errors = self.critics.loss(self.target_critics, features, batch, then)
        whole_loss = self.encoders.with_reconstruction(critic_loss, features, batch.observation)
        if imitating and self.encoders.shared:  # it must see what the person steered by
            whole_loss = whole_loss + imitation_loss(
                self.actor.greedy(features), batch, self.settings
            )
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
        own = own_steps(batch, self.settings)
        actor_loss = (temperature * log_prob - own * q).mean()
        entropy = -log_prob.detach().mean()
        excess_entropy = entropy - self.settings.target_entropy * self.actions
        temperature_loss = self.log_temperature * excess_entropy
        habits = habit_loss(greedy, next_greedy, batch, self.settings)
        if self.settings.gentleness:
            habits += self.settings.gentleness * (own * action[:, 1].square()).mean()
        if self.settings.braking:  # or it may never wait long enough to see that waiting pays
            habits += self.settings.braking * (_failed(batch) * (1 + greedy[:, 0]).square()).mean()
        if self.settings.hindsight:
            missed = greedy[:, 1] - hindsight_steering(later, self._value)
            habits += self.settings.hindsight * ((1 - batch.demonstrated) * missed.square()).mean()
        self.actor_optimiser.minimise(actor_loss + habits + temperature_loss)
        return {"actor_loss": actor_loss.detach(), "entropy": entropy}

    def _value(self, observation: Observation) -> Tensor:
        actor_features, target_features = self.encoders.for_next(observation)
        return self.target_critics.values(target_features, self.actor.greedy(actor_features)).mean(
            0
        )
