"""The replay memory: each frame once, in a ring; stacks and n-step returns made when sampled."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor

from runtime.api import AlgorithmSettings, Batch
from runtime.episode import Episode
from runtime.learning.priorities import FLOOR, Priorities
from runtime.tasks.codecs import ActionCodec
from runtime.tasks.formats import TaskFormat
from runtime.tasks.scaling import Scaling

MAX_FRAME_BYTES = 4_200_000_000
Indices = NDArray[np.int64]
Rewards = NDArray[np.float64]


class Replay:
    """Steps and frames are numbered from the start of the run; number % capacity is the slot.

    The arrays come from `np.zeros`, so the system gives them memory only as they fill.
    """

    def __init__(self, task: TaskFormat, settings: AlgorithmSettings, device: str = "cpu") -> None:
        self._settings, self._device = settings, device
        self.scaling = Scaling(task.observation)
        self._stack = task.observation.stack
        self._codec = ActionCodec(task.action)
        self.mirrors = settings.mirror and task.action.mirror is not None
        spaces, dtypes = task.spaces, task.observation.dtypes
        layout: dict[str, tuple[tuple[int, ...], np.dtype[Any]]] = {}
        if spaces.image:
            channels, height, width = spaces.image
            layout["image"] = (channels // self._stack, height, width), np.dtype(dtypes["image"])
        if spaces.vector:
            layout["vector"] = (spaces.vector,), np.dtype(dtypes["vector"])
        frame_bytes = sum(math.prod(shape) * dtype.itemsize for shape, dtype in layout.values())
        size = self._capacity = min(settings.replay_steps, MAX_FRAME_BYTES // frame_bytes)
        # Each episode has one frame more than it has steps.
        self._frame_capacity = min(size + size // 8, MAX_FRAME_BYTES // frame_bytes)
        self._frames = {
            key: np.zeros((self._frame_capacity, *shape), dtype)
            for key, (shape, dtype) in layout.items()
        }

        discrete = isinstance(spaces.action, Discrete)
        shape = (1 + self.mirrors, size) + (() if discrete else (spaces.action_size,))
        self._actions = np.zeros(shape, np.int64 if discrete else np.float32)
        self._rewards = np.zeros((len(self._actions), size), np.float32)
        self._continues = np.zeros(size, np.float32)
        self._demonstrated = np.zeros(size, np.float32)
        self._frame = np.zeros(size, np.int64)  # the frame at which the step began
        self._first_frame = np.zeros(size, np.int64)  # of its episode, and so that episode's id
        self._priorities = Priorities(size) if settings.priority_exponent else None
        self._top_priority = 1.0

        self._oldest = self._steps = self._episodes = self._frame_count = self._episode_frame = 0
        self._reward_squares = 0.0
        self._ahead = np.arange(settings.n_step)
        self._discounts = (settings.gamma ** np.arange(settings.n_step + 1)).astype(np.float32)

    def __len__(self) -> int:
        return self._steps - self._oldest

    def add(self, piece: Episode, rewards: Rewards, mirrored_rewards: Rewards | None) -> None:
        """Append an episode, or the next piece of the one that was begun last.

        Once a piece comes without the rewards of its mirror image, nothing is mirrored.
        """
        self.mirrors &= mirrored_rewards is not None
        views = np.array([rewards, mirrored_rewards] if self.mirrors else [rewards])
        count = len(piece)
        fresh = count + (piece.start == 0)  # a later piece's first frame is here already
        if piece.start == 0:
            self._episode_frame = self._frame_count
            self._episodes += 1
        self._frame_count += fresh
        frame_slots = np.arange(self._frame_count - fresh, self._frame_count) % self._frame_capacity
        for key, ring in self._frames.items():
            ring[frame_slots] = piece.frames[key][-fresh:]

        slots = np.arange(self._steps, self._steps + count) % self._capacity
        self._steps += count
        for mirrored, ring in enumerate(self._actions):
            ring[slots] = self._codec.encode(piece.actions, bool(mirrored))
        self._rewards[:, slots] = views
        self._continues[slots] = 1
        self._continues[slots[-1]] = not piece.failed
        self._demonstrated[slots] = piece.kind == "demo"
        self._frame[slots] = np.arange(-count, 0) + self._frame_count - 1
        self._first_frame[slots] = self._episode_frame
        # Summed one by one, so that the total does not depend on how episodes were cut up.
        squares = np.append(self._reward_squares, (views**2).mean(axis=0))
        self._reward_squares = float(squares.cumsum()[-1])
        if self._priorities:
            self._priorities.set(slots, self._top_priority)
        self._forget_overwritten()

    def sample(self, rng: np.random.Generator) -> tuple[Batch, Indices]:
        """A batch, and its slots for `reprioritise`."""
        size = self._settings.batch_size
        if self._priorities:
            slots = self._priorities.sample(size, rng)
            weights = self._priorities.values[slots] ** -self._settings.importance_exponent
            weights /= weights.mean()
            steps = self._oldest + (slots - self._oldest) % self._capacity
        else:
            steps = rng.integers(self._oldest, self._steps, size)
            slots, weights = steps % self._capacity, np.ones(size, np.float32)

        window = steps[:, None] + self._ahead
        window_slots = window % self._capacity
        first_frame = self._first_frame[slots]
        inside = (window < self._steps) & (self._first_frame[window_slots] == first_frame[:, None])
        taken = inside.sum(axis=1)
        mirrored = size // 2 if self.mirrors else 0
        rewards = self._rewards[0, window_slots]
        rewards[:mirrored] = self._rewards[-1, window_slots[:mirrored]]
        rewards = (rewards * inside) @ self._discounts[:-1]
        if self._settings.scale_rewards and self._reward_squares:
            rewards /= math.sqrt(self._reward_squares / self._steps)
        discounts = self._discounts[taken] * self._continues[(steps + taken - 1) % self._capacity]

        actions = self._actions[0, slots]
        actions[:mirrored] = self._actions[-1, slots[:mirrored]]
        frame = self._frame[slots]
        batch = Batch(
            observation=self._observations(frame, first_frame, mirrored),
            action=self._tensor(actions),
            reward=self._tensor(rewards),
            discount=self._tensor(discounts),
            next_observation=self._observations(frame + taken, first_frame, mirrored),
            weight=self._tensor(weights),
            demonstrated=self._tensor(self._demonstrated[slots]),
            episodes=self._episodes,
        )
        return batch, slots

    def reprioritise(self, slots: Indices, errors: Tensor | None) -> None:
        if self._priorities and errors is not None:
            values = (errors.detach().abs().cpu() + FLOOR) ** self._settings.priority_exponent
            self._priorities.set(slots, values.numpy())
            self._top_priority = max(self._top_priority, float(values.max()))

    def state_dict(self) -> dict[str, Any]:
        """What learning has changed here. The steps themselves come back from episode files."""
        if not self._priorities:
            return {}
        values = self._priorities.values[np.arange(self._oldest, self._steps) % self._capacity]
        return {"from": self._oldest, "top": self._top_priority, "values": torch.tensor(values)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Call it after adding the episodes. Steps that it does not know count as new."""
        if not self._priorities or not state:
            return
        self._top_priority = state["top"]
        self._priorities.set(np.arange(self._oldest, self._steps) % self._capacity, state["top"])
        steps = state["from"] + np.arange(len(state["values"]))
        held = (steps >= self._oldest) & (steps < self._steps)
        self._priorities.set(steps[held] % self._capacity, state["values"].numpy()[held])

    def _forget_overwritten(self) -> None:
        start = self._oldest = max(self._oldest, self._steps - self._capacity)
        oldest_frame = self._frame_count - self._frame_capacity
        while self._oldest < self._steps:
            slot = self._oldest % self._capacity
            if max(self._frame[slot] - self._stack + 1, self._first_frame[slot]) >= oldest_frame:
                break
            self._oldest += 1
        if self._priorities:
            self._priorities.set(np.arange(start, self._oldest) % self._capacity, 0.0)

    def _observations(self, frame: Indices, first: Indices, mirrored: int) -> dict[str, Tensor]:
        observations = {}
        if "vector" in self._frames:
            vectors = self._frames["vector"].take(frame, axis=0, mode="wrap")
            observations["vector"] = torch.from_numpy(vectors)
        if "image" in self._frames:
            stacked = np.maximum(frame[:, None] + np.arange(1 - self._stack, 1), first[:, None])
            images = torch.from_numpy(self._frames["image"].take(stacked, axis=0, mode="wrap"))
            images[:mirrored] = images[:mirrored].flip(-1)
            observations["image"] = images.flatten(1, 2)
        scaled = self.scaling.forward(observations)
        return (
            scaled if self._device == "cpu" else {k: v.to(self._device) for k, v in scaled.items()}
        )

    def _tensor(self, values: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(values)
        return tensor if self._device == "cpu" else tensor.to(self._device)
