"""`CozmoDriver-v0`: the driving task as a Gymnasium env, for outside libraries."""

from collections.abc import Mapping
from typing import Any, Protocol

import gymnasium
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hardware.cozmo_body import STEP_S, tread_speeds
from hardware.robot import Pixels
from hardware.sim.robot import SimRobot
from runtime import plan
from runtime.api import Step
from runtime.config import Assignment
from runtime.episode import FAILURES
from runtime.tasks import driving
from runtime.tasks.robot_task import RobotTask
from runtime.tasks.task import Moment

Action = NDArray[np.float32]


class Backend(Protocol):
    def reset(self, rng: np.random.Generator) -> Moment: ...

    def step(self, action: Action) -> Moment: ...

    def abort(self) -> None:
        """Stop the motors and end the episode."""

    def close(self) -> None: ...


class CozmoDriver(gymnasium.Env[Pixels, Action]):
    """Observation: uint8 (2, 64, 64), two grey frames, the older first.

    Action: speed from 0 to 1, and steering from -1 (left) to 1 (right).
    An episode terminates when the robot leaves the lane or turns back, or when the operator stops
    it; anything else that ends it truncates. `info` holds the robot's signals and `ended_by`.

    Keyword arguments are settings, as for `--set`: `reward`, `track`, `delay_steps`, `robot`,
    `address`, `realtime`, `operator`, `port`. Any robot but the flat-out simulator comes with the
    console and the safety layer, and `reset` waits for the operator.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        assignments = [Assignment(key, value) for key, value in settings.items()]
        run, task, self._reward = plan.task_and_reward(assignments)
        assert isinstance(task, RobotTask) and run.frames
        self._task, self._simulator = task, task.simulator

        self.render_mode = render_mode
        self.observation_space = driving.observation_space(run.frames)
        self.action_space = driving.action_space()
        self._limits = driving.action_space().low, driving.action_space().high
        self._frames: list[Pixels] = []
        self._stack = run.frames
        self._signals: Mapping[str, float] = {}
        self._backend: Backend
        if isinstance(task.robot, SimRobot) and not task.paced:
            self._backend = FlatOut(task.robot)
        else:
            from runtime.tasks.supervised import Supervised

            self._backend = Supervised(task, run)

    @property
    def lap_mm(self) -> float | None:
        """The length of the lane that the robot is on now, in a simulator."""
        return self._task.lap_mm

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Pixels, dict[str, Any]]:
        super().reset(seed=seed)
        moment = self._backend.reset(self.np_random)
        self._frames = [moment.frame["image"]] * self._stack
        return self._observe(moment)

    def step(self, action: Action) -> tuple[Pixels, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, np.float32)
        if action.shape != (2,) or not np.isfinite(action).all():
            self._backend.abort()
            raise ValueError(f"an action is two finite numbers, speed and steering, not {action}")
        action = action.clip(*self._limits)
        moment = self._backend.step(action)
        failed = moment.ended_by in FAILURES
        reward = self._reward(Step(action, moment.signals, moment.duration_s, failed))
        observation, info = self._observe(moment)
        return observation, reward, failed, bool(moment.ended_by) and not failed, info

    def render(self) -> Pixels | None:
        """The camera, beside the view from above in a simulator."""
        if self.render_mode is None:
            return None
        panels = [self._simulator.overhead(self._signals)] if self._simulator else []
        height = len(panels[0]) if panels else 240
        camera = Image.fromarray(self._frames[-1][0]).resize((height * 4 // 3, height))
        return np.hstack([np.asarray(camera.convert("RGB")), *panels])

    def close(self) -> None:
        self._backend.close()

    def _observe(self, moment: Moment) -> tuple[Pixels, dict[str, Any]]:
        self._frames, self._signals = [*self._frames[1:], moment.frame["image"]], moment.signals
        ending = {"ended_by": moment.ended_by} if moment.ended_by else {}
        return np.concatenate(self._frames), {**moment.signals, **ending}


class FlatOut:
    """The simulated world, stepped directly: nothing can be harmed, so no loop is needed."""

    def __init__(self, robot: SimRobot) -> None:
        self._robot = robot

    def reset(self, rng: np.random.Generator) -> Moment:
        self._robot.put_down(rng)
        return driving.moment_of(self._robot.world.read(), None)

    def step(self, action: Action) -> Moment:
        self._robot.world.step(*tread_speeds(*action.tolist()))
        return driving.moment_of(self._robot.world.read(), action, STEP_S)

    def abort(self) -> None:
        """It moves only when stepped."""

    def close(self) -> None:
        """It holds nothing."""
