"""Dreamer (Hafner et al., 2020): a policy that learns in the imagination of a world model."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from gymnasium.spaces import Box
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from plugins.common.heads import Mlp
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Follower, Optimiser
from plugins.dreamer.world import Dynamics, World, WorldSettings
from runtime.api import EpisodeContext, Observation, Policy, Sequences, Spaces, Update

STD_RANGE = 0.1, 1.0
TAU = 0.02
SEEN_STEPS = 4
"""Before it imagines the rest, in a report."""


class DreamerSettings(WorldSettings):
    sequence_steps: int = Field(default=12, ge=2, le=1000)
    """Length of the sequences that the world model learns from."""
    horizon: int = Field(default=12, ge=1, le=100)
    """Steps that it imagines."""
    dreams: int = Field(default=64, ge=1, le=4096)
    """How many futures it imagines in an update, each from a state in the batch."""
    return_lambda: float = Field(default=0.95, ge=0, le=1)
    """0 trusts the value after one imagined step, and 1 only that at the horizon."""
    actor_learning_rate: float = Field(default=5e-4, gt=0, le=1)
    """Also the value's."""
    saturation: float = Field(default=0.01, ge=0)
    """Weight of a loss on the actor's output before tanh, or it sticks at a limit."""
    noise: float = Field(default=0.3, ge=0)
    """Spread of the noise that is added to an action, to explore."""
    n_step: Literal[1] = 1
    decide_every: Literal[1] = 1
    priority_exponent: Literal[0] = 0
    importance_exponent: Literal[0] = 0

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        defaults = {**cls.encoder_for(spaces), "batch_size": 16, "max_gradient_norm": 100}
        if spaces.motors:
            gentle = {"warmup_within": ((0, 1), (-0.5, 0.5)), "emphasise": True, "shift": 2}
            return {**defaults, **gentle, "gamma": 0.95, "updates_per_step": 1, "commands": 3}
        return {**defaults, "gamma": 0.98, "updates_per_step": 0.5, "warmup_steps": 500}


class Actor(nn.Module):
    """Its memory is the world model's state, beside its last action."""

    def __init__(self, dynamics: Dynamics, actions: int, settings: DreamerSettings) -> None:
        super().__init__()
        self.dynamics, self.head = dynamics, Mlp(dynamics.size, 2 * actions, settings)
        self.memory_size = dynamics.size + actions

    def forward(self, seen: Observation, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        memory, size = seen["memory"], self.dynamics.size
        features = self.dynamics.encoder(seen)
        state, _ = self.dynamics.observe(memory[:, :size], memory[:, size:], features)
        action = self.gaussian(state)[0].tanh()
        action = action if noise is None else (action + noise).clamp(-1, 1)
        return action, torch.cat([state, action], dim=1)

    def gaussian(self, state: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw = self.head(state).chunk(2, dim=1)
        return mean, STD_RANGE[0] + (STD_RANGE[1] - STD_RANGE[0]) * raw.sigmoid()


class Dreamer(nn.Module):
    """Dreamer: learns a model of the world, and practises in that."""

    Settings = DreamerSettings
    action_space = Box

    def __init__(self, spaces: Spaces, settings: DreamerSettings, device: str) -> None:
        super().__init__()
        self.settings, self.actions = settings, spaces.action_size
        self.world = World(spaces, settings)
        self.actor = Actor(self.world.dynamics, self.actions, settings)
        self.value = Mlp(self.world.dynamics.size, 1, settings)
        self.target_value = copy.deepcopy(self.value)
        self.to(device)
        slower = settings.model_copy(update={"learning_rate": settings.actor_learning_rate})
        self.world_optimiser = Optimiser(self.world.parameters(), settings)
        self.actor_optimiser = Optimiser(self.actor.head.parameters(), slower)
        self.value_optimiser = Optimiser(self.value.parameters(), slower)
        self.target = Follower(self.target_value.parameters(), self.value_optimiser)

    def policy(self, context: EpisodeContext) -> Policy:
        if not context.explore:
            return Policy(self.actor)
        theta = 0.3
        sigma = self.settings.noise * math.sqrt(theta * (2 - theta))
        noise = ornstein_uhlenbeck(self.actions, theta, sigma, context.rng)
        return Policy(lambda observation: self.actor(observation, next(noise)))

    def update(self, batch: Sequences) -> Update:
        terms, states = self.world.loss(batch)
        self.world_optimiser.minimise(torch.stack(list(terms.values())).sum())

        dreamt, means = self._dream(self._starts(states.detach(), batch))
        returns, weights = self._returns(dreamt)
        actor_loss = -(weights * returns).mean()
        self.actor_optimiser.minimise(actor_loss + self.settings.saturation * means.square().mean())
        values = self.value(dreamt[:-1].detach().flatten(0, 1)).view_as(returns)
        value_loss = (weights * (values - returns.detach()).square()).mean()
        self.value_optimiser.minimise(value_loss)
        self.target.follow(TAU)

        terms |= {"actor_loss": actor_loss, "critic_loss": value_loss}
        return Update({name: term.detach() for name, term in terms.items()})

    def _starts(self, states: Tensor, batch: Sequences) -> Tensor:
        """Drawn from those before a real step. In mid-episode, the first knows too little."""
        eligible = torch.cat([batch.first[None], batch.valid[1:]]).flatten() + 1e-9
        races = torch.empty(self.settings.dreams, len(eligible), device=states.device)
        return states[:-1].flatten(0, 1)[(eligible / races.exponential_()).argmax(1)]

    def _dream(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """The states, (horizon + 1, N, size), and the actor's means. Gradients pass through."""
        states, means = [state], []
        for _ in range(self.settings.horizon):
            mean, std = self.actor.gaussian(states[-1].detach())
            action = torch.addcmul(mean, std, torch.randn_like(std)).tanh()
            states.append(self.world.dynamics.imagine(states[-1], action))
            means.append(mean)
        return torch.stack(states), torch.stack(means)

    def _returns(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The λ-return from each state but the last, and the discounted chance of being there."""
        s, later = self.settings, states[1:].flatten(0, 1)
        rewards, goes_on = (each.view(s.horizon, -1) for each in self.world.outcomes(later))
        discounts, values = s.gamma * goes_on.sigmoid(), self.target_value(later).view_as(rewards)
        returns = [values[-1]]
        for reward, discount, value in reversed(list(zip(rewards, discounts, values, strict=True))):
            returns.append(reward + discount * value.lerp(returns[-1], s.return_lambda))
        weights = F.pad(discounts[:-1].detach(), (0, 0, 1, 0), value=1).cumprod(0)
        return torch.stack(returns[:0:-1]), weights

    def illustrate(self, observations: Observation, actions: Tensor) -> dict[str, Tensor]:
        dynamics, actions = self.world.dynamics, actions[:, None]
        first = {key: each[: SEEN_STEPS + 1, None] for key, each in observations.items()}
        states = [dynamics.follow(first, actions[:SEEN_STEPS])[0][-1]]
        for action in actions[SEEN_STEPS:]:
            states.append(dynamics.imagine(states[-1], action))
        imagined, now = torch.cat(states), -len(states)
        if sketch := self.world.sketch:
            rows = sketch.model(observations["image"][now:])[:, -1], sketch(imagined)[:, -1]
        else:
            assert self.world.vector
            rows = observations["vector"][now:], self.world.vector(imagined)
        return {
            "what happened": rows[0],
            "what it imagined from the first step on, given the actions": rows[1],
        }
