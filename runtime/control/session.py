"""A training run's phases: warm-up, episodes, training, tests and checkpoints."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from runtime.api import EpisodeContext
from runtime.control.cockpit import Cockpit
from runtime.control.commands import Command
from runtime.control.corrections import Corrections
from runtime.control.episode_loop import Recorder, Script
from runtime.control.history import History, describe_test, is_scored, measure, seeds_of
from runtime.control.keeper import Keeper
from runtime.control.pilot import Pilot, Weights
from runtime.control.program import Program, Spawn
from runtime.control.schedule import Schedule
from runtime.control.warmup import RandomActions
from runtime.episode import Episode, Kind
from runtime.errors import RefusedError, UserError
from runtime.learning.trainer import Trainer
from runtime.plan import Plan
from runtime.storage.files import Line
from runtime.storage.writer import Writer

LAST_BACKUP_S = 60


@dataclass(frozen=True)
class Test:
    number: int
    """That of its first episode."""
    weights: Weights


class Session(Program):
    def __init__(
        self, cockpit: Cockpit, plan: Plan, pilot: Pilot, trainer: Trainer, writer: Writer
    ) -> None:
        super().__init__(cockpit)
        self._plan, self._pilot, self._trainer, self._writer = plan, pilot, trainer, writer
        self.store = writer.store
        self._keeper = Keeper(trainer, writer, cockpit.tell)
        self.schedule = Schedule(
            plan.settings,
            plan.algorithm_settings,
            self.store.run.imported_steps,
            plan.task.solved_return,
        )
        self._busy_with: str | None = "starting"
        self._corrections = Corrections(self._keeper, plan.reward, cockpit.tell)
        self._test: Test | None = None
        self._test_wanted = False
        self._unsaved: Recorder | None = None
        self._committing = False
        self._fed_steps = 0
        self._clock = time.perf_counter(), time.process_time()

    async def open(self) -> None:
        """Take the history and the learner's state from the run directory."""
        self.history = History(await self._keeper.restore())
        self._trainer.allow(self.schedule.allowance(self.history))
        robot = self.cockpit.robot
        if robot and robot.simulator:
            driven = [line["episode"] for line in self.history.lines if line["kind"] != "test"]
            with contextlib.suppress(RefusedError):  # its file is damaged, as has been said
                robot.go_on_from(await self.episode(driven[-1]) if driven else None)

    async def run(self, spawn: Spawn) -> None:
        self._spawn = spawn
        robot = self.cockpit.robot
        if robot and robot.simulator and not robot.automatic and self.history.steps:
            robot.return_to_training(self._plan.settings.seed)  # no reset moves it, in a rehearsal
        spawn(self._trainer.run())
        spawn(self._keeper.back_up_every(self._plan.settings.backup_s))
        battery_low = False
        while True:
            self._busy_with = None
            self.cockpit.changed.clear()
            was_low, battery_low = battery_low, self.cockpit.state.hazard == "low_battery"
            if battery_low and not was_low:
                self._keeper.ask_for_backup()
            if self._corrections:
                self._busy_with = "undoing"
                await self._corrections.make_next(self.history, self._reopen)
            elif not self._test and (self._test_wanted or self.schedule.test_due(self.history)):
                await self._begin_test()
            elif not self._test and self.schedule.finished(self.history):
                if await self._caught_up():
                    return
            elif self.cockpit.state.driver:
                await self._play_episode()
            else:
                await self.cockpit.changed.wait()

    async def finish(self) -> None:
        if self._unsaved and not self._committing:
            await self._save_episode(self._unsaved)
        try:
            await asyncio.wait_for(self._keeper.back_up(), LAST_BACKUP_S)
        except TimeoutError:
            raise UserError(
                "the learner hangs; the episodes are saved, and `resume` works"
            ) from None
        self.history = History(await self._writer(self.store.run.lines))

    def command(
        self, command: Command, received_s: float | None = None
    ) -> asyncio.Future[None] | None:
        running, moving = self._unsaved is not None, self.cockpit.state.driver
        self.cockpit.obey(command, received_s or time.perf_counter())
        if command.command not in ("drive", "heartbeat") and (moving or not command.stops):
            self._writer.log.info("command", command=command.command, client=command.client)
        match command.command:
            case "test":
                self._test_wanted = not self._test
                self.cockpit.changed.set()
            case "checkpoint":
                return self._keeper.ask_for_backup()
            case "undo":
                return self._corrections.undo(self.history.last_number + 1 if running else None)
            case "trim":
                return self._corrections.trim(command.episode, command.steps)
        return None

    async def episode(self, number: int) -> Episode:
        return await self._keeper.episode(number)

    @property
    def phase(self) -> str:
        phase = self._busy_with or super().phase
        waits_to_test = phase == "waiting" and self._test and not self.cockpit.state.automatic
        return "test" if waits_to_test else phase

    @property
    def running_steps(self) -> int:
        return len(self._unsaved or ())

    def status(self) -> dict[str, Any]:
        status, recorder = super().status(), self._unsaved
        if recorder is not None and recorder.kind in ("warmup", "train"):
            status["steps"] += len(recorder)
        progress = self._trainer.latest
        status["timing"]["learner_cpu_s"] = round(progress.cpu_s, 3)
        return status | {
            "updates": progress.updates,
            "updates_due": max(0, self._trainer.allowance - progress.updates),
            "last_step": self.schedule.last_step,
            "metrics": progress.metrics,
            "run_dir": str(self.store.path),
        }

    async def _caught_up(self) -> bool:
        """Wait for the learner, but not past a command that should come first."""
        self._busy_with = "learning"
        return await self._trainer.catch_up(unless=self.cockpit.changed)

    async def _begin_test(self) -> None:
        if await self._caught_up():
            self._test_wanted = False
            self._test = Test(self.history.last_number + 1, self._trainer.published.weights)
            await self._writer(self.store.add_policy, self._test.number, self._test.weights)

    async def _play_episode(self) -> None:
        driver, trainer = self.cockpit.state.driver, self._trainer
        waits = trainer.lockstep or self.schedule.learning.learn == "between_episodes"
        if waits and driver == "policy" and not await self._caught_up():
            return
        self._busy_with = None
        kind: Kind = "warmup" if self.schedule.acts_at_random(self.history) else "train"
        kind = "demo" if driver == "human" else "test" if self._test else kind
        script = await self._script(kind)
        if self.cockpit.state.driver != driver or self._corrections:
            return
        if kind != "test" or not self.schedule.automatic:
            number = self.history.last_number + 1
            self._spawn(self._keeper.keep_undo_point(trainer.state(), number))
        recorder = self._unsaved = Recorder(kind, self._plan.task.format.observation.stack)
        self._fed_steps = 0
        await self.cockpit.play(script, recorder)
        line = await self._save_episode(recorder)
        if line and "result" in line:
            self._test = None
            self.cockpit.tell(describe_test(line))
            await self._keeper.back_up()

    async def _script(self, kind: Kind) -> Script:
        history, task = self.history, self._plan.task
        world_seed, policy_seed = seeds_of(self._plan.settings.seed, history.last_number + 1)
        if kind == "demo":
            return Script(self.cockpit.by_hand, "here", world_seed, after_step=self._stream)
        rng = np.random.default_rng(policy_seed)
        context = EpisodeContext(kind != "test", history.episodes, history.steps, rng)
        await self._pilot.begin(context, policy_seed)
        if self._test:
            greedy = partial(self._pilot.act, weights=self._test.weights)
            return Script(greedy, "test", world_seed)
        return Script(
            RandomActions(task.format, self.schedule.learning.warmup_hold, policy_seed)
            if kind == "warmup"
            else lambda observation: self._pilot.act(observation, self._trainer.published.weights),
            "train",
            world_seed,
            *self.schedule.episode_limit(history),
            after_step=self._stream,
        )

    async def _stream(self) -> None:
        """Send the learner a piece. The newest step is held back, as a Stop would make it fail."""
        assert self._unsaved is not None
        ready = len(self._unsaved) - 1
        if ready - self._fed_steps >= self.schedule.piece_steps:
            if self._trainer.lockstep:
                await self._trainer.catch_up()
            self._trainer.feed(self._unsaved.episode(self._fed_steps, ready))
            self._fed_steps = ready
            self._trainer.allow(self.schedule.allowance(self.history, ready))

    async def _save_episode(self, recorder: Recorder) -> Line | None:
        if not recorder:
            self._unsaved = None
            return None
        if self._trainer.lockstep and self.cockpit.state.mode == "policy":
            await self._trainer.catch_up()
        episode = recorder.episode()
        line = self._line(episode)
        if self._test and episode.kind == "test" and not self._worth_watching(line):
            episode.frames.pop("image", None)
        if episode.kind != "test" and self.cockpit.state.mode != "closed":
            self._trainer.feed(recorder.episode(self._fed_steps))
        self._committing = True
        await self._writer(self.store.add_episode, episode, line, self._timing(line))
        self._unsaved, self._committing = None, False
        self.history.add(line)  # only now, so that nothing is shown that a crash could lose
        self._trainer.allow(self.schedule.allowance(self.history))
        return line

    def _worth_watching(self, line: Line) -> bool:
        """A flat-out test is dozens of near-identical episodes, at 2 MB of pictures each."""
        return (
            self._plan.task.paced
            or line["episode"] == line["test"]
            or line["ended_by"] != "time_limit"
        )

    def _line(self, episode: Episode) -> Line:
        history, progress = self.history, self._trainer.published
        figures = measure(episode, self._plan.reward, self._plan.task.lap_mm)
        line = {"episode": history.last_number + 1, **figures}
        counted = len(episode) if episode.kind in ("warmup", "train") else 0
        line |= {"total_steps": history.steps + counted, "updates": progress.updates}
        if episode.kind != "test":
            exploration = self._pilot.metrics if episode.kind == "train" else {}
            return line | {"metrics": {**progress.metrics, **exploration}}
        assert self._test
        line["test"] = self._test.number
        scored = [*history.scored_in(self._test.number), line]
        if is_scored(line) and (result := self.schedule.result(scored)):
            line["result"] = result
        return line

    def _timing(self, line: Line) -> dict[str, float]:
        """Logged beside the line, not in it, so that a seed gives the same index every time."""
        before, self._clock = self._clock, (time.perf_counter(), time.process_time())
        timing = {
            "wall_s": self._clock[0] - before[0],
            "actor_cpu_s": self._clock[1] - before[1],
            "learner_total_cpu_s": self._trainer.latest.cpu_s,
        }
        self._writer.log.info("episode", **line, **timing)
        return timing

    async def _reopen(self, changed_from: int) -> None:
        await self.open()
        self.revision += 1
        if self._test and self._test.number >= changed_from:
            self._test_wanted = self._test.number == changed_from
            self._test = None
