"""Deep Deterministic Policy Gradient (Lillicrap et al., 2015)."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn

from plugins.common import decay
from plugins.common.encoders import Encoder, Encoders
from plugins.common.heads import Critics, Mlp
from plugins.common.losses import (
    ActorSettings,
    habit_loss,
    imitates,
    imitation_loss,
    own_steps,
    unprompted,
)
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Follower, Optimiser
from runtime.api import Batch, EpisodeContext, Observation, Policy, Spaces, Update


class DdpgSettings(ActorSettings):
    noise_sigma: float = Field(default=0.3, ge=0)
    """The Ornstein-Uhlenbeck noise's volatility."""
    noise_theta: float = Field(default=0.15, gt=0, le=1)
    """Its pull back towards 0."""
    epsilon_start: float = Field(default=0.9, ge=0)
    """The noise is multiplied by epsilon."""
    epsilon_end: float = Field(default=0.3, ge=0)
    """Where epsilon stays."""
    epsilon_episodes: int = Field(default=30, ge=1)
    """Episodes over which epsilon falls."""
    saturation: float = Field(default=0.01, ge=0)
    """Weight of a loss on the actor's output before tanh, or steering sticks at a limit."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        # Each update trains the actor too, so half as many do as much as SAC's.
        return {**super().defaults_for(spaces), "updates_per_step": 2 if spaces.motors else 1}


class DeterministicActor(nn.Module):
    def __init__(self, encoder: Encoder, actions: int, settings: DdpgSettings) -> None:
        super().__init__()
        self.encoder, self.head = encoder, Mlp(encoder.size, actions, settings)

    def forward(self, observation: Observation) -> Tensor:
        return self.head(self.encoder(observation)).tanh()


class Ddpg(nn.Module):
    """Deep Deterministic Policy Gradient, exploring with Ornstein-Uhlenbeck noise."""

    Settings = DdpgSettings
    action_space = Box

    def __init__(self, spaces: Spaces, settings: DdpgSettings, device: str) -> None:
        super().__init__()
        self.settings, self.actions = settings, spaces.action_size
        self.encoders = encoders = Encoders(spaces, settings)
        self.pretrain, self.illustrate = encoders.pretrain, encoders.illustrate
        self.actor = DeterministicActor(encoders.actor, self.actions, settings)
        self.critic = Critics(encoders.size, self.actions, settings, copies=1)
        self.target_critic = copy.deepcopy(self.critic)
        self.target_head = copy.deepcopy(self.actor.head)
        self.target_actor_encoder = None if encoders.shared else copy.deepcopy(encoders.actor)
        self.to(device)
        trained = [*self.critic.parameters(), *encoders.critic_parameters()]
        self.critic_optimiser = Optimiser(trained, settings)
        trained = [*self.actor.head.parameters(), *encoders.actor_parameters()]
        self.actor_optimiser = Optimiser(trained, settings)
        own_encoder = self.target_actor_encoder.parameters() if self.target_actor_encoder else ()
        following = [*self.target_critic.parameters(), *encoders.target_parameters()]
        self.targets = [
            Follower([*self.target_head.parameters(), *own_encoder], self.actor_optimiser),
            Follower(following, self.critic_optimiser),
        ]

    def policy(self, context: EpisodeContext) -> Policy:
        if not context.explore:
            return Policy(self.actor)
        s = self.settings
        epsilon = decay.linear(s.epsilon_start, s.epsilon_end, context.episode / s.epsilon_episodes)
        noise = ornstein_uhlenbeck(self.actions, s.noise_theta, s.noise_sigma, context.rng)

        def explore(observation: Observation) -> Tensor:
            return torch.clamp(self.actor(observation) + epsilon * next(noise), -1, 1)

        return Policy(explore, {"epsilon": epsilon})

    def update(self, batch: Batch) -> Update:
        if imitating := imitates(batch, self.settings):
            batch = unprompted(batch)
        with torch.no_grad():
            next_features = actor_features = self.encoders.target(batch.next_observation)
            if self.target_actor_encoder:
                actor_features = self.target_actor_encoder(batch.next_observation)
            next_action = self.target_head(actor_features).tanh()
            next_q = self.target_critic.values(next_features, next_action)[0]
            target = batch.reward + batch.discount * next_q

        features = self.encoders.critic(batch.observation)
        errors = self.critic.values(features, batch.action)[0] - target
        critic_loss = (batch.weight * errors.square()).mean()
        whole_loss = self.encoders.with_reconstruction(critic_loss, features, batch.observation)
        if imitating and self.encoders.shared:  # it must see what the person steered by
            greedy = self.actor.head(features).tanh()
            whole_loss = whole_loss + imitation_loss(greedy, batch, self.settings)
        self.critic_optimiser.minimise(whole_loss)

        features = features.detach()
        unsquashed = self.actor.head(self.encoders.for_actor(batch.observation, features))
        action = unsquashed.tanh()
        actor_loss = -(
            own_steps(batch, self.settings) * self.critic.values(features, action)
        ).mean()
        habits = habit_loss(action, next_action, batch, self.settings)
        saturation = self.settings.saturation * unsquashed.square().mean()
        self.actor_optimiser.minimise(actor_loss + habits + saturation)

        for target_network in self.targets:
            target_network.follow(self.settings.tau)
        metrics = {"critic_loss": critic_loss.detach(), "actor_loss": actor_loss.detach()}
        return Update(metrics, errors.detach())
