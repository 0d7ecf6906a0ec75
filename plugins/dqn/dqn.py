"""Deep Q-learning (Mnih et al., 2015), with three later improvements as settings."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.encoders import Encoder, Encoders
from plugins.common.heads import Mlp
from plugins.common.optimiser import Follower, Optimiser
from plugins.common.settings import NetworkSettings
from plugins.dqn import exploration
from runtime.api import Batch, EpisodeContext, Observation, Policy, Spaces, Update

MOST_TRAILING = 1.0
"""A wider gap, in scaled rewards, is safe already."""
VECTORS = {
    "gamma": 0.995,  # with less, hovering for ever is as good as a distant reward
    "n_step": 3,
    "gap": 0.8,
    "huber": False,  # it would treat a rare crash or prize as an outlier
    "tau": 0.05,
    "updates_per_step": 0.5,
    "average_updates": 3000,
    "warmup_steps": 500,
    "warmup_hold": 4,
    "explore_hold": 4,  # the greedy policy would undo a briefer push, and nothing new be seen
    "explore_decay": 5000,
    "explore_end": 0.03,
}
TABLES = {"n_step": 1, "warmup_hold": 1, "explore_hold": 1, "explore_end": 0.2}
"""One-step targets are exact here however much is explored, while longer ones are biased."""


class DqnSettings(exploration.ExplorationSettings, NetworkSettings):
    double: bool = True
    """The learned network picks the next action, and the target network values it."""
    dueling: bool = True
    """Learn a state's value and each action's advantage apart."""
    gap: float = Field(default=0, ge=0, lt=1)
    """Advantage learning (Bellemare et al., 2016): an action's target loses this share of how far
    it trails the best. The best stays the best, by a margin that small errors no longer overturn.
    """
    huber: bool = True
    """Huber loss, or else squared error."""
    target_every_episodes: int = Field(default=0, ge=0)
    """Copy the network to its target this often, instead of following by tau."""

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        if spaces.motors:  # only a lasting random action shows what that action does
            lasting = {"explore_hold": 6, "n_step": 6, "explore_start": 0.2, "explore_end": 0.08}
            return {**super().defaults_for(spaces), **lasting}
        if spaces.image:
            return super().defaults_for(spaces)
        return VECTORS | TABLES if spaces.tabular else VECTORS


class QHead(Mlp):
    def __init__(self, features: int, actions: int, settings: DqnSettings) -> None:
        super().__init__(features, actions + settings.dueling, settings)
        self._dueling = settings.dueling

    def values(self, features: Tensor) -> Tensor:
        outputs = self(features)
        if not self._dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(1, keepdim=True)


class GreedyQ(nn.Module):
    def __init__(self, encoder: Encoder, actions: int, settings: DqnSettings) -> None:
        super().__init__()
        self.encoder, self.head = encoder, QHead(encoder.size, actions, settings)

    def forward(self, observation: Observation) -> Tensor:
        return self.values(observation).argmax(1)

    def values(self, observation: Observation) -> Tensor:
        return self.head.values(self.encoder(observation))


class Dqn(nn.Module):
    """Deep Q-learning. It drives a robot through a small grid of actions."""

    Settings = DqnSettings
    action_space = Discrete
    copied_at_episode: Tensor

    def __init__(self, spaces: Spaces, settings: DqnSettings, device: str) -> None:
        super().__init__()
        self.settings = settings
        self.encoders = encoders = Encoders(spaces, settings, separate_actor=False)
        self.pretrain, self.illustrate = encoders.pretrain, encoders.illustrate
        self.actor = GreedyQ(encoders.critic, spaces.action_size, settings)
        self.target_head = copy.deepcopy(self.actor.head)
        self.to(device)
        self.register_buffer("copied_at_episode", torch.tensor(0))
        trained = [*self.actor.head.parameters(), *encoders.critic_parameters()]
        self.optimiser = Optimiser(trained, settings)
        following = [*self.target_head.parameters(), *encoders.target_parameters()]
        self.target = Follower(following, self.optimiser)

    def policy(self, context: EpisodeContext) -> Policy:
        if not context.explore:
            return Policy(self.actor)
        level = exploration.level(self.settings, context)
        if self.settings.exploration == "softmax":
            name, choose = "temperature", exploration.softmax(level, context.rng)
        else:
            hold_steps = self.settings.explore_hold
            name, choose = "epsilon", exploration.epsilon_greedy(level, hold_steps, context.rng)
        return Policy(lambda seen: choose(self.actor.values(seen)), {name: level})

    def update(self, batch: Batch) -> Update:
        encoders, head = self.encoders, self.actor.head
        with torch.no_grad():
            next_features, target_features = encoders.for_next(batch.next_observation)
            next_values = self.target_head.values(target_features)
            chooser = head.values(next_features) if self.settings.double else next_values
            next_q = next_values.gather(1, chooser.argmax(1, keepdim=True))[:, 0]
            target = torch.addcmul(batch.reward, batch.discount, next_q)

        features = encoders.critic(batch.observation)
        values = head.values(features)
        q = values.gather(1, batch.action[:, None])[:, 0]
        if self.settings.gap:
            trails = values.detach().amax(1) - q.detach()
            target -= self.settings.gap * trails.clamp(max=MOST_TRAILING)
        criterion = F.huber_loss if self.settings.huber else F.mse_loss
        loss = (batch.weight * criterion(q, target, reduction="none")).mean()
        self.optimiser.minimise(encoders.with_reconstruction(loss, features, batch.observation))

        self._update_target(batch.episodes)
        return Update({"loss": loss.detach()}, q.detach() - target)

    def _update_target(self, episodes: int) -> None:
        every = self.settings.target_every_episodes
        if not every:
            self.target.follow(self.settings.tau)
        elif episodes // every != self.copied_at_episode // every:
            self.target.follow(1.0)
            self.copied_at_episode.fill_(episodes)
