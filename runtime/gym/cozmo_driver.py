"""`CozmoDriver-v0`: the driving task as a Gymnasium env, for outside libraries."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hardware.body import Body
from hardware.robot import Pixels, Stepped
from runtime.api import Step
from runtime.driving import terms
from runtime.driving.task import RobotTask
from runtime.episode import Frame, read_only
from runtime.settings.config import Assignment
from runtime.spaces.pixels import pictures
from runtime.task import Goal, Moment
from runtime.training.tasks import set_up

if TYPE_CHECKING:
    from runtime.gym.supervised import Supervised

Action = NDArray[np.float32]
Observation = Pixels | Frame


class CozmoDriver(gymnasium.Env[Observation, Action]):
    """Observation: two frames, the older first; for Cozmo, uint8 (2, 64, 64). For a body
    with other sensors, a Dict of that "image" and their "vector".

    Action: speed from 0 to 1, and steering from -1 (left) to 1 (right).
    An episode terminates when the robot leaves the lane or turns back, or when the operator stops
    it; anything else that ends it truncates. `info` holds the robot's signals and `ended_by`.

    Keyword arguments are settings, as for `--set`: `reward`, `track`, `delay_steps`, `robot`,
    `address`, `realtime`, `operator`, `port`. Any robot but the flat-out simulator comes with the
    console and the safety layer, and `reset` waits for the operator.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        assignments = [Assignment(key, value) for key, value in settings.items()]
        run, task, self._reward, _ = set_up(assignments)
        assert isinstance(task, RobotTask) and run.frames
        self._task, self._simulator = task, task.simulator

        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": task.body.rate_hz}
        self.observation_space = terms.observation_space(task.body, run.frames)
        self.action_space = terms.action_space()
        self._limits = terms.action_space().low, terms.action_space().high
        self._frames, self._stack = list[Pixels](), run.frames
        self._signals: Mapping[str, float] = {}
        self._steps, self._action = 0, np.zeros(2, np.float32)
        self._backend: FlatOut | Supervised
        if isinstance(task.robot, Stepped) and not task.mode.real_time:
            self._backend = FlatOut(task.robot, task.body)
        else:
            from runtime.gym import supervised  # it needs torch

            self._backend = supervised.Supervised(task, run, self._reward)

    @property
    def goal(self) -> Goal:
        """What a test would ask for on the track that the robot is on now."""
        return self._task.goal

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._task.set_testing(bool(options and options.get("test")))
        moment = self._backend.reset(self.np_random)
        self._steps, self._action = 0, np.zeros(2, np.float32)
        self._frames = [moment.frame["image"]] * self._stack
        return self._observe(moment)

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, np.float32)
        if action.shape != (2,) or not np.isfinite(action).all():
            self._backend.abort()
            raise ValueError(f"an action is two finite numbers, speed and steering, not {action}")
        action = action.clip(*self._limits)
        moment = self._backend.step(action)
        failed = bool(moment.ended_by and moment.ended_by.failed)
        history = self._steps + 1, self._action, self._signals
        frame = {key: read_only(values) for key, values in moment.frame.items()}
        step = Step(action, moment.signals, moment.duration_s, failed, *history, frame)
        reward, self._steps, self._action = self._reward(step), step.number, action
        observation, info = self._observe(moment)
        return observation, reward, failed, bool(moment.ended_by) and not failed, info

    def render(self) -> Pixels | None:
        """The camera, beside the view from above in a simulator."""
        if self.render_mode is None:
            return None
        panels = [self._simulator.overhead(self._signals)] if self._simulator else []
        height = len(panels[0]) if panels else 240
        size = round(height * self._task.body.aspect), height
        camera = Image.fromarray(pictures(self._frames[-1])[-1]).resize(size)
        return np.hstack([np.asarray(camera.convert("RGB")), *panels])

    def close(self) -> None:
        self._backend.close()

    def _observe(self, moment: Moment) -> tuple[Observation, dict[str, Any]]:
        self._frames, self._signals = [*self._frames[1:], moment.frame["image"]], moment.signals
        ending = {"ended_by": moment.ended_by.value} if moment.ended_by else {}
        image = np.concatenate(self._frames)
        seen = moment.frame | {"image": image} if self._task.body.sensed else image
        return seen, {**moment.signals, **ending}


class FlatOut:
    """The simulated world, stepped directly: nothing can be harmed, so no loop is needed."""

    def __init__(self, robot: Stepped, body: Body) -> None:
        self._robot, self._body = robot, body

    def reset(self, rng: np.random.Generator) -> Moment:
        return terms.moment_of(self._robot.start(rng), self._body, None)

    def step(self, action: Action) -> Moment:
        speed, steering = action.tolist()
        reading = self._robot.step(*self._body.drive_arguments(speed, steering))
        return terms.moment_of(reading, self._body, speed, self._body.step_s)

    def abort(self) -> None:
        """It moves only when stepped, and holds nothing."""

    close = abort
