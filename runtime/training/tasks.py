"""Makes the task and the reward that settings name, for a run or for a policy made elsewhere."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hardware.robot import Simulated, body_of
from runtime.api import Reward
from runtime.driving.task import RobotTask, can_track_lane
from runtime.envs.task import EnvTask
from runtime.errors import UserError
from runtime.settings import registry, resolve
from runtime.settings.config import Assignment
from runtime.settings.run import RunSettings
from runtime.task import RunMode, Task


class Setup(NamedTuple):
    settings: RunSettings
    task: Task
    reward: Reward
    robot_section: dict[str, Any]
    """The robot's settings under its name."""


def set_up(assignments: Sequence[Assignment], *, learns: bool = False) -> Setup:
    run = resolve.run_settings(assignments)
    resolve.check_keys(assignments, run, *["plugin"] * learns, "reward", "robot")
    unattended = RunMode.REAL_TIME if run.realtime else RunMode.FLAT_OUT
    reward = registry.reward(run.reward or "")
    task: Task
    if run.robot:
        plugin = registry.robot(run.robot)
        section = {plugin.name: resolve.plugin_settings(plugin, assignments, run.seed)}
        task = _driving(plugin.cls(section[plugin.name]), plugin.name, run, unattended)
    else:
        task, section = EnvTask(run, unattended, reward.cls.signals), {}
    if lacking := reward.cls.signals - set(task.format.signals):
        raise UserError(
            f"the reward {reward.name} needs the signal {', '.join(sorted(lacking))},"
            f" which {run.env or run.robot} does not give. Name another --reward"
        )
    return Setup(run, task, resolve.plugin_settings(reward, assignments), section)


def _driving(robot: Any, name: str, run: RunSettings, mode: RunMode) -> RobotTask:
    assert run.frames
    if run.operator == "manual" or not isinstance(robot, Simulated):
        if run.operator == "auto":
            raise UserError(f"operator=auto needs a simulator; {name} needs a person")
        mode = RunMode.HANDS_FREE if run.hands_free else RunMode.OPERATOR
    if not run.hands_free:
        return RobotTask(robot, mode, run.frames)
    if not (can_track_lane(robot) and body_of(robot).treads):
        raise UserError(
            f"--hands-free needs odometry, treads and grey 64×64 frames of a view like Cozmo's,"
            f" unlike {name}"
        )
    from runtime.driving.hands_free import HandsFreeTask  # it needs torch

    return HandsFreeTask(robot, mode, run.frames)
