"""Any Gymnasium env as a task."""

import asyncio
import math
import threading
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from numpy.typing import NDArray

from runtime.envs.make import make_env, seed_globals
from runtime.envs.numbers import from_info, number_of
from runtime.episode import INFO, Ending
from runtime.errors import ObservationError, UserError
from runtime.settings.registry import is_file
from runtime.settings.run import RunSettings
from runtime.spaces.actions import ActionFormat
from runtime.spaces.formats import TaskFormat
from runtime.spaces.observations import ObservationFormat, leaves, range_of
from runtime.spaces.pixels import frame_of
from runtime.task import Goal, Moment, RunMode, Start
from runtime.threads import Worker

if TYPE_CHECKING:
    from runtime.spaces.codecs import ObservationCodec

ENDLESS_LIMIT_STEPS = 1000
MAX_STATE_SIGNALS = 32
SEEDS = 2**31  # many simulators take a signed 32-bit seed
ROUNDING = 1e-6


class EnvTask:
    def __init__(self, run: RunSettings, mode: RunMode, wanted: Iterable[str] = ()) -> None:
        """Of an env's `info`, only the signals that are `wanted` are recorded."""
        assert run.env
        self.env = env = make_env(run.env, run.env_options, render=run.pixels, seed=run.seed)
        self.worker = Worker(None)
        """The env's calls wait here for the thread that made it, which is not the event loop's."""
        self.closed = threading.Event()
        self.mode = mode
        self._name, self._frame_size = (
            Path(run.env).name if is_file(run.env) else run.env,
            run.frame_size,
        )
        self._repeat = run.action_repeat
        self._step_s = self._repeat / (env.metadata.get("render_fps") or 15)
        self._due_s = 0.0
        self._steps = 0
        self._info_names = sorted(name for name in wanted if name.startswith(INFO))
        assumed_limit = max(ENDLESS_LIMIT_STEPS, run.episode_steps or 0)
        spec = env.spec or EnvSpec("Unnamed")
        limit = math.ceil((spec.max_episode_steps or 0) / self._repeat) or assumed_limit
        self.goal = Goal(limit, mean_return=spec.reward_threshold)

        space = env.observation_space
        flat = isinstance(space, Box) and len(space.shape) == 1
        size = space.shape[0] if flat and space.shape else 0
        self._state_names = [f"state_{i}" for i in range(size if size <= MAX_STATE_SIGNALS else 0)]
        self._state = ObservationFormat.of(space).parts[0] if self._state_names else None
        if run.frames and run.frame_size:
            shape = run.frames, run.frame_size, run.frame_size
            space = Box(0, 255, shape)
            seen = ObservationFormat.of_frames(shape, run.frames, raw=True)
        else:
            seen = ObservationFormat.of(space, raw=True)
        self.format = TaskFormat(
            observation=seen,
            action=ActionFormat.of(env.action_space),
            signals=("env_reward", *self._state_names, *self._info_names),
            step_s=self._step_s if env.metadata.get("render_fps") else None,
        )
        self.notices = [
            f"{'.'.join(map(str, ('observation', *path)))} is not numbers, and is unused."
            for path, leaf in leaves(space)
            if not range_of(leaf)
        ]
        self._note_assumptions(run)
        self._said_excess = self._said_limit = False

    async def reset(self, start: Start, seed: int) -> Moment:
        return await self.worker.submit(self._reset, seed % SEEDS)

    async def step(self, action: NDArray[Any]) -> Moment:
        if self.mode.real_time:
            self._due_s = max(self._due_s + self._step_s, time.perf_counter())
            await asyncio.sleep(self._due_s - time.perf_counter())
        return await self.worker.submit(self._step, action)

    def stop(self) -> None:
        """An env stands still unless it is stepped."""

    def close(self) -> None:
        self.env.close()
        self.closed.set()

    @cached_property
    def _codec(self) -> ObservationCodec:
        from runtime.spaces.codecs import ObservationCodec  # it needs torch

        return ObservationCodec(self.format.observation)

    def _note_assumptions(self, run: RunSettings) -> None:
        action = self.format.action
        ends = [end for _, leaf in leaves(self.env.action_space) if (end := range_of(leaf))]
        declared = np.concatenate(ends, axis=1, dtype=float).T
        used = zip(declared, action.low, action.high, strict=True)
        if assumed := {f"{low:g} to {high:g}" for own, low, high in used if [*own] != [low, high]}:
            self.notices.append(
                f"An action has no bounds, so it is assumed to be {' or '.join(sorted(assumed))}."
                " For another range, give the env's action space bounds."
            )
        if (run.episode_steps or 0) > self.goal.time_limit_steps:
            self.notices.append(
                f"The env ends an episode after {self.goal.time_limit_steps:,} steps, whatever"
                " episode_steps is. env_options.max_episode_steps changes that."
            )

    def _reset(self, seed: int) -> Moment:
        seed_globals(seed)
        self.env.action_space.seed(seed)
        self.env.observation_space.seed(seed)
        self._steps = 0
        observation, info = self.env.reset(seed=seed)
        return self._moment(observation, [0.0], info, None)

    def _step(self, action: NDArray[Any]) -> Moment:
        rewards = []
        for _ in range(self._repeat):
            result = self.env.step(self.format.action.for_env(action))
            observation, reward, terminated, truncated, info = result
            rewards.append(reward)
            if terminated or truncated:
                break
        self._steps += 1
        ended_by = Ending.TERMINATED if terminated else Ending.TIME_LIMIT if truncated else None
        if self._steps == self.goal.time_limit_steps and not (ended_by or self._said_limit):
            self._said_limit = True
            self.notices.append(
                f"The env names no time limit, so an episode is cut at {self._steps:,} steps."
                " episode_steps can raise that."
            )
        return self._moment(observation, rewards, info, ended_by)

    def _moment(
        self, observation: Any, rewards: list[Any], info: Any, ended_by: Ending | None
    ) -> Moment:
        try:
            signals = {"env_reward": sum(number_of(each, "reward") for each in rewards)}
            signals |= {name: from_info(info, name) for name in self._info_names}
            if self._frame_size:
                frame = {"image": frame_of(self.env.render(), self._frame_size)}
                parts = [self._state.read(observation)] if self._state else []
            else:
                parts = [part.read(observation) for part in self.format.observation.parts]
                frame = self._codec.encode(parts)
                self._note_excess(parts)
        except ObservationError as error:
            when = f"at step {self._steps:,} of an episode" if self._steps else "after reset"
            raise UserError(f"the env {self._name} is at fault {when}: its {error}") from None
        if self._state:
            signals.update(zip(self._state_names, parts[0].tolist(), strict=True))
        return Moment(frame, signals, self._step_s, ended_by)

    def _note_excess(self, parts: list[NDArray[Any]]) -> None:
        """Many sound envs overstep their bounds. No harm comes of it, as scaling ignores them."""
        for part, values in zip(self.format.observation.parts, parts, strict=True):
            if not self._said_excess and (problem := part.excess(values, ROUNDING)):
                self._said_excess = True
                self.notices.append(f"The env {self._name} is at fault: its {problem}.")
