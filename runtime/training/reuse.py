"""What a new run takes from older ones: weights (`--from`) and experience (`--replay-from`)."""

import os
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from runtime.api import Reward
from runtime.driving.demonstrations import demonstrations
from runtime.driving.task import as_robot, fit_to
from runtime.errors import UserError
from runtime.settings import given
from runtime.settings.run import RunSettings
from runtime.storage.files import MANIFEST, holds_run, pack_episode, read_episode
from runtime.storage.lines import Line
from runtime.storage.reader import Run
from runtime.task import Task


@dataclass(frozen=True)
class Reuse:
    state: bytes | None = None
    episodes: tuple[Path | bytes, ...] = ()
    """Files, or what one would hold."""
    steps: int = 0

    @classmethod
    def of(cls, settings: RunSettings, task: Task, reward: Reward) -> Self:
        """Makes the task convert as those runs did. Raises UserError for one that does not fit."""
        weights = [Run(settings.start_from)] if settings.start_from else []
        robot, sources = as_robot(task), settings.replay_from
        others = [each for each in sources if not holds_run(Path(each))]
        recorded = others if robot and robot.body.recordings else []
        if robot and not recorded and (folder := next(filter(os.path.isdir, others), None)):
            raise UserError(
                f"{folder} is not a run directory: it has no {MANIFEST}. If it holds a robot's"
                " own recordings, such as a tub, name that robot with --body or --robot"
            )
        experience = [Run(each) for each in sources if each not in recorded]
        paths = [path for run in experience for path in _episodes(run, settings, reward.signals)]
        for run in sorted(weights + experience, key=lambda run: run.task.observation.vector):
            fit_to(task, run.task, run.path)
        unlike = [run for run in experience if not run.task.stores_like(task.format)]
        if leading := weights + unlike:
            task.format = task.format.converting_like(leading[0].task)
        for run in experience:
            if not run.task.stores_like(task.format):
                raise UserError(f"{run.path} stores its episodes unlike {leading[0].path}")
        steps, packed = sum(len(read_episode(path)) for path in paths), []
        for folder in recorded:
            assert robot
            for episode in demonstrations(Path(folder), robot, reward.signals):
                line = Line.of(episode, reward, task.goal, episode=1, total_steps=0, updates=0)
                packed.append(pack_episode(episode, line))
                steps += len(episode)
        return cls(weights[0].state() if weights else None, (*paths, *packed), steps)


def _episodes(run: Run, settings: RunSettings, signals: frozenset[str]) -> list[Path]:
    theirs, ours = (
        PureWindowsPath(env or "a robot").name for env in (run.settings["env"], settings.env)
    )
    # Two pickles of one function may differ. Their spaces are checked in any case.
    if theirs != ours and not (theirs.endswith(given.SUFFIX) and ours.endswith(given.SUFFIX)):
        raise UserError(f"{run.path} holds experience of {theirs}, not of {ours}")
    if (repeat := run.settings["action_repeat"]) != settings.action_repeat:
        raise UserError(f"{run.path} has action_repeat {repeat}, not {settings.action_repeat}")
    if (options := run.settings["env_options"]) != settings.env_options:
        raise UserError(f"{run.path} has env_options {options}, not {settings.env_options}")
    if lacking := signals - set(run.task.signals):
        raise UserError(f"{run.path} did not record {min(lacking)}, which the reward needs")
    if not (episodes := run.experience(run.lines())):
        raise UserError(f"{run.path} has no episodes to learn from")
    return episodes
