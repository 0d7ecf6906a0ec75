"""What a run says when it ends."""

import shlex
from typing import TYPE_CHECKING

from runtime.analysis.film import film
from runtime.control.history import describe_test
from runtime.plan import Plan
from runtime.storage import files, outputs

if TYPE_CHECKING:
    from runtime.control.session import Session


def summarise(session: "Session", plan: Plan) -> str:
    history, schedule, run = session.history, session.schedule, session.store.run
    finished, robot = schedule.finished(history), session.cockpit.robot
    if not finished:
        verdict = "Saved"
    elif history.solved:
        verdict = "Solved"
    elif schedule.stops_when_solved and (robot or plan.task.solved_return is not None):
        verdict = "Not solved within the budget"
    else:
        verdict = "Finished"
    effort = f"{history.steps:,} steps in {history.episodes:,} episodes"
    if robot:
        effort += f", {history.driving_s:,.0f} s of driving, {history.stops} stops"
    rows = [f"{verdict}: {effort}."]

    if test := history.last_test:
        rows.append(describe_test(test))
        episode = run.episode(test["test"]) if finished and robot else None
        if robot and episode:
            path = run.path / files.LAP_FILM
            outputs.write({path: film(episode, robot.simulator)})
            rows.append(f"Film of {'a lap' if history.solved else 'the last test'}: {path}")

    folder = shlex.quote(run.path.as_posix())
    more_steps = f" --steps {max(2 * history.steps, 1000)}" if finished else ""
    tries = [f"report {folder}", f"resume {folder}{more_steps}"]
    if finished and robot and history.solved:
        tries = [f"eval {folder} --track kidney", tries[0], "--realtime --operator manual"]
    return "\n".join(["", *rows, "Try next:", *(f"  python -m runtime {each}" for each in tries)])
