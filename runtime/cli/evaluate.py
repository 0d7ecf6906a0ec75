import asyncio
import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from runtime.cli import options
from runtime.errors import UserError, counted
from runtime.preload import preload


def evaluate(
    context: typer.Context,
    run: options.RunDir,
    best: options.Best = False,
    episodes: Annotated[int, typer.Option(min=1, metavar="N", help="How many to drive.")] = 10,
    reward: options.Reward = None,
    robot: options.Robot = None,
    address: options.Address = None,
    body: options.Body = None,
    track: options.Track = None,
    home: options.Home = None,
    realtime: options.Realtime = False,
    hands_free: options.HandsFree = False,
    seed: options.Seed = None,
    sets: options.Set = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    gif: Annotated[
        Path | None, options.path("The first episode's film. Default: RUN/eval.gif.", "FILE")
    ] = None,
    port: options.Port = None,
    host: options.Host = None,
) -> None:
    """Measure a run's greedy policy, on any track or robot."""
    preload("runtime.analysis.evaluation")
    from runtime.acting.trained import TrainedPolicy
    from runtime.analysis.evaluation import Evaluation, task_settings
    from runtime.analysis.film import film
    from runtime.driving.task import as_robot, fit_to
    from runtime.foreground.job import Foreground
    from runtime.storage import files, outputs
    from runtime.storage.reader import Run, to_stderr
    from runtime.training.tasks import set_up

    if gif:
        outputs.check(gif)
    policy = TrainedPolicy(Run(run), best=best)
    setup = set_up(task_settings(policy.run, options.gather(context.params)))
    settings, task, *_ = setup
    fit_to(task, policy.run.task, run)
    task.format = task.format.converting_like(policy.run.task)

    with closing(task), closing(Foreground(task, settings, to_stderr=True)) as foreground:
        evaluation = Evaluation(foreground.supervisor, setup, policy, episodes)
        exit_code = foreground.run(lambda: asyncio.sleep(0, evaluation))

    results = evaluation.results()
    if evaluation.first and "image" in evaluation.first.frames:
        driven = as_robot(task)
        data = film(evaluation.first, driven.robot if driven else None)
        path = gif or outputs.spare(outputs.default_place(policy.run.path, files.EVAL_FILM))
        try:
            outputs.write({path: data})
            results["gif"] = str(path)
        except UserError as error:  # the figures may have cost a robot's time
            to_stderr(f"the film is not saved: {error}")
    print(json.dumps(results, indent=2) if as_json else _table(results))
    raise typer.Exit(exit_code)


def _table(results: dict[str, Any]) -> str:
    laps = f", {results['lapped']} lapped" if "lapped" in results else ""
    rows = [f"{counted(results['episodes'], 'episode')}{laps}"]
    rows.append(" " * 16 + "".join(f"{name:>10}" for name in ("mean", "std", "min", "max")))
    for name, figures in results.items():
        if isinstance(figures, dict):
            rows.append(f"{name:16}" + "".join(f"{value:10,.2f}" for value in figures.values()))
    return "\n".join(rows + ([f"Film: {results['gif']}"] if "gif" in results else []))
