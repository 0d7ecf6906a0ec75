"""The steps that are learned from, with each frame once. Samplers make batches of them."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor

from runtime.episode import CHOSEN_AFTER, Episode
from runtime.spaces.codecs import ActionCodec
from runtime.spaces.formats import TaskFormat

MAX_FRAME_BYTES = 4_200_000_000
NOBODY = -1
"""No weights chose that step."""
Indices = NDArray[np.int64]


def capacity_of(task: TaskFormat, most: int) -> int:
    """That many frames, unless they would take too much memory."""
    dtypes, shapes = task.observation.dtypes, _frame_shapes(task)
    frame_bytes = sum(math.prod(s) * np.dtype(dtypes[k]).itemsize for k, s in shapes.items())
    return min(most, MAX_FRAME_BYTES // frame_bytes)


def _frame_shapes(task: TaskFormat) -> dict[str, tuple[int, ...]]:
    spaces = task.spaces
    shapes: dict[str, tuple[int, ...]] = {"vector": (spaces.vector,)} if spaces.vector else {}
    if spaces.image:
        shapes["image"] = spaces.image[0] // task.observation.stack, *spaces.image[1:]
    return shapes


class Ring:
    """Steps and frames are numbered from the start of the run; number % capacity is the slot.

    Actions and rewards have a row for each view of a step: as it was, and in a mirror if
    `mirrored`. The arrays come from `np.zeros`, so they take memory only as they fill.
    """

    def __init__(
        self, task: TaskFormat, most_steps: int, mirrored: bool, commands: int = 0
    ) -> None:
        self._stack, self._codec = task.observation.stack, ActionCodec(task.action)
        spaces, dtypes, shapes = task.spaces, task.observation.dtypes, _frame_shapes(task)
        size = self.capacity = capacity_of(task, most_steps)
        # Each episode has one frame more than it has steps.
        frames = self._frame_capacity = capacity_of(task, size + size // 8)
        self._frames = {key: np.zeros((frames, *s), dtypes[key]) for key, s in shapes.items()}

        self.views, discrete = 1 + mirrored, isinstance(spaces.action, Discrete)
        self._back = np.arange(-commands, 0)
        # The oldest step's commands are actions from before it.
        shape = (self.views, size + commands) + (() if discrete else (spaces.action_size,))
        self._actions = np.zeros(shape, np.int64 if discrete else np.float32)
        self.rewards = np.zeros((self.views, size), np.float32)
        self.continues = np.zeros(size, np.float32)
        self.demonstrated = np.zeros(size, np.float32)
        self.extras: dict[str, NDArray[Any]] = {}
        self.frame = np.zeros(size, np.int64)  # the frame at which the step began
        self.first_frame = np.zeros(size, np.int64)  # of its episode, and so that episode's id
        self.oldest = self.steps = self.episodes = self._frame_count = self._episode_frame = 0

    def __len__(self) -> int:
        return self.steps - self.oldest

    @property
    def has_images(self) -> bool:
        return "image" in self._frames

    def slots(self, start: int, stop: int) -> Indices:
        return np.arange(start, stop) % self.capacity

    def add(self, piece: Episode, rewards: NDArray[np.float64]) -> None:
        """Append an episode, or the next piece of the one that was begun last.

        `rewards` has a row for each view. Once it lacks the mirrored one, that view is given up.
        """
        count, self.views = len(piece), min(self.views, len(rewards))
        fresh = count + (piece.start == 0)  # a later piece's first frame is here already
        if piece.start == 0:
            self._episode_frame = self._frame_count
            self.episodes += 1
        self._frame_count += fresh
        frame_slots = np.arange(self._frame_count - fresh, self._frame_count) % self._frame_capacity
        for key, ring in self._frames.items():
            ring[frame_slots] = piece.frames[key][-fresh:]

        slots = self.slots(self.steps, self.steps + count)
        action_slots = np.arange(self.steps, self.steps + count) % self._actions.shape[1]
        self.steps += count
        for view in range(self.views):
            self._actions[view, action_slots] = self._codec.encode(piece.actions, bool(view))
            self.rewards[view, slots] = rewards[view]
        self.continues[slots] = 1
        self.continues[slots[-1]] = not piece.failed
        self.demonstrated[slots] = piece.kind == "demo"
        self.frame[slots] = np.arange(-count, 0) + self._frame_count - 1
        self.first_frame[slots] = self._episode_frame
        self._add_extras(piece.extras, slots)
        self._forget_overwritten()

    def actions(self, view: Indices, steps: Indices) -> NDArray[Any]:
        return np.asarray(self._actions[view, steps % self._actions.shape[1]])

    def commands(self, view: Indices, steps: Indices, first_step: Indices) -> Tensor:
        """The actions before these steps, back to their episode's first at most."""
        earlier = steps[..., None] + self._back
        commands = self._codec.as_command(torch.from_numpy(self.actions(view[:, None], earlier)))
        return commands * torch.from_numpy(earlier >= first_step[:, None])[..., None]

    def first_step(self, steps: Indices) -> Indices:
        """Of the episode of each. It may have left the ring."""
        slots = steps % self.capacity
        return np.asarray(steps - (self.frame[slots] - self.first_frame[slots]))

    def observations(self, frame: Indices, first_frame: Indices) -> dict[str, NDArray[Any]]:
        """At these frames, with each image stacked back to its episode's first at most."""
        seen = {}
        if (vectors := self._frames.get("vector")) is not None:
            seen["vector"] = vectors.take(frame, axis=0, mode="wrap")
        if (images := self._frames.get("image")) is not None:
            stacked = frame[..., None] + np.arange(1 - self._stack, 1)
            taken = images.take(np.maximum(stacked, first_frame[:, None]), axis=0, mode="wrap")
            seen["image"] = taken.reshape(*frame.shape, -1, *images.shape[2:])
        return seen

    def _add_extras(self, extras: dict[str, NDArray[Any]], slots: Indices) -> None:
        for name in extras.keys() - self.extras.keys():
            shape = self.capacity, *extras[name].shape[1:]
            self.extras[name] = np.zeros(shape, extras[name].dtype)
            if name == CHOSEN_AFTER:
                self.extras[name][: self.steps] = NOBODY
        for name, ring in self.extras.items():
            ring[slots] = extras.get(name, NOBODY if name == CHOSEN_AFTER else 0)

    def _forget_overwritten(self) -> None:
        self.oldest = max(self.oldest, self.steps - self.capacity)
        oldest_frame = self._frame_count - self._frame_capacity
        while self.oldest < self.steps:
            slot = self.oldest % self.capacity
            if max(self.frame[slot] - self._stack + 1, self.first_frame[slot]) >= oldest_frame:
                break
            self.oldest += 1
