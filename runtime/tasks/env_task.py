"""Any Gymnasium env as a task."""

import asyncio
import os
import time
import warnings
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from gymnasium.spaces import Box
from numpy.typing import NDArray

from hardware.robot import Pixels
from runtime.errors import UserError, missing_extra, unknown
from runtime.settings import RunSettings
from runtime.tasks.formats import ActionFormat, ObservationFormat, TaskFormat
from runtime.tasks.pixels import frame_of
from runtime.tasks.task import Moment, Start

ENDLESS_LIMIT_STEPS = 1000
MAX_STATE_SIGNALS = 32


class EnvTask:
    automatic, hands_free = True, False

    def __init__(self, run: RunSettings) -> None:
        assert run.env
        self.env = env = make_env(run.env, run.env_options, render=run.pixels)
        from runtime.tasks.codecs import ObservationCodec  # torch: only once the id is known good

        self.paced = run.realtime
        self._frame_size = run.frame_size if run.pixels else None
        self._step_s = 1 / (env.metadata.get("render_fps") or 15)
        self._due_s = 0.0
        self.time_limit_steps = (env.spec and env.spec.max_episode_steps) or ENDLESS_LIMIT_STEPS
        self.solved_return = env.spec.reward_threshold if env.spec else None

        space = env.observation_space
        flat = isinstance(space, Box) and len(space.shape) == 1
        size = space.shape[0] if flat and space.shape else 0
        self._state_names = [f"state_{i}" for i in range(size if size <= MAX_STATE_SIGNALS else 0)]
        if run.pixels:
            space = Box(0, 255, (run.frames, run.frame_size, run.frame_size), np.uint8)
        self.format = TaskFormat(
            observation=ObservationFormat.of(space, run.frames if run.pixels else 1),
            action=ActionFormat.of(env.action_space),
            signals=("env_reward", *self._state_names),
        )
        self._codec = ObservationCodec(self.format.observation)

    async def reset(self, start: Start, seed: int) -> Moment:
        observation, _ = self.env.reset(seed=seed)
        return self._moment(observation, 0.0, None)

    async def step(self, action: NDArray[Any]) -> Moment:
        if self.paced:
            self._due_s = max(self._due_s + self._step_s, time.perf_counter())
            await asyncio.sleep(self._due_s - time.perf_counter())
        # A copy, because some envs clip in place, and a plain int, because some index with it.
        given = int(action) if self.format.action.discrete else action.copy()
        observation, reward, terminated, truncated, _ = self.env.step(given)
        ended_by = "terminated" if terminated else "time_limit" if truncated else None
        return self._moment(observation, float(reward), ended_by)

    def stop(self) -> None:
        """An env stands still unless it is stepped."""

    def close(self) -> None:
        self.env.close()

    def _moment(self, observation: Any, reward: float, ended_by: str | None) -> Moment:
        signals = {"env_reward": reward}
        if self._state_names:
            signals.update(zip(self._state_names, np.asarray(observation).tolist(), strict=True))
        if self._frame_size:
            frame = {"image": frame_of(cast(Pixels, self.env.render()), self._frame_size)}
        else:
            frame = self._codec.encode(observation)
        return Moment(frame, signals, self._step_s, ended_by)


def make_env(name: str, options: dict[str, Any], *, render: bool) -> gymnasium.Env[Any, Any]:
    if render:
        options = {**options, "render_mode": "rgb_array"}
        for variable, value in [("SDL_VIDEODRIVER", "dummy"), ("SDL_AUDIODRIVER", "dummy")]:
            os.environ.setdefault(variable, value)
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        with warnings.catch_warnings(action="ignore"):  # they repeat the errors below
            env = gymnasium.make(name, disable_env_checker=True, **options)
        if render:
            env.reset(seed=0)
            if "rgb_array" not in env.metadata.get("render_modes", ()) or env.render() is None:
                raise UserError(f"--pixels needs an env that renders, and {name} does not")
    except gymnasium.error.DeprecatedEnv:
        namespace, family, _ = parse_env_id(name.rpartition(":")[2])
        today = get_env_id(namespace, family, find_highest_version(namespace, family))
        raise UserError(f"Gymnasium has retired {name}. Today's id is {today}") from None
    except gymnasium.error.UnregisteredEnv:
        raise unknown("env", name.rpartition(":")[2], gymnasium.registry) from None
    except gymnasium.error.DependencyNotInstalled as error:
        if any(package in str(error).lower() for package in ("box2d", "pygame")):
            raise missing_extra(name, "envs") from None
        raise UserError(f"{name}: {error}") from None
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise UserError(f"cannot make the env {name}: {' '.join(str(error).split())}") from None
    return env
