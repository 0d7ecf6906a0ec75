"""The one episode loop. Warm-up, training, tests and people differ only in who chooses."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.episode import Ending, Episode, Frame, Kind, stack_frames
from runtime.task import Moment, Start, Task


class Recorder:
    """Holds whole steps only, so the loop can be cancelled at any await."""

    def __init__(self, kind: Kind, stack: int) -> None:
        self.kind, self._stack = kind, stack
        self.moments: list[Moment] = []
        self.actions: list[NDArray[Any]] = []
        self.extras: list[Frame] = []
        self.ended_by: Ending | None = None

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def recent_frames(self) -> list[Frame]:
        return [moment.frame for moment in self.moments[-self._stack :]]

    @property
    def observation(self) -> Frame:
        return stack_frames(self.recent_frames, self._stack)

    def episode(self, start: int = 0, stop: int | None = None) -> Episode:
        """The steps from `start`. With `stop`, a piece that the episode goes on after."""
        moments = self.moments[start : None if stop is None else stop + 1]
        first, extras = moments[0], self.extras[start:stop]
        moments[-1].complete()
        return Episode(
            self.kind,
            frames={key: np.array([m.frame[key] for m in moments]) for key in first.frame},
            signals={k: np.array([m.signals[k] for m in moments], float) for k in first.signals},
            actions=np.array(self.actions[start:stop]),
            durations_s=np.array([moment.duration_s for moment in moments[1:]], float),
            ended_by=self.ended_by if stop is None else None,
            start=start,
            action_before=self.actions[start - 1] if start else None,
            extras={k: np.array([x[k] for x in extras]) for k in (extras[0] if extras else ())},
        )


@dataclass(frozen=True)
class Script:
    """How one episode is to go."""

    choose: Callable[[Frame], Awaitable[NDArray[Any]]]
    start: Start
    seed: int
    limit_steps: int | None = None
    """Default: the task's own time limit."""
    limit_ending: Ending = Ending.TIME_LIMIT
    late_s: float = 0.25
    """In real time, how long the motors may run on while `choose` thinks."""
    after_step: Callable[[], Awaitable[None]] | None = None
    extras: Callable[[], Frame] = dict
    """Of the action that was chosen last."""


def seeds_of(run_seed: int, episode: int) -> tuple[int, int]:
    """For the world and for the policy. They need no saved state, so resuming cannot shift them."""
    world, policy = np.random.SeedSequence([run_seed, episode]).generate_state(2).tolist()
    return world, policy


async def run_episode(task: Task, script: Script, recorder: Recorder) -> Ending:
    """Returns how the episode ended. The caller stops the motors."""
    recorder.moments.append(await task.reset(script.start, script.seed))
    if ended_by := recorder.moments[0].ended_by:
        return ended_by
    limit_steps = script.limit_steps or task.goal.time_limit_steps
    while True:
        moving = task.mode.real_time and len(recorder) > 0
        try:
            async with asyncio.timeout(script.late_s if moving else None) as deadline:
                action = await script.choose(recorder.observation)
        except TimeoutError:
            if deadline.expired():
                return Ending.LATE_POLICY
            raise
        moment = await task.step(action)
        recorder.actions.append(action)
        recorder.extras.append(script.extras())
        recorder.moments.append(moment)
        if moment.ended_by:
            return moment.ended_by
        if len(recorder) >= limit_steps:
            return script.limit_ending
        if script.after_step:
            await script.after_step()
