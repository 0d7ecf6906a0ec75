"""How far a run is, and what it says when it ends."""

import shlex
from pathlib import Path
from typing import Any

from runtime.driving.task import as_robot
from runtime.errors import counted
from runtime.settings.resolve import DEFAULT_ROBOT
from runtime.storage.history import History
from runtime.supervision.activity import Outcome
from runtime.supervision.status import progress
from runtime.task import Task
from runtime.training.schedule import Schedule
from runtime.training.tests import Tests


def progress_of(schedule: Schedule, tests: Tests, steps: int, task: Task) -> dict[str, Any] | None:
    """Through the running test, or else towards the run's end."""
    if tests.number:
        done, total = tests.tally
        return progress(f"Test: episode {done + 1} of {total}", done, total)
    if not (last := schedule.last_step):
        return None
    ends = ", unless it is solved before" if _may_solve(schedule, task) else ""
    return progress(f"Step {steps:,} of {last:,}{ends}", steps, last)


def outcome_of(
    schedule: Schedule, tests: Tests, history: History, task: Task, run: Path
) -> Outcome:
    finished = schedule.finished(history) and not (tests.number or schedule.test_due(history))
    verdict = "Not solved within the budget" if _may_solve(schedule, task) else "Finished"
    verdict = "Saved" if not finished else "Solved" if history.solved else verdict
    effort = f"{counted(history.steps, 'step')} in {counted(history.episodes, 'episode')}"
    if robot := as_robot(task):
        stops = counted(history.stops + robot.calls, "stop")
        effort += f", {history.driving_s:,.0f} s of driving, {stops}"
    lines = [f"{effort}.", *([history.describe_test(history.result)] if history.result else [])]
    if tests.number:
        lines.append("A test has had {} of its {} episodes; resume goes on.".format(*tests.tally))

    folder = shlex.quote(run.as_posix())
    more_steps = f" --steps {max(2 * history.steps, 1000)}" if finished else ""
    tries = [f"report {folder}", f"resume {folder}{more_steps}"]
    if verdict == "Solved" and robot:
        elsewhere = " --track kidney" if "track" in robot.robot.Settings.model_fields else ""
        named = schedule.run.robot or DEFAULT_ROBOT
        same = "" if named == DEFAULT_ROBOT else f" --robot {shlex.quote(named)}"
        tries = [f"eval {folder}{elsewhere}", tries[0], f"--realtime --operator manual{same}"]
    return Outcome(verdict, lines, [f"python -m runtime {each}" for each in tries])


def _may_solve(schedule: Schedule, task: Task) -> bool:
    has_goal = task.goal.advance_mm is not None or task.goal.mean_return is not None
    return schedule.stops_when_solved and has_goal
