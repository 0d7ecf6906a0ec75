"""Drives a trained policy and measures it. Nothing is learned, and the run is only read."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from runtime import config, plan, registry
from runtime.api import EpisodeContext, Reward
from runtime.config import Assignment
from runtime.control.cockpit import Cockpit
from runtime.control.episode_loop import Recorder, Script
from runtime.control.history import is_scored, lapped, measure, seeds_of, spread
from runtime.control.pilot import Pilot
from runtime.control.program import Program, Spawn
from runtime.episode import Episode
from runtime.policy import TrainedPolicy
from runtime.storage.files import Line
from runtime.storage.reader import STARTER, Run
from runtime.tasks.driving import LAP_MM

FIRST_EPISODE = 2**31  # far from the run's own episode numbers, so that the starts are new
NEW_PLACE = frozenset({"track", "scene", "randomise"})
FIGURES = ("return", "steps", "distance_mm", "laps", "speed_mm_s", "steering_change")


def task_settings(run: Run, changes: Sequence[Assignment]) -> list[Assignment]:
    """The run's task with these changes. How it was paced and supervised does not carry over."""
    kept = ["env", "env_options", "pixels", "frames", "frame_size", "reward", "robot"]
    changed = {key: value for key, value, _ in changes}
    if run.settings["env"] and changed.keys() & {"robot", "track"}:
        kept = []
    elif "robot" in changed or "track" in changed:
        kept = ["frames"]  # the reward may need signals that another robot lacks
    table = {key: run.settings[key] for key in kept}
    settings = plan.run_settings([*config.from_table(table), *changes])
    assert settings.reward
    in_use = [registry.reward(settings.reward).name]
    in_use += [registry.robot(settings.robot).name] if settings.robot else []
    table |= {
        name: run.settings[name] for name in in_use if isinstance(run.settings.get(name), dict)
    }
    if run.path == STARTER or {key.removeprefix("sim.") for key in changed} & NEW_PLACE:
        table.pop("sim", None)
    return [*config.from_table(table), *changes]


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
            script = Script(greedy, "test", world_seed, task.time_limit_steps)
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
        if self.scored and lapped(self.scored[0]) is not None:
            results["lapped"] = sum(bool(lapped(line)) for line in self.scored)
        for name in FIGURES:
            if values := [line[name] for line in self.scored if name in line]:
                results[name] = spread(values)
        return results

    def _measure(self, episode: Episode) -> Line:
        line, robot = measure(episode, self._reward), self.cockpit.robot
        if robot and "distance_mm" in line:
            line["distance_mm"] = line.get("progress_mm", line["distance_mm"])
            lap_mm = robot.simulator.lap_mm if robot.simulator else LAP_MM
            line["laps"] = line["distance_mm"] / lap_mm
            line["speed_mm_s"] = line["distance_mm"] / line["duration_s"]
        if robot and len(episode) > 1:
            line["steering_change"] = float(np.abs(np.diff(episode.actions[:, 1])).mean())
        return line
