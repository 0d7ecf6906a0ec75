import signal
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from runtime.cli import options
from runtime.cli.options import text
from runtime.errors import UserError, require_extra


def sweep(
    context: typer.Context,
    seeds: Annotated[str, typer.Option(metavar="LIST", help="Such as 0-4, or 1,5,9.")] = "0",
    grid: Annotated[list[str] | None, text("Try each of these values.", "KEY=A,B")] = None,
    search: Annotated[list[str] | None, text("Search this range.", "KEY=LOW:HIGH[:log]")] = None,
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Points in a search.")] = 20,
    objective: Annotated[
        Literal["score", "solved"],
        typer.Option(help="Search for the best last test, or the fewest steps to solved."),
    ] = "score",
    out: Annotated[Path | None, options.path("Default: a folder under sweeps/.", "DIR")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Runs at a time. Default: one a core.")
    ] = None,
    scheduler: Annotated[str | None, text("Run on this Dask cluster.", "ADDRESS")] = None,
    plugin: options.Plugin = None,
    reward: options.Reward = None,
    body: options.Body = None,
    track: options.Track = None,
    home: options.Home = None,
    env: options.Env = None,
    pixels: options.Pixels = False,
    steps: options.Steps = None,
    preset: options.Preset = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Train over seeds, a grid or a search, then report. Run it again to go on."""
    require_extra("sweep", "sweep", "optuna", "distributed", "matplotlib")
    from runtime.analysis.sweep.runner import Sweep
    from runtime.analysis.sweep.space import MAX_RUNS, Space, parse_axes, parse_seeds
    from runtime.analysis.sweep.workers import Cluster, Workers
    from runtime.storage.claim import lock
    from runtime.storage.files import disk_errors

    values, ranges = parse_axes(grid or [], search or [])
    varied = {"seeds": parse_seeds(seeds), "grid": values, "ranges": ranges}
    space = Space(base=options.gather(context.params), trials=trials, objective=objective, **varied)
    if "seed" in [*values, *ranges, *(key for key, _, origin in space.base if origin == "typed")]:
        raise UserError("a sweep takes its seeds from --seeds")
    if (runs := space.size * len(space.seeds)) > MAX_RUNS:
        raise UserError(f"that is {runs:,} runs; the limit is {MAX_RUNS:,}")
    plan = Sweep(space, out)
    out = plan.folder

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Cluster(scheduler, workers) if scheduler else Workers(workers)) as pool:
        with disk_errors(out):
            out.mkdir(parents=True, exist_ok=True)
        held = lock(out)
        print(f"Sweep: {out}", flush=True)
        plan.run(pool, lambda message: print(message, flush=True))
    print(f"Report: {plan.report()}")
    held.release()
