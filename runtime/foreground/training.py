"""What the main command, `resume` and `runtime.train` share."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from runtime.errors import UserError
from runtime.learning.process import LearnerProcess
from runtime.preload import preload
from runtime.settings.config import Assignment

if TYPE_CHECKING:
    from runtime.storage.lines import Line
    from runtime.storage.reader import Run
    from runtime.storage.rows import OnEpisode
    from runtime.storage.store import Store
    from runtime.task import Task
    from runtime.training.phases import Training
    from runtime.training.plan import Plan

RESUME_MAY_CHANGE = ("steps", "device", "threads", "port", "backup_s")
LAUNCH = "runtime.training.launch"
"""Importing it takes a second, which the learner spends on its own imports."""


class Caller(NamedTuple):
    """A script that trains."""

    on_episode: OnEpisode | None
    quiet: bool


class Ended(NamedTuple):
    exit_code: int
    run_dir: Path | None
    """None if it was ended before anything was written."""


def start(
    assignments: Sequence[Assignment],
    run_dir: Path | None,
    caller: Caller | None = None,
    *,
    summary: bool = True,
) -> Ended:
    with LearnerProcess() as learner:
        from runtime.storage.claim import check_free

        if run_dir:
            check_free(run_dir)
        preload(LAUNCH)
        from runtime.training.plan import new_plan

        return _train(
            learner,
            new_plan(assignments),
            run_dir,
            summary and not (caller and caller.quiet),
            caller,
        )


def go_on(run_dir: Path, changes: Sequence[Assignment], *, summary: bool = True) -> int:
    with LearnerProcess() as learner:
        from runtime.settings.run import RunSettings
        from runtime.storage.carry import carried_over
        from runtime.storage.claim import lock
        from runtime.storage.reader import STARTER, Run
        from runtime.storage.store import Store

        run = Run(run_dir)
        if run.path == STARTER:
            raise UserError("the starter stays as it is; train on from it with --from starter")
        held = lock(run.path)
        preload(LAUNCH)
        from runtime.training.plan import make_plan

        _check_changes(run, changes)
        plan = make_plan(carried_over(run, RunSettings.model_fields, changes), run)
        return _train(learner, plan, Store(run.path, held, run.warn), summary).exit_code


def _check_changes(run: Run, changes: Sequence[Assignment]) -> None:
    from runtime.settings.resolve import run_settings
    from runtime.storage.carry import drives_our_env, safety_settings

    of_a_robot = ["address", *safety_settings(run)]
    for key, *_ in changes:
        section, _, name = key.rpartition(".")
        foreign = section == "env_options" and not drives_our_env(run)
        if key not in RESUME_MAY_CHANGE and (foreign or name not in of_a_robot):
            raise UserError(
                f"a run keeps its {key}; resume may change {', '.join(RESUME_MAY_CHANGE)},"
                f" {', '.join(of_a_robot)}. For anything else, start a new run --from {run.path}"
            )
    steps = run_settings(changes).steps
    if steps is not None and steps < (taken := max([0, *(x.total_steps for x in run.lines())])):
        raise UserError(f"--steps is the new total, and {run.path} has {taken:,} already")


def _train(
    learner: LearnerProcess,
    plan: Plan,
    place: Store | Path | None,
    summary: bool,
    caller: Caller | None = None,
) -> Ended:
    import numpy as np

    from runtime.foreground.job import Foreground
    from runtime.storage.rows import row_of
    from runtime.training.launch import open_training

    training, (on_episode, quiet) = None, caller or Caller(None, False)

    async def ends_the_run(line: Line) -> bool:
        assert on_episode
        answer = await foreground.callers_thread.submit(on_episode, row_of(line))
        return isinstance(answer, bool | np.bool_) and bool(answer)  # a lambda may return anything

    async def prepare() -> Training:
        nonlocal training
        training = await open_training(
            plan, learner, place, foreground.supervisor, foreground.notices, exits
        )
        training.ends_the_run = ends_the_run if on_episode else None
        return training

    with ExitStack() as exits:
        exits.callback(plan.task.close)
        exits.callback((foreground := Foreground(plan.task, plan.settings, quiet=quiet)).close)
        exit_code = foreground.run(prepare, aside=bool(caller))
    if training and summary:
        _summarise(training, plan.task)
    return Ended(exit_code, training.stored.path if training else None)


def _summarise(training: Training, task: Task) -> None:
    from runtime.analysis.film import film
    from runtime.driving.task import as_robot
    from runtime.storage import files, outputs

    (verdict, lines, commands), run, history = training.outcome(), training.stored, training.history
    print(f"\n{verdict}: " + "\n".join(lines))
    if (driven := as_robot(task)) and history.result and verdict != "Saved":
        outputs.write({run.path / files.LAP_FILM: film(run.episode(history.test), driven.robot)})
        shown = "a lap" if history.solved else "the last test"
        print(f"Film of {shown}: {run.path / files.LAP_FILM}")
    print("Try next:", *commands, sep="\n  ")
