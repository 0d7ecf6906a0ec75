"""Drives a trained policy and measures it. Nothing is learned, and the run is only read."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from runtime import config, plan, registry, trust
from runtime.api import EpisodeContext, Reward
from runtime.carry import carried_over, drives_our_env
from runtime.config import Assignment
from runtime.control.cockpit import Cockpit
from runtime.control.episode_loop import Recorder, Script
from runtime.control.history import advance_mm, is_scored, laps, measure, seeds_of, spread
from runtime.control.pilot import Pilot
from runtime.control.program import Program, Spawn
from runtime.episode import Episode
from runtime.errors import UserError
from runtime.policy import TrainedPolicy
from runtime.settings import RunSettings
from runtime.storage.files import Line
from runtime.storage.reader import STARTER, Run

FIRST_EPISODE = 2**31  # far from the run's own episode numbers, so that the starts are new
FIGURES = ("return", "steps", "distance_mm", "laps", "speed_mm_s", "steering_change")
KEPT = ("env", "env_options", "pixels", "frames", "frame_size", "episode_steps", "reward", "robot")
AFRESH = ("realtime", "operator", "hands_free", "seed", "host", "port")
"""How the run was paced and supervised does not carry over."""


def task_settings(run: Run, changes: Sequence[Assignment]) -> list[Assignment]:
    """The run's task. A change replaces what it names, and nothing else."""
    changed = {key.removeprefix("sim."): value for key, value, _ in changes}
    if idle := changed.keys() & RunSettings.model_fields.keys() - {*KEPT, *AFRESH}:
        raise UserError(f"{min(idle)} is a setting of training, and would do nothing in eval")
    trust.remember_own({key: changed.get(key) for key in ("env", "reward", "robot")})
    if run.settings["env"] and changed.keys() & {"robot", "track"}:
        stored = _as_a_robots(run, changes) if drives_our_env(run) else []
    else:
        stored = [each for each in carried_over(run, KEPT, changes) if each.origin == "run"]

    # A track, a scene and random scenes are three ways to say where; a scene has its own delay.
    replaced = {"scene", "randomise"} if "track" in changed or run.path == STARTER else set()
    if changed.get("scene") is not None or changed.get("randomise"):
        replaced = {"scene", "randomise", "track", "delay_steps"}
    return [*(a for a in stored if a.key.removeprefix("sim.") not in replaced), *changes]


def _as_a_robots(run: Run, changes: Sequence[Assignment]) -> list[Assignment]:
    """The options of `CozmoDriver-v0` are settings: those that this robot and reward have."""
    stored = carried_over(run, ["env_options"])
    options = [a._replace(key=a.key.removeprefix("env_options.")) for a in stored]
    settings = plan.run_settings([*options, *changes])
    assert settings.robot and settings.reward
    plugins = registry.robot(settings.robot), registry.reward(settings.reward)
    return [
        each
        for each in options
        if each.key in KEPT or any(config.values_for(p.settings, p.name, [each]) for p in plugins)
    ]


class Evaluation(Program):
    def __init__(
        self, cockpit: Cockpit, policy: TrainedPolicy, reward: Reward, episodes: int, seed: int
    ) -> None:
        super().__init__(cockpit)
        self._policy, self._reward, self._wanted, self._seed = policy, reward, episodes, seed
        self._pilot = Pilot(policy.actor)
        cockpit.checks.append(self._pilot.check)
        self.scored: list[Line] = []
        self.first: Episode | None = None

    async def run(self, spawn: Spawn) -> None:
        task = self.cockpit.task
        while len(self.scored) < self._wanted:
            number = self.history.last_number + 1
            world_seed, policy_seed = seeds_of(self._seed, FIRST_EPISODE + number)
            context = EpisodeContext(False, 0, 0, np.random.default_rng(policy_seed))
            await self._pilot.begin(context, policy_seed)
            await self.cockpit.policy_may_drive()
            recorder = Recorder("test", task.format.observation.stack)
            greedy = partial(self._pilot.act, weights=self._policy.weights)
            script = Script(greedy, "test", world_seed)
            await self.cockpit.play(script, recorder)
            if recorder:
                episode = recorder.episode()
                line = {"episode": number, "total_steps": 0, **self._measure(episode)}
                self.history.add(line)
                if is_scored(line):
                    self.scored.append(line)
                    self.first = self.first or episode

    async def finish(self) -> None:
        self._pilot.close()

    def results(self) -> dict[str, Any]:
        results: dict[str, Any] = {"episodes": len(self.scored)}
        if self.scored and "laps" in self.scored[0]:
            results["lapped"] = sum(line["laps"] >= 1 for line in self.scored)
        for name in FIGURES:
            if values := [line[name] for line in self.scored if name in line]:
                results[name] = spread(values)
        return results

    def _measure(self, episode: Episode) -> Line:
        line, robot = measure(episode, self._reward, self.cockpit.task.lap_mm), self.cockpit.robot
        if robot and (distance_mm := advance_mm(line)) is not None:
            line |= {"distance_mm": distance_mm, "laps": laps(line)}
            line["speed_mm_s"] = distance_mm / line["duration_s"]
        if robot and len(episode) > 1:
            line["steering_change"] = float(np.abs(np.diff(episode.actions[:, 1])).mean())
        return line
