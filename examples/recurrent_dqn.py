"""A policy that remembers: python -m runtime --plugin examples/recurrent_dqn.py --env CartPole-v1

Q-learning with a GRU (Hausknecht and Stone, 2015), for envs that do not show all that matters.
"""

import copy

import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from runtime.api import (
    AlgorithmSettings,
    EpisodeContext,
    Observation,
    Policy,
    Sequences,
    Spaces,
    Update,
    UserError,
    hookimpl,
)


class RecurrentSettings(AlgorithmSettings):
    sequence_steps: int = Field(default=12, ge=1, le=1000)
    """It learns to remember this far back at most."""
    batch_size: int = Field(default=32, ge=2, le=4096)
    updates_per_step: float = Field(default=0.5, ge=0, le=1000)
    warmup_hold: int = Field(default=1, ge=1, le=100)
    memory: int = Field(default=64, ge=1, le=1024)
    """How many numbers it remembers."""
    epsilon: float = Field(default=0.1, ge=0, le=1)
    """The share of random actions in training."""


class RecurrentQ(nn.Module):
    def __init__(self, spaces: Spaces, memory_size: int) -> None:
        super().__init__()
        self.memory_size = memory_size  # this asks the runtime to carry a memory
        self.cell = nn.GRUCell(spaces.vector, memory_size)
        self.head = nn.Linear(memory_size, spaces.action_size)

    def forward(self, observation: Observation) -> tuple[Tensor, Tensor]:
        memory = self.cell(observation["vector"], observation["memory"])
        return self.head(memory).argmax(1), memory

    def values(self, vectors: Tensor) -> Tensor:
        """From (T, B, D) to (T, B, actions), beginning with an empty memory."""
        memories = [vectors.new_zeros(vectors.shape[1], self.memory_size)]
        for vector in vectors:
            memories.append(self.cell(vector, memories[-1]))
        return self.head(torch.stack(memories[1:]))


class RecurrentDqn:
    """Deep recurrent Q-learning, on vectors."""

    Settings = RecurrentSettings
    action_space = Discrete

    def __init__(self, spaces: Spaces, settings: RecurrentSettings, device: str) -> None:
        if spaces.image:
            raise UserError("recurrent-dqn learns from vectors, and this task has an image")
        self.settings, self.actions = settings, spaces.action_size
        self.actor = RecurrentQ(spaces, settings.memory).to(device)
        self.target = copy.deepcopy(self.actor).requires_grad_(False)
        self.optimiser = torch.optim.Adam(self.actor.parameters(), 3e-3)
        self.parts = {"actor": self.actor, "target": self.target, "optimiser": self.optimiser}

    def policy(self, context: EpisodeContext) -> Policy:
        def explore(observation: Observation) -> tuple[Tensor, Tensor]:
            action, memory = self.actor(observation)
            at_random = context.rng.random() < self.settings.epsilon
            return torch.randint(self.actions, (1,)) if at_random else action, memory

        return Policy(explore if context.explore else self.actor)

    def update(self, batch: Sequences) -> Update:
        values = self.actor.values(batch.observation["vector"])
        best = values[1:].argmax(2, keepdim=True)
        next_q = self.target.values(batch.observation["vector"])[1:].gather(2, best)[..., 0]
        q = values[:-1].gather(2, batch.action[..., None])[..., 0]
        losses = F.huber_loss(q, batch.reward + batch.discount * next_q, reduction="none")
        loss = (batch.weight * batch.valid * losses).sum() / batch.valid.sum()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        for target, learned in zip(self.target.parameters(), self.actor.parameters(), strict=True):
            target.lerp_(learned.detach(), 0.05)
        return Update({"loss": loss.detach()}, (batch.valid * losses).detach().amax(0))

    def state_dict(self) -> dict:
        return {name: part.state_dict() for name, part in self.parts.items()}

    def load_state_dict(self, state: dict) -> None:
        for name, part in self.parts.items():
            part.load_state_dict(state[name])


@hookimpl
def cozmo_rl_algorithms() -> dict[str, type]:
    return {"recurrent-dqn": RecurrentDqn}
