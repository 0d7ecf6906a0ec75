"""Turns settings into a run's parts, and checks that they fit before anything moves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gymnasium.spaces import Discrete
from pydantic import BaseModel

from hardware.robot import ODOMETRY
from runtime import config, registry, trust
from runtime.api import Algorithm, AlgorithmSettings, Reward, Simulated
from runtime.carry import carried_over
from runtime.config import Assignment
from runtime.errors import UserError
from runtime.learning.reuse import Reuse
from runtime.settings import RunSettings
from runtime.storage.reader import Run
from runtime.tasks import driving
from runtime.tasks.env_task import EnvTask
from runtime.tasks.formats import TaskFormat
from runtime.tasks.robot_task import RobotTask
from runtime.tasks.task import Task

FRAME_SIZE = 64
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
    run = run_settings(assignments)
    assert run.reward
    reward, algorithm = registry.reward(run.reward), registry.algorithm(run.plugin)
    check_keys(run, assignments, [algorithm, reward])
    task, sections = make_task(run, assignments)
    run = with_task_defaults(run, task)
    check_signals(reward, task.format, run)
    if resumed:
        resumed.task.check_fits(task.format, str(resumed.path))
        task.format = task.format.converting_like(resumed.task)
    reuse = Reuse() if resumed else Reuse.of(run, task, reward.cls.signals)
    task.format = _fit(task, algorithm, run)
    settings = algorithm_settings(algorithm, task.format, assignments)
    scorer = reward_settings(reward, assignments)
    unmirrored = ", ".join(sorted(scorer.signals - driving.SIGNAL_MIRROR.keys()))
    if unmirrored and settings.mirror and task.format.action.mirror:
        task.notices.append(f"Nothing is mirrored, as {unmirrored} has no known mirror image.")
    sections |= {algorithm.name: settings, reward.name: scorer}
    table = run.model_dump(mode="json")
    table |= {name: dump for name, s in sections.items() if (dump := s.model_dump(mode="json"))}
    return Plan(run, task, algorithm.cls, settings, scorer, table, reuse)


def new_plan(typed: Sequence[Assignment]) -> Plan:
    """From what a user gave. A run `--from` another takes its algorithm's settings too."""
    run = run_settings(typed)
    trust.remember_own(run.model_dump())
    if not run.start_from:
        return make_plan(typed)
    inherited = ["plugin", *(key for key in ("frames", "frame_size") if getattr(run, key))]
    return make_plan(carried_over(Run(run.start_from), inherited, typed))


def task_and_reward(assignments: Sequence[Assignment]) -> tuple[RunSettings, Task, Reward]:
    """A plan without a learner, for those who bring a policy of their own."""
    run = run_settings(assignments)
    assert run.reward
    reward = registry.reward(run.reward)
    check_keys(run, assignments, [reward])
    task, _ = make_task(run, assignments)
    check_signals(reward, task.format, run)
    return run, task, reward_settings(reward, assignments)


def run_settings(assignments: Sequence[Assignment]) -> RunSettings:
    run = config.validate(RunSettings, None, config.values_for(RunSettings, None, assignments))
    if run.env and run.robot:
        raise UserError("give --env or --robot, not both")
    if run.pixels and not run.env:
        raise UserError("--pixels is for an --env; a robot always gives pixels")
    if run.updates and not run.replay_from:
        raise UserError("--updates needs experience to learn from: give --replay-from RUN")
    if run.frames and run.env and not run.pixels:
        raise UserError("frames is for a robot or --pixels; an env's own observation is as it is")
    if run.frame_size and not run.pixels:
        raise UserError("frame_size is for an --env with --pixels")
    resolved: dict[str, Any] = {
        "plugin": run.plugin,
        "reward": run.reward or ("env" if run.env else driving.DEFAULT_REWARD),
        "robot": None if run.env else run.robot or "sim",
    }
    for key, reference in resolved.items():  # so that resume finds them from anywhere
        if reference and registry.is_file(reference):
            resolved[key] = str(Path(config.at_home(reference)).resolve())
    if run.pixels or not run.env:
        resolved["frames"] = run.frames or driving.FRAMES
    if run.pixels:
        resolved["frame_size"] = run.frame_size or FRAME_SIZE
    if (
        run.test_every_steps and run.test_every_episodes
    ):  # two ways to say one thing: the later wins
        later = [key for key, *_ in assignments if key.startswith("test_every_")][-1]
        resolved |= dict.fromkeys({"test_every_steps", "test_every_episodes"} - {later})
    return run.model_copy(update=resolved)


def check_keys(
    run: RunSettings,
    assignments: Sequence[Assignment],
    plugins: list[registry.Plugin[Any]],
) -> None:
    """Every key is a setting of the run, of its robot, or of one of these plugins."""
    plugins = [*plugins, registry.robot(run.robot)] if run.robot else plugins
    models: config.Sections = [(None, RunSettings), *((p.name, p.settings) for p in plugins)]
    config.check_owners(assignments, models, registry.all_settings)


def check_signals(reward: registry.Plugin[Reward], task: TaskFormat, run: RunSettings) -> None:
    if lacking := reward.cls.signals - set(task.signals):
        raise UserError(
            f"the reward {reward.name} needs the signal {', '.join(sorted(lacking))},"
            f" which {run.env or run.robot} does not give. Name another --reward"
        )


def make_task(
    run: RunSettings, assignments: Sequence[Assignment]
) -> tuple[Task, dict[str, BaseModel]]:
    """The task, and the robot's settings under its name."""
    if run.robot is None:
        if run.operator == "manual" or run.hands_free:
            raise UserError(
                "an operator and --hands-free are for robots; an env ends its own episodes"
            )
        return EnvTask(run), {}
    plugin = registry.robot(run.robot)
    values = config.values_for(plugin.cls.Settings, plugin.name, assignments)
    settings = config.validate(plugin.cls.Settings, plugin.name, values, run.seed)
    robot = plugin.cls(settings)
    if run.operator == "auto" and not isinstance(robot, Simulated):
        raise UserError(f"operator=auto needs a simulator; {plugin.name} needs a person")
    if run.hands_free:
        if not robot.signals >= ODOMETRY:
            raise UserError(f"--hands-free needs odometry, which {plugin.name} does not give")
        from runtime.tasks.hands_free import HandsFreeTask  # it needs torch

        return HandsFreeTask(robot, run), {plugin.name: settings}
    return RobotTask(robot, run), {plugin.name: settings}


def algorithm_settings(
    plugin: registry.Plugin[Algorithm], task: TaskFormat, assignments: Sequence[Assignment]
) -> AlgorithmSettings:
    model = plugin.cls.Settings
    values = config.values_for(model, plugin.name, assignments)
    # A setting that a stored run lacks came later, and its field's default means "as before".
    stored = any(a.origin == "run" and a.key.startswith(f"{plugin.name}.") for a in assignments)
    defaults = {} if stored else model.defaults_for(task.spaces)
    return config.validate(model, plugin.name, {**defaults, **values})


def reward_settings(plugin: registry.Plugin[Reward], assignments: Sequence[Assignment]) -> Reward:
    values = config.values_for(plugin.cls, plugin.name, assignments)
    return config.validate(plugin.cls, plugin.name, values)


def with_task_defaults(run: RunSettings, task: Task) -> RunSettings:
    defaults: dict[str, Any]
    if not task.automatic:
        defaults = {"episode_steps": task.time_limit_steps, "test_episodes": 3}
        defaults["test_every_episodes"] = None if run.test_every_steps else 50
    elif run.env:
        defaults = {"episode_steps": task.time_limit_steps, "budget_steps": 100_000}
    else:
        defaults = {"episode_steps": 100, "budget_steps": 20_000}
    defaults.setdefault("test_episodes", 10)
    resolved = {key: value for key, value in defaults.items() if getattr(run, key) is None}
    resolved |= {"operator": "auto" if task.automatic else "manual", "realtime": task.paced}
    return run.model_copy(update=resolved)


def _fit(task: Task, algorithm: registry.Plugin[Algorithm], run: RunSettings) -> TaskFormat:
    """The task's format, with actions of the kind that the algorithm takes."""
    action, discrete = task.format.action, algorithm.cls.action_space is Discrete
    if discrete and run.robot:
        action = action.model_copy(update={"grid": driving.ACTION_GRID})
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
        fitting = [
            name
            for name, other in registry.installed("algorithm").plugins.items()
            if other.cls.action_space is not algorithm.cls.action_space
        ]
        hint = f" Try --plugin {' or '.join(fitting)}." if fitting else ""
        raise UserError(f"{algorithm.name} needs {needs} actions, and {run.env}'s are {has}.{hint}")
    return task.format.model_copy(update={"action": action})
