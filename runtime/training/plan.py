"""Turns settings into a run's parts, and checks that they fit before anything moves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import Box, Discrete

from runtime.api import Algorithm, AlgorithmSettings, Reward, RolloutSettings
from runtime.driving import terms
from runtime.driving.task import fit_to
from runtime.errors import UserError
from runtime.learning.replay.ring import capacity_of
from runtime.settings import registry, resolve
from runtime.settings.config import Assignment
from runtime.settings.run import RunSettings
from runtime.spaces.formats import TaskFormat
from runtime.storage import trust
from runtime.storage.carry import carried_over
from runtime.storage.reader import Run
from runtime.task import Task
from runtime.training.reuse import Reuse
from runtime.training.tasks import set_up

MAX_CHOICES = 4096


@dataclass(frozen=True)
class Plan:
    settings: RunSettings
    task: Task
    algorithm: type[Algorithm]
    algorithm_settings: AlgorithmSettings
    reward: Reward
    table: dict[str, Any]
    """Every resolved setting, shaped like a config file."""
    reuse: Reuse


def make_plan(assignments: Sequence[Assignment], resumed: Run | None = None) -> Plan:
    algorithm = registry.algorithm(resolve.run_settings(assignments).plugin)
    run, task, reward, sections = set_up(assignments, learns=True)
    run = _with_task_defaults(run, task)
    if resumed:
        fit_to(task, resumed.task, resumed.path)
        task.format = task.format.converting_like(resumed.task)
    reuse = Reuse() if resumed else Reuse.of(run, task, reward)
    task.format = _fit(task, algorithm, run)
    settings = resolve.algorithm_settings(algorithm, task.format.spaces, assignments)
    _check_learning(algorithm.name, settings, run, task)
    unmirrored = ", ".join(sorted(reward.signals - task.format.signal_mirror.keys()))
    if unmirrored and settings.mirror and task.format.action.mirror:
        task.notices.append(f"Nothing is mirrored, as {unmirrored} has no known mirror image.")
    sections |= {algorithm.name: settings, registry.reward(run.reward or "").name: reward}
    table = run.model_dump(mode="json")
    table |= {name: dump for name, s in sections.items() if (dump := s.model_dump(mode="json"))}
    return Plan(run, task, algorithm.cls, settings, reward, table, reuse)


def new_plan(typed: Sequence[Assignment]) -> Plan:
    """From what a user gave. A run `--from` another takes its algorithm's settings too."""
    run = resolve.run_settings(typed)
    trust.remember_own(run.model_dump())
    if not run.start_from:
        return make_plan(typed)
    inherited = ["plugin", *(key for key in ("frames", "frame_size") if getattr(run, key))]
    inherited += ["action_repeat"] if run.env else []
    return make_plan(carried_over(Run(run.start_from), inherited, typed))


def _with_task_defaults(run: RunSettings, task: Task) -> RunSettings:
    defaults: dict[str, Any] = {"episode_steps": task.goal.time_limit_steps, "test_episodes": 10}
    if task.mode.attended:
        defaults.update(test_episodes=3, test_every_episodes=None if run.test_every_steps else 50)
    elif run.env:
        defaults.update(budget_steps=100_000)
    else:
        defaults.update(episode_steps=100, budget_steps=20_000)
        if task.format.obstacles and not run.test_every_episodes:  # it meets one in 100 steps
            defaults.update(test_every_steps=1000)
    resolved = {key: value for key, value in defaults.items() if getattr(run, key) is None}
    resolved["operator"] = "manual" if task.mode.attended else "auto"
    return run.model_copy(update=resolved | {"realtime": task.mode.real_time})


def _check_learning(name: str, settings: AlgorithmSettings, run: RunSettings, task: Task) -> None:
    spaces, within = task.format.spaces, settings.warmup_within
    fits = len(within) == spaces.action_size and not isinstance(spaces.action, Discrete)
    if within and not (fits and all(least <= most for least, most in within)):
        raise UserError("warmup_within needs a [least, most] for each value of a continuous action")
    if settings.sequence_steps and settings.decide_every > 1:
        raise UserError(f"{name} learns from sequences of single steps, so decide_every must be 1")
    setting, length = "sequence_steps", settings.sequence_steps
    if isinstance(settings, RolloutSettings):
        setting, length = "rollout_steps", settings.rollout_steps
        if run.replay_from:
            raise UserError(
                f"{name} learns only from its own fresh steps, so not from --replay-from"
            )
    if length > (held := capacity_of(task.format, settings.replay_steps)):
        raise UserError(f"{setting} is {length:,}, and replay holds only {held:,} steps")


def _takes(algorithm: registry.Plugin[Algorithm], discrete: bool) -> bool:
    return issubclass(Discrete if discrete else Box, algorithm.cls.action_space)


def _fit(task: Task, algorithm: registry.Plugin[Algorithm], run: RunSettings) -> TaskFormat:
    """The task's format, with actions of the kind that the algorithm takes."""
    action, discrete = task.format.action, not _takes(algorithm, discrete=False)
    if action.discrete and _takes(algorithm, discrete=True):
        discrete |= len(action.low) == 1 or math.prod(action.choices) <= MAX_CHOICES
    if discrete and run.robot:
        action = action.model_copy(update={"grid": terms.ACTION_GRID})
    elif action.discrete and not discrete and len(action.low) > 1:
        action = action.model_copy(update={"discrete": False})
        task.notices.append(f"{algorithm.name}'s actions are continuous, so they are rounded.")
    elif discrete and action.discrete and len(action.low) > 1:
        if (count := math.prod(action.choices)) > MAX_CHOICES:
            raise UserError(
                f"{run.env}'s actions have {count:,} combinations, and {algorithm.name} can choose"
                f" among {MAX_CHOICES:,}. An algorithm with continuous actions rounds each instead"
            )
    elif discrete != action.discrete:
        needs, has = ("discrete", "continuous") if discrete else ("continuous", "discrete")
        others = registry.installed("algorithm").plugins.values()
        fitting = [each.name for each in others if _takes(each, action.discrete)]
        hint = f" Try --plugin {' or '.join(fitting)}." if fitting else ""
        raise UserError(f"{algorithm.name} needs {needs} actions, and {run.env}'s are {has}.{hint}")
    return task.format.model_copy(update={"action": action})
