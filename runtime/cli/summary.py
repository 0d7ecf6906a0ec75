"""What a run says when it ends."""

import shlex
from typing import TYPE_CHECKING

from runtime.analysis.film import film
from runtime.storage import files, outputs
from runtime.task import Task

if TYPE_CHECKING:
    from runtime.training.phases import Training


def summarise(training: "Training", task: Task) -> str:
    history, schedule, run = training.history, training.schedule, training.stored
    finished, robot = schedule.finished(history), getattr(task, "robot", None)
    if not finished:
        verdict = "Saved"
    elif history.solved:
        verdict = "Solved"
    elif schedule.stops_when_solved and (robot or task.goal.mean_return is not None):
        verdict = "Not solved within the budget"
    else:
        verdict = "Finished"
    effort = f"{history.steps:,} steps in {history.episodes:,} episodes"
    if robot:
        effort += f", {history.driving_s:,.0f} s of driving, {history.stops} stops"
    rows = [f"{verdict}: {effort}."]

    if history.result:
        rows.append(history.describe_test(history.result))
        if finished and robot:
            path = run.path / files.LAP_FILM
            outputs.write({path: film(run.episode(history.test), robot)})
            rows.append(f"Film of {'a lap' if history.solved else 'the last test'}: {path}")

    folder = shlex.quote(run.path.as_posix())
    more_steps = f" --steps {max(2 * history.steps, 1000)}" if finished else ""
    tries = [f"report {folder}", f"resume {folder}{more_steps}"]
    if finished and robot and history.solved:
        elsewhere = " --track kidney" if "track" in robot.Settings.model_fields else ""
        tries = [f"eval {folder}{elsewhere}", tries[0], "--realtime --operator manual"]
    return "\n".join(["", *rows, "Try next:", *(f"  python -m runtime {each}" for each in tries)])
