"""Proximal Policy Optimisation (Schulman et al., 2017), with generalised advantage estimation."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from gymnasium.spaces import Box, Discrete
from pydantic import Field
from torch import Tensor, nn

from plugins.common.encoders import Encoder
from plugins.common.heads import Mlp
from plugins.common.optimiser import Optimiser
from plugins.common.settings import EncodingSettings
from plugins.ppo.distributions import Categorical, Gaussian
from runtime.api import (
    EpisodeContext,
    Noted,
    Observation,
    Policy,
    Rollout,
    RolloutSettings,
    Spaces,
    Update,
)


class PpoSettings(RolloutSettings, EncodingSettings):
    epochs: int = Field(default=10, ge=1, le=1000)
    """Passes over each rollout, in batches of about `batch_size`."""
    clip: float = Field(default=0.2, gt=0)
    """The policy gains nothing from making an action likelier, or rarer, by over this share."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    """0 trusts the value after one step, and 1 only the rewards."""
    value_weight: float = Field(default=0.5, ge=0)
    """Of the value's loss."""
    entropy_weight: float = Field(default=0.0, ge=0)
    """Of the bonus for staying random."""
    noise: float = Field(default=0.6, gt=0)
    """The spread of a continuous action at the start. It is then learned."""
    shift: Literal[0] = 0

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        defaults = {**cls.encoder_for(spaces), "shift": 0, "hidden": (64, 64)}
        if isinstance(spaces.action, Discrete):
            defaults |= {"gamma": 0.98, "gae_lambda": 0.95, "epochs": 6, "rollout_steps": 500}
        elif not spaces.motors:  # steps are cheap, and a policy fitted to a few of them relapses
            defaults |= {"rollout_steps": 1000, "batch_size": 128, "learning_rate": 2e-3}
            defaults |= {"clip": 0.3, "noise": 1}
        return defaults | {"replay_steps": 100_000}


class Actor(nn.Module):
    def __init__(self, spaces: Spaces, settings: PpoSettings) -> None:
        super().__init__()
        self.encoder = Encoder(spaces, settings)
        self.head = Mlp(self.encoder.size, spaces.action_size, settings)
        discrete = isinstance(spaces.action, Discrete)
        self.choices = Categorical() if discrete else Gaussian(spaces.action_size, settings.noise)
        with torch.no_grad():  # begin with no preference (Andrychowicz et al., 2021)
            for last in list(self.head.parameters())[-2:]:
                last.mul_(0.01)

    def forward(self, observation: Observation) -> Tensor:
        return self.choices.greedy(self.head(self.encoder(observation)))


class Ppo(nn.Module):
    """Proximal Policy Optimisation, for continuous and discrete actions."""

    Settings = PpoSettings
    action_space = Box, Discrete

    def __init__(self, spaces: Spaces, settings: PpoSettings, device: str) -> None:
        super().__init__()
        self.settings, self.actor = settings, Actor(spaces, settings)
        self.value = Mlp(self.actor.encoder.size, 1, settings)
        self.to(device)
        self.optimiser = Optimiser(self.parameters(), settings)

    def policy(self, context: EpisodeContext) -> Policy:
        def explore(observation: Observation) -> Noted:
            outputs, choices = self.actor.head(self.actor.encoder(observation)), self.actor.choices
            drawn = choices.draw(outputs)
            return Noted(choices.action(drawn), {"outputs": outputs, "drawn": drawn})

        return Policy(explore if context.explore else self.actor)

    def update(self, rollout: Rollout) -> Update:
        s, choices, count = self.settings, self.actor.choices, len(rollout.reward)
        drawn = rollout.extras["drawn"]
        old_log_prob = choices.log_prob(rollout.extras["outputs"], drawn).detach()
        for _ in range(s.epochs):
            # Anew for each pass, as the values have improved (Andrychowicz et al., 2021).
            advantages, returns = self._advantages_and_returns(rollout)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            order = torch.randperm(count, device=returns.device)
            for rows in order.tensor_split(max(1, round(count / s.batch_size))):
                features = self.actor.encoder({k: v[rows] for k, v in rollout.observation.items()})
                outputs = self.actor.head(features)
                ratio = (choices.log_prob(outputs, drawn[rows]) - old_log_prob[rows]).exp()
                advantage = advantages[rows]
                clipped = ratio.clamp(1 - s.clip, 1 + s.clip)
                policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
                value_loss = (self.value(features)[:, 0] - returns[rows]).square().mean()
                entropy = choices.entropy(outputs)
                loss = policy_loss + s.value_weight * value_loss - s.entropy_weight * entropy
                self.optimiser.minimise(loss)
        metrics = {"actor_loss": policy_loss, "critic_loss": value_loss, "entropy": entropy}
        return Update({name: value.detach() for name, value in metrics.items()})

    @torch.no_grad()
    def _advantages_and_returns(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Values count in rewards a step, so that they are near 1 whatever gamma is."""
        seen = rollout.observation, rollout.next_observation
        values, next_values = (self.value(self.actor.encoder(each))[:, 0] for each in seen)
        rewards = max(1 - self.settings.gamma, 0.01) * rollout.reward
        advantages = (rewards + rollout.discount * next_values - values).tolist()
        carried = (self.settings.gae_lambda * rollout.discount * rollout.goes_on).tolist()
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += carried[step] * advantages[step + 1]
        return values.new_tensor(advantages), values.new_tensor(advantages) + values
