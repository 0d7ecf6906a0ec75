"""The main command."""

from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options
from runtime.cli.options import path, text


def train(
    context: typer.Context,
    plugin: options.Plugin = None,
    reward: options.Reward = None,
    robot: options.Robot = None,
    address: options.Address = None,
    body: options.Body = None,
    track: options.Track = None,
    home: options.Home = None,
    realtime: options.Realtime = False,
    operator: Annotated[str | None, text("manual: you start and stop episodes.", "WHO")] = None,
    hands_free: options.HandsFree = False,
    env: options.Env = None,
    pixels: options.Pixels = False,
    steps: options.Steps = None,
    seed: options.Seed = None,
    run_dir: Annotated[Path | None, path("Default: a new folder under runs/.", "DIR")] = None,
    start_from: Annotated[str | None, text("Take this run's weights.", "RUN", "--from")] = None,
    replay_from: Annotated[
        list[str] | None, text("Take this run's experience, or a tub's.", "RUN")
    ] = None,
    updates: Annotated[int | None, text("Updates on that experience, first.", "N")] = None,
    preset: options.Preset = None,
    config: options.Config = None,
    sets: options.Set = None,
    device: options.Device = None,
    port: options.Port = None,
    host: options.Host = None,
) -> None:
    """A small robot learns to drive a taped lane from its camera.

    With no command, this trains: in the simulator, until it laps, unless told otherwise.
    """
    if not context.invoked_subcommand:
        from runtime.foreground.training import start

        raise typer.Exit(start(options.gather(context.params), run_dir).exit_code)
    if any(map(options.is_given, context.params.values())):
        raise typer.BadParameter(f"options go after the command {context.invoked_subcommand}")
