"""An episode: the facts of what happened. Frame stacks and rewards are derived from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from runtime.api import Reward, Step
from runtime.errors import UserError

Kind = Literal["warmup", "train", "test", "demo"]
Frame = dict[str, NDArray[Any]]
"""One moment's share of an observation: "image" (C, H, W), or "vector" (D,), or both."""

FAILURES = frozenset({"left_lane", "turned_back", "failed", "stop", "takeover", "terminated"})
"""The endings that terminate. After any other the policy is not to blame, and value goes on."""
COMPLETE = FAILURES | {"time_limit"}
"""The endings of an episode that ran its course, and so can be scored."""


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
    ended_by: str | None
    """None while it runs."""
    start: int = 0
    """How many steps came before this piece."""

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def failed(self) -> bool:
        return self.ended_by in FAILURES

    def rewards(
        self, reward: Reward, read: dict[str, list[float]] | None = None
    ) -> NDArray[np.float64]:
        """`read` is filled with the signals that the reward looked at."""
        read = {} if read is None else read
        failing = len(self) if self.failed else None
        steps = enumerate(zip(self.actions, self.durations_s.tolist(), strict=True), start=1)
        rewards = np.array(
            [
                reward(
                    Step(action, _SignalsAt(self.signals, read, end), duration_s, end == failing)
                )
                for end, (action, duration_s) in steps
            ],
            dtype=np.float64,
        )
        if not np.isfinite(rewards).all():
            raise UserError(f"the reward {type(reward).__name__} gave a value that is not finite")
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
            ended_by="stop",
        )


@dataclass(slots=True, eq=False)
class _SignalsAt(Mapping[str, float]):
    """One moment's signals. Only those that are asked for are turned into Python's floats."""

    signals: dict[str, NDArray[np.float64]]
    read: dict[str, list[float]]
    moment: int

    def __getitem__(self, name: str) -> float:
        if name not in self.read:
            self.read[name] = self.signals[name].tolist()
        return self.read[name][self.moment]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signals)

    def __len__(self) -> int:
        return len(self.signals)


def stack_frames(frames: list[Frame], stack: int) -> Frame:
    """The observation after these frames: older image first, and the first one repeated."""
    observation = dict(frames[-1])
    if stack > 1:
        recent = frames[-stack:]
        images = [frame["image"] for frame in recent[:1] * (stack - len(recent)) + recent]
        observation["image"] = np.concatenate(images)
    return observation
