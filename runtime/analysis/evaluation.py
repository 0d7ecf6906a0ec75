"""Drives a trained policy and measures it. Nothing is learned, and the run is only read."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from runtime.acting.episode_loop import Recorder, Script, seeds_of
from runtime.acting.policy_thread import PolicyThread
from runtime.acting.trained import TrainedPolicy
from runtime.episode import Episode
from runtime.errors import UserError
from runtime.settings import config, registry, resolve
from runtime.settings.config import Assignment
from runtime.settings.run import RunSettings
from runtime.storage import trust
from runtime.storage.carry import carried_over, drives_our_env
from runtime.storage.history import History
from runtime.storage.lines import Line, spread
from runtime.storage.reader import STARTER, Run
from runtime.supervision.activity import Activity, Outcome, Spawn
from runtime.supervision.status import progress
from runtime.supervision.supervisor import Supervisor
from runtime.training.tasks import Setup

FIRST_EPISODE = 2**31  # far from the run's own episode numbers, so that the starts are new
KEPT: tuple[str, ...] = (
    "env",
    "env_options",
    "pixels",
    "frames",
    "frame_size",
    "episode_steps",
    "reward",
    "robot",
)
KEPT += ("action_repeat",)
AFRESH = ("realtime", "operator", "hands_free", "seed", "host", "port")
"""How the run was paced and supervised does not carry over."""


def task_settings(run: Run, changes: Sequence[Assignment]) -> list[Assignment]:
    """The run's task. A change replaces what it names, and nothing else."""
    changed = {key: value for key, value, _ in changes}
    effective = {*KEPT, *AFRESH} - {"episode_steps"}
    if idle := changed.keys() & RunSettings.model_fields.keys() - effective:
        raise UserError(f"{min(idle)} is a setting of training, and would do nothing in eval")
    trust.remember_own({key: changed.get(key) for key in ("env", "reward", "robot")})
    names = {key.rpartition(".")[2] for key in changed if "env_options" not in key}
    if run.settings["env"] and names & {"robot", "body", "track", "home"}:
        stored = _as_a_robots(run, changes) if drives_our_env(run) else []
    else:
        stored = [each for each in carried_over(run, KEPT, changes) if each.origin == "run"]

    if run.path == STARTER:  # where it was trained is no part of its task
        stored = [each for each in stored if "." not in each.key]
    if named := resolve.run_settings([*stored, *changes]).robot:
        robot = registry.robot(named)
        displaced_by = getattr(robot.settings, "displaced_by", lambda name, value: ())
        given = config.values_for(robot.settings, robot.name, changes).items()
        gone = {name for each in given for name in displaced_by(*each)}
        stored = [each for each in stored if each.key.removeprefix(f"{robot.name}.") not in gone]
    return [*stored, *changes]


def _as_a_robots(run: Run, changes: Sequence[Assignment]) -> list[Assignment]:
    """The options of `CozmoDriver-v0` are settings: those that this robot and reward have."""
    stored = carried_over(run, ["env_options"])
    options = [a._replace(key=a.key.removeprefix("env_options.")) for a in stored]
    settings = resolve.run_settings([*options, *changes])
    assert settings.robot and settings.reward
    plugins = registry.robot(settings.robot), registry.reward(settings.reward)
    return [
        each
        for each in options
        if each.key in KEPT or any(config.values_for(p.settings, p.name, [each]) for p in plugins)
    ]


class Evaluation(Activity):
    def __init__(
        self, supervisor: Supervisor, setup: Setup, policy: TrainedPolicy, episodes: int
    ) -> None:
        self._supervisor, self._setup, self._wanted = supervisor, setup, episodes
        self._policy, self._weights = PolicyThread(policy.acting), policy.weights
        self.history = History()
        self._figures: list[dict[str, float]] = []
        self.first: Episode | None = None

    async def run(self, spawn: Spawn) -> None:
        settings, task, reward, _ = self._setup
        while len(self._figures) < self._wanted:
            number = self.history.next_number
            world_seed, policy_seed = seeds_of(settings.seed, FIRST_EPISODE + number)
            await self._policy.begin(policy_seed, self._weights)
            await self._supervisor.until(lambda: self._supervisor.state.driver == "policy")
            recorder = Recorder("test", task.format.observation.stack)
            greedy = partial(self._policy.act, weights=self._weights)
            await self._supervisor.play(Script(greedy, "test", world_seed), recorder)
            if recorder:
                episode = recorder.episode()
                line = Line.of(episode, reward, task.goal, episode=number, total_steps=0, updates=0)
                self.history.add(line)
                if line.scored:
                    self._figures.append(_figures_of(episode, line))
                    self.first = self.first or episode

    def check(self) -> None:
        self._policy.check()

    async def finish(self) -> None:
        self._policy.close()

    def amend(self, status: dict[str, Any]) -> None:
        done, total = len(self._figures), self._wanted
        status["progress"] = progress(f"Episode {min(done + 1, total)} of {total}", done, total)
        lines = self.history.lines
        status["steps"] = sum(line.steps for line in lines) + status["episode_steps"]
        status["stops"] += sum(line.ended_by.failed for line in lines)
        status["driving_s"] = round(sum(line.duration_s for line in lines), 1)

    def outcome(self) -> Outcome:
        results = self.results()
        text = f"{results['episodes']} of {self._wanted} episodes"
        text += f", mean return {results['return']['mean']:,.1f}" if self._figures else ""
        text += f", {results['lapped']} lapped" if "lapped" in results else ""
        verdict = "Finished" if len(self._figures) == self._wanted else "Ended early"
        return Outcome(verdict, [f"{text}.", "The terminal has all the figures."], [])

    def results(self) -> dict[str, Any]:
        results: dict[str, Any] = {"episodes": len(self._figures)}
        if self._figures and "laps" in self._figures[0]:
            results["lapped"] = sum(each["laps"] >= 1 for each in self._figures)
        for name in max(self._figures, key=len, default={}):
            results[name] = spread(each[name] for each in self._figures if name in each)
        return results


def _figures_of(episode: Episode, line: Line) -> dict[str, float]:
    figures = {"return": line.return_, "steps": line.steps}
    if (advance_mm := line.advance_mm) is not None:
        figures |= {"distance_mm": advance_mm, "laps": line.laps}
        figures["speed_mm_s"] = advance_mm / line.duration_s
        if len(episode) > 1:
            figures["steering_change"] = float(np.abs(np.diff(episode.actions[:, 1])).mean())
    return figures
