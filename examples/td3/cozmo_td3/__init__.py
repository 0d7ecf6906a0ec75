"""TD3 (Fujimoto et al., 2018) as an outside package."""

import copy

import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn

from plugins.common.encoders import Encoders
from plugins.common.heads import Critics, Mlp
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Follower, Optimiser
from plugins.common.settings import NetworkSettings
from runtime.api import Batch, EpisodeContext, Observation, Policy, Spaces, Update, hookimpl


class Td3Settings(NetworkSettings):
    noise: float = Field(default=0.2, ge=0)
    """How much to explore."""
    target_noise: float = Field(default=0.2, ge=0)
    """Noise on the target's action, which smooths the critics."""
    delay: int = Field(default=2, ge=1)
    """Critic updates for each update of the actor and the targets."""


class Td3(nn.Module):
    """Twin Delayed DDPG."""

    Settings = Td3Settings
    action_space = Box

    def __init__(self, spaces: Spaces, settings: Td3Settings, device: str) -> None:
        super().__init__()
        self.settings, self.actions = settings, spaces.action_size
        self.encoders = Encoders(spaces, settings, separate_actor=False)
        self.head = Mlp(self.encoders.size, self.actions, settings)
        self.actor = nn.Sequential(self.encoders.critic, self.head, nn.Tanh())
        self.critics = Critics(self.encoders.size, self.actions, settings, copies=2)
        self.target_head, self.target_critics = copy.deepcopy((self.head, self.critics))
        self.to(device)
        # These are modules too, so nn.Module's state_dict holds all that undo and resume need.
        self.actor_optimiser = Optimiser(self.head.parameters(), settings)
        self.critic_optimiser = Optimiser(
            [*self.critics.parameters(), *self.encoders.critic_parameters()], settings
        )
        self.followers = [
            Follower(self.target_head.parameters(), self.actor_optimiser),
            Follower(self.target_critics.parameters(), self.critic_optimiser),
        ]

    def policy(self, context: EpisodeContext) -> Policy:
        noise = ornstein_uhlenbeck(self.actions, 0.15, self.settings.noise, context.rng)

        def explore(observation: Observation) -> Tensor:
            return (self.actor(observation) + next(noise)).clamp(-1, 1)

        return Policy(explore if context.explore else self.actor)

    def update(self, batch: Batch) -> Update:
        with torch.no_grad():
            later = self.encoders.critic(batch.next_observation)
            jitter = (self.settings.target_noise * torch.randn_like(batch.action)).clamp(-0.5, 0.5)
            next_action = (self.target_head(later).tanh() + jitter).clamp(-1, 1)
            next_q = self.target_critics.values(later, next_action).amin(0)
            target = batch.reward + batch.discount * next_q

        features = self.encoders.critic(batch.observation)
        errors = self.critics.values(features, batch.action) - target
        loss = (batch.weight * errors.square()).mean()
        self.critic_optimiser.minimise(
            self.encoders.with_reconstruction(loss, features, batch.observation)
        )
        if self.critic_optimiser.count % self.settings.delay == 0:
            self._update_actor(features.detach())
        return Update({"critic_loss": loss.detach()}, errors.detach()[0])

    def _update_actor(self, features: Tensor) -> None:
        unsquashed = self.head(features)
        value = self.critics.values(features, unsquashed.tanh())[0].mean()
        # The small penalty keeps tanh from saturating, where its gradient vanishes.
        self.actor_optimiser.minimise(0.01 * unsquashed.square().mean() - value)
        for follower in self.followers:
            follower.follow(self.settings.tau)


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    return {"td3": Td3}
