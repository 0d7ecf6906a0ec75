"""What the main command and `resume` share."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from runtime.config import Assignment, from_table
from runtime.errors import UserError
from runtime.learning.process import LearnerProcess


def start(assignments: Sequence[Assignment], run_dir: Path | None, *, summary: bool = True) -> int:
    with LearnerProcess() as learner:
        return _train(learner, assignments, run_dir, False, summary)


def go_on(run_dir: Path, changes: Sequence[Assignment], *, summary: bool = True) -> int:
    from runtime.storage.reader import STARTER, Run

    run = Run(run_dir)
    if run.path == STARTER:
        raise UserError("the starter stays as it is; train on from it with --from starter")
    run.check_plugins()
    assignments = [*from_table(run.settings), *changes]
    with LearnerProcess() as learner:
        return _train(learner, assignments, run_dir, True, summary)


def _train(
    learner: LearnerProcess,
    assignments: Sequence[Assignment],
    path: Path | None,
    resuming: bool,
    summary: bool,
) -> int:
    """Returns the exit code. These imports take a second, which the learner spends on its own."""
    from runtime.cli.foreground import Foreground
    from runtime.cli.summary import summarise
    from runtime.plan import make_plan, with_inherited
    from runtime.storage.store import Store, check_free, lock

    held = lock(path) if path and resuming else None
    if path and not resuming:
        check_free(path)
    plan = make_plan(assignments if resuming else with_inherited(assignments))
    with closing(plan.task), Foreground(plan.task, plan.settings) as foreground:
        from runtime.control.launch import train

        cockpit = foreground.cockpit
        place = Store(path, held, cockpit.tell) if path and held else path
        session = foreground.run(train(plan, learner, place, cockpit, foreground.services))
    if session and summary:
        print(summarise(session, plan))
    return foreground.exit_code
