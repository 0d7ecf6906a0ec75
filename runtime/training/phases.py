"""What a training run does next: a correction, a test, an episode, or the end."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from runtime.acting.episode_loop import Recorder, Script, seeds_of
from runtime.acting.policy_thread import PolicyThread
from runtime.acting.warmup import RandomActions
from runtime.driving.task import as_robot
from runtime.episode import Ending, Episode, Kind
from runtime.errors import RefusedError
from runtime.learning.trainer import Trainer
from runtime.storage.history import History
from runtime.storage.lines import Line
from runtime.storage.writer import Writer
from runtime.supervision.activity import Activity, Outcome, Spawn
from runtime.supervision.commands import Command, Offer
from runtime.supervision.notices import Notices
from runtime.supervision.supervisor import Supervisor
from runtime.threads import settle
from runtime.training.checkpoints import Checkpoints
from runtime.training.corrections import Corrections
from runtime.training.journal import Journal
from runtime.training.learner_wait import LearnerWait
from runtime.training.plan import Plan
from runtime.training.schedule import Schedule
from runtime.training.stream import Stream
from runtime.training.summary import outcome_of, progress_of
from runtime.training.tests import Tests


class Training(Activity):
    keeps_a_run = True

    def __init__(
        self,
        plan: Plan,
        supervisor: Supervisor,
        policy: PolicyThread,
        trainer: Trainer,
        writer: Writer,
        notices: Notices,
    ) -> None:
        run, learning, tell = plan.settings, plan.algorithm_settings, notices.tell
        self._task, self._settings, self._tell = plan.task, run, tell
        self._supervisor, self._policy, self._trainer = supervisor, policy, trainer
        self.stored, self.history = writer.store.run, History()
        self.schedule = Schedule(run, learning, plan.task.mode, self.stored.imported_steps)
        self._checkpoints = Checkpoints(trainer, writer, tell)
        self._journal = Journal(writer, self.history, plan.task, plan.reward)
        self._tests = Tests(self.history, run.test_episodes or 0, self.schedule.confirms)
        self._corrections = Corrections(self._checkpoints, self._journal, self.history, tell)
        self._wait = LearnerWait(trainer, supervisor)
        self._always_waits = trainer.lockstep or learning.learn == "between_episodes"
        """Each episode waits for the learner."""
        self._unsaved: Recorder | None = None
        self._committing = False
        self._saved: asyncio.Future[None] = asyncio.Future()
        self.ends_the_run: Callable[[Line], Awaitable[bool]] | None = None
        """Is asked after each episode, while the robot stands."""

    async def open(self, *, again: bool = False) -> None:
        """Take the history and the learner's state from the run directory."""
        self.history.replace(await self._checkpoints.restore())
        self._trainer.allow(self.schedule.allowance(self.history))
        self._tests.go_on(await self._checkpoints.latest_policy())
        if (robot := as_robot(self._task)) and robot.simulator:
            last = self.history.last_learned
            with contextlib.suppress(RefusedError):  # its file is damaged, as has been said
                robot.go_on_from(await self.episode(last) if last else None)
            if last and robot.mode.attended and not again:
                robot.return_to_training(self._settings.seed)  # no reset moves it, in a rehearsal

    async def run(self, spawn: Spawn) -> None:
        spawn(self._trainer.run())
        spawn(self._checkpoints.back_up_every(self._settings.backup_s))
        supervisor, tests, battery_low = self._supervisor, self._tests, False
        while True:
            was_low, battery_low = battery_low, supervisor.state.hazard is Ending.LOW_BATTERY
            if battery_low and not was_low:
                self._checkpoints.ask_for_backup()
            if self._corrections:
                supervisor.hold("undoing")
                await self._corrections.make(self._reopen)
            elif not tests.number and (tests.wanted or self.schedule.test_due(self.history)):
                if await self._wait.caught_up():
                    number = tests.begin(self._trainer.published.weights)
                    await self._checkpoints.keep_policy(number, tests.weights)
            elif not tests.number and self.schedule.finished(self.history):
                if await self._wait.caught_up():
                    return
            elif self._always_waits and self._trainer.behind and supervisor.state.driver != "human":
                await self._wait.caught_up()
            elif supervisor.state.driver:
                supervisor.hold(None)
                number = self.history.next_number
                await self._play_episode(spawn)
                if self.ends_the_run and self.history.next_number > number:
                    supervisor.hold("waiting")
                    if await self.ends_the_run(self.history.lines[-1]):
                        return
            else:
                supervisor.hold(None)
                supervisor.changed.clear()
                await supervisor.changed.wait()

    def check(self) -> None:
        self._trainer.check()
        self._policy.check()

    async def finish(self) -> None:
        if self._unsaved and not self._committing:
            await self._save(self._unsaved, None)
        settle(self._saved, None)
        self.history.replace(await self._checkpoints.close())

    def outcome(self) -> Outcome:
        return outcome_of(self.schedule, self._tests, self.history, self._task, self.stored.path)

    def offers(self) -> dict[str, Offer]:
        unsaved, testing = bool(self._unsaved), self._tests.number or self._tests.wanted
        return {
            "undo": self._corrections.undo_offer(unsaved),
            "trim": self._corrections.trim_offer(unsaved or self._supervisor.state.moving),
            "test": Offer("Test", "A test is under way." if testing else None),
            "checkpoint": Offer("Checkpoint", anyone=True),
            "quit": Offer("Save and quit"),
        }

    def command(self, command: Command) -> asyncio.Future[None] | None:
        match command.command:
            case "stop" | "pause" | "estop" if self._unsaved is not None:
                return asyncio.shield(self._saved)  # so that the next command finds the episode
            case "test":
                self._tests.wanted = True
                self._supervisor.changed.set()
            case "checkpoint":
                return self._checkpoints.ask_for_backup()
            case "undo" | "trim" as name:
                fixes, unsaved = self._corrections, bool(self._unsaved)
                done = fixes.undo(unsaved) if name == "undo" else fixes.trim(command.steps)
                self._supervisor.hold("undoing")
                return done
        return None

    async def episode(self, number: int) -> Episode:
        return await self._checkpoints.episode(number)

    def amend(self, status: dict[str, Any]) -> None:
        recorder, latest, allowance = self._unsaved, self._trainer.latest, self._trainer.allowance
        if status["phase"] == "waiting" and self._tests.number and self._task.mode.attended:
            status["phase"] = "test"
        if recorder:  # it counts as running until it is saved
            status |= {"episode": self.history.next_number, "episode_steps": len(recorder)}
            status["steps"] += len(recorder) * (recorder.kind in ("warmup", "train"))
            status["stops"] += int(recorder.moments[0].signals.get("helped", 0))
        status["timing"]["learner_cpu_s"] = round(latest.cpu_s, 3)
        status |= {
            "updates": latest.updates,
            "updates_due": max(0, allowance - latest.updates),
            "last_step": self.schedule.last_step,
            "progress": progress_of(self.schedule, self._tests, status["steps"], self._task),
            "metrics": latest.metrics,
            "run_dir": str(self.stored.path),
        }
        if status["phase"] == "learning" and self._task.mode.real_time:
            status["progress"] = self._wait.progress()

    async def _play_episode(self, spawn: Spawn) -> None:
        driver, trainer = self._supervisor.state.driver, self._trainer
        if self._always_waits and driver == "policy":
            await trainer.catch_up()  # it has, and this takes its weights
        kind: Kind = "warmup" if self.schedule.acts_at_random(self.history) else "train"
        kind = "demo" if driver == "human" else "test" if self._tests.number else kind
        recorder = Recorder(kind, self._task.format.observation.stack)
        stream = Stream(recorder, trainer, self.schedule, self.history)
        script = await self._script(kind, stream)
        if self._supervisor.state.driver != driver or self._corrections:
            return
        if kind != "test" or self._task.mode.attended:
            spawn(self._checkpoints.keep_undo_point(trainer.state(), self.history.next_number))
        self._unsaved, self._saved = recorder, asyncio.Future()
        await self._supervisor.play(script, recorder)
        if self._always_waits and recorder and kind != "test" and not self._corrections:
            self._wait.hold()
        await self._save(recorder, stream)
        settle(self._saved, None)

    async def _script(self, kind: Kind, stream: Stream) -> Script:
        history, act, by_hand = self.history, self._policy.act, self._supervisor.by_hand
        world_seed, policy_seed = seeds_of(self._settings.seed, history.next_number)
        if kind == "demo":
            return Script(by_hand, "here", world_seed, after_step=stream.after_step)
        testing = kind == "test"
        weights = self._tests.weights if testing else self._trainer.published.weights
        await self._policy.begin(policy_seed, weights, not testing, history.episodes, history.steps)
        if testing:
            return Script(partial(act, weights=weights), "test", world_seed)
        explore = self._policy.act_promptly if self._task.mode.real_time else act
        return Script(
            RandomActions(self._task.format, self.schedule.learning, policy_seed)
            if kind == "warmup"
            else lambda observation: explore(observation, self._trainer.published.weights),
            "train",
            world_seed,
            *self.schedule.episode_limit(history),
            after_step=stream.after_step,
            extras=dict if kind == "warmup" else self._policy.extras,
        )

    async def _save(self, recorder: Recorder, stream: Stream | None) -> None:
        """`stream` is None once the run has ended."""
        if not recorder:
            self._unsaved = None
            return
        trainer, mode = self._trainer, self._supervisor.state.mode
        if trainer.lockstep and mode == "policy":
            await trainer.catch_up()
        episode, test = recorder.episode(), self._tests.number if recorder.kind == "test" else None
        exploration = self._policy.metrics if episode.kind == "train" else {}
        line = self._journal.line(episode, trainer.published, exploration, test)
        if test:
            line = self._tests.judged(line, self._task.goal)
        elif stream and mode != "closed":
            stream.send_the_rest()
        self._committing = True
        await self._journal.add(episode, line, trainer.latest.cpu_s)
        self._unsaved, self._committing = None, False
        trainer.allow(self.schedule.allowance(self.history))
        if line.result and stream:
            self._tell(self.history.describe_test(line.result))
            self._supervisor.hold("saving")
            await self._checkpoints.back_up()

    async def _reopen(self, first_changed: int) -> str:
        """Says what has become of a test that lost episodes."""
        tests, undone = self._tests, [x for x in self.history.lines if x.episode >= first_changed]
        touched = tests.number or any(line.test for line in undone)
        tests.wanted |= bool(undone) and undone[0].test == first_changed
        await self.open(again=True)
        if tests.number:
            return "The test goes on, after {} of its {} episodes.".format(*tests.tally)
        if tests.wanted:
            return "The test begins again."
        return "The test after it is dropped too." if touched else ""
