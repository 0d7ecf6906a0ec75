"""What the main command and `resume` share."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from runtime.errors import UserError
from runtime.learning.process import LearnerProcess
from runtime.settings.config import Assignment

if TYPE_CHECKING:
    from runtime.storage.reader import Run
    from runtime.storage.store import Store
    from runtime.training.phases import Training
    from runtime.training.plan import Plan

RESUME_MAY_CHANGE = ("steps", "address", "device", "threads", "port", "backup_s")


def start(assignments: Sequence[Assignment], run_dir: Path | None, *, summary: bool = True) -> int:
    with LearnerProcess() as learner:
        # These imports take a second, which the learner spends on its own.
        from runtime.storage.claim import check_free
        from runtime.training.plan import new_plan

        if run_dir:
            check_free(run_dir)
        return _train(learner, new_plan(assignments), lambda warn: run_dir, summary)


def go_on(run_dir: Path, changes: Sequence[Assignment], *, summary: bool = True) -> int:
    with LearnerProcess() as learner:
        from runtime.settings.run import RunSettings
        from runtime.storage.carry import carried_over
        from runtime.storage.claim import lock
        from runtime.storage.reader import STARTER, Run
        from runtime.storage.store import Store
        from runtime.training.plan import make_plan

        run = Run(run_dir)
        if run.path == STARTER:
            raise UserError("the starter stays as it is; train on from it with --from starter")
        held = lock(run.path)
        _check_changes(run, changes)
        plan = make_plan(carried_over(run, RunSettings.model_fields, changes), run)
        return _train(learner, plan, lambda warn: Store(run.path, held, warn), summary)


def _check_changes(run: "Run", changes: Sequence[Assignment]) -> None:
    from runtime.storage.carry import safety_settings

    allowed = [*RESUME_MAY_CHANGE, *safety_settings(run)]
    for key, value, _ in changes:
        if key.rpartition(".")[2] not in allowed:
            raise UserError(
                f"a run keeps its {key}; resume may change {', '.join(allowed)}."
                f" For anything else, start a new run --from {run.path}"
            )
        if key == "steps" and isinstance(value, int | float):
            taken = max((line.total_steps for line in run.lines()), default=0)
            if value < taken:
                raise UserError(f"--steps is the new total, and {run.path} has {taken:,} already")


def _train(
    learner: LearnerProcess,
    plan: "Plan",
    place: "Callable[[Callable[[str], None]], Store | Path | None]",
    summary: bool,
) -> int:
    """Returns the exit code."""
    from runtime.cli.foreground import Foreground
    from runtime.cli.summary import summarise

    training = None
    with (
        closing(plan.task),
        Foreground(plan.task, plan.settings) as foreground,
        ExitStack() as exits,
    ):
        from runtime.training.launch import open_training

        notices = foreground.notices
        opened = place(notices.tell)

        async def prepare() -> "Training":
            nonlocal training
            training = await open_training(
                plan, learner, opened, foreground.supervisor, notices, exits
            )
            return training

        foreground.run(prepare)
    if training and summary:
        print(summarise(training, plan.task))
    return foreground.exit_code
