"""An episode: the facts of what happened. Frame stacks and rewards are derived from it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from runtime.api import Reward, Step
from runtime.errors import UserError

Kind = Literal["warmup", "train", "test", "demo"]
Frame = dict[str, NDArray[Any]]
"""One moment's share of an observation: "image" (C, H, W), or "vector" (D,), or both."""
INFO = "info."
"""Begins the name of a signal from an env's `info`. It is NaN at moments that did not give it."""
CHOSEN_AFTER = "runtime/updates"
"""An extra, for rollouts: how many updates the weights that chose the step had had."""


class Ending(StrEnum):
    # The policy's failures.
    LEFT_LANE, TURNED_BACK, FAILED = "left_lane", "turned_back", "failed"
    COLLIDED = "collided"
    STOP, TAKEOVER, TERMINATED = "stop", "takeover", "terminated"
    # The schedule's.
    TIME_LIMIT, CUT = "time_limit", "cut"
    # The operator's.
    DEMO_DONE, PAUSE, ESTOP, UNDO, QUIT = "demo_done", "pause", "estop", "undo", "quit"
    HANDED_OVER = "handed_over"
    # Faults.
    LINK_LOST, STALE_CAMERA, PICKED_UP, CLIFF = "link_lost", "stale_camera", "picked_up", "cliff"
    ON_CHARGER, LOW_BATTERY, OPERATOR_LOST = "on_charger", "low_battery", "operator_lost"
    NEEDS_HELP, LATE_POLICY, LATE_START = "needs_help", "late_policy", "late_start"
    ERROR = "error"

    @property
    def failed(self) -> bool:
        """It terminates. After any other ending the policy is not to blame, and value goes on."""
        return self in _FAILURES

    @property
    def complete(self) -> bool:
        """The episode ran its course, and so can be scored."""
        return self.failed or self is Ending.TIME_LIMIT


_FAILURES = frozenset(
    {Ending.LEFT_LANE, Ending.TURNED_BACK, Ending.COLLIDED, Ending.FAILED}
    | {Ending.STOP, Ending.TAKEOVER, Ending.TERMINATED}
)


@dataclass(frozen=True)
class Episode:
    """n steps between n + 1 moments: a whole episode, or a piece of a running one."""

    kind: Kind
    """Also says who chose the actions: chance, the exploring or greedy policy, or a person."""
    frames: dict[str, NDArray[Any]]
    """Each (n + 1, ...)."""
    signals: dict[str, NDArray[np.float64]]
    """Each (n + 1,)."""
    actions: NDArray[Any]
    """(n, ...), as executed, in the task's own units."""
    durations_s: NDArray[np.float64]
    ended_by: Ending | None
    """None while it runs."""
    start: int = 0
    """How many steps came before this piece."""
    action_before: NDArray[Any] | None = None
    """The last of those steps' actions."""
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Each (n, ...): what the policy attached to its steps."""

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def failed(self) -> bool:
        return self.ended_by in _FAILURES

    def rewards(
        self, reward: Reward, read: dict[str, list[float]] | None = None
    ) -> NDArray[np.float64]:
        """`read` is filled with the signals that the reward looked at."""
        read = {} if read is None else read
        failing, name = len(self) if self.failed else None, type(reward).__name__
        steps = enumerate(zip(self.actions, self.durations_s.tolist(), strict=True), 1)
        previous, before = self.action_before, _SignalsAt(self.signals, read, 0)
        if previous is None:
            previous = np.zeros(self.actions.shape[1:], self.actions.dtype)
        rewards = np.empty(len(self))
        for end, (action, duration_s) in steps:
            signals, frame = _SignalsAt(self.signals, read, end), _FrameAt(self.frames, end)
            history = self.start + end, previous, before
            step = Step(action, signals, duration_s, end == failing, *history, frame)
            try:
                rewards[end - 1] = reward(step)
            except _AbsentError as absent:
                raise UserError(
                    f"the reward {name} read {absent.args[0]}, which was not given at step"
                    f" {self.start + absent.args[1]:,}. Where that is in order, use .get(name, 0)"
                ) from None
            previous, before = action, signals
        if not np.isfinite(rewards).all():
            raise UserError(f"the reward {name} gave a value that is not finite")
        return rewards

    def observation(self, moment: int, stack: int) -> Frame:
        recent = range(max(0, moment + 1 - stack), moment + 1)
        return stack_frames([{k: v[i] for k, v in self.frames.items()} for i in recent], stack)

    def failing_at(self, steps: int) -> Self:
        """As if the operator had stopped it after this many steps."""
        return replace(
            self,
            frames={key: frames[: steps + 1] for key, frames in self.frames.items()},
            signals={name: values[: steps + 1] for name, values in self.signals.items()},
            actions=self.actions[:steps],
            durations_s=self.durations_s[:steps],
            ended_by=Ending.STOP,
            extras={name: values[:steps] for name, values in self.extras.items()},
        )


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class _AbsentError(KeyError):
    """Of a signal's name and a moment."""


@dataclass(slots=True, eq=False)
class _SignalsAt(Mapping[str, float]):
    """One moment's signals. Only those that are asked for are turned into Python's floats."""

    signals: dict[str, NDArray[np.float64]]
    read: dict[str, list[float]]
    moment: int

    def __getitem__(self, name: str) -> float:
        if name not in self.read:
            self.read[name] = self.signals[name].tolist()
        if math.isnan(value := self.read[name][self.moment]) and name.startswith(INFO):
            raise _AbsentError(name, self.moment)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.signals if not name.startswith(INFO) or name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(slots=True, eq=False)
class _FrameAt(Mapping[str, NDArray[Any]]):
    """One moment's frame. Few rewards look at it, and the rest should not pay for it."""

    frames: dict[str, NDArray[Any]]
    moment: int

    def __getitem__(self, key: str) -> NDArray[Any]:
        return read_only(self.frames[key][self.moment])

    def __iter__(self) -> Iterator[str]:
        return iter(self.frames)

    def __len__(self) -> int:
        return len(self.frames)


def stack_frames(frames: list[Frame], stack: int) -> Frame:
    """The observation after these frames: older image first, and the first one repeated."""
    observation = dict(frames[-1])
    if stack > 1:
        recent = frames[-stack:]
        images = [frame["image"] for frame in recent[:1] * (stack - len(recent)) + recent]
        observation["image"] = np.concatenate(images)
    return observation
