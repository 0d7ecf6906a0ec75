import typer

from runtime.cli import options


def resume(
    context: typer.Context,
    run: options.RunDir,
    steps: options.Steps = None,
    address: options.Address = None,
    device: options.Device = None,
    port: options.Port = None,
    host: options.Host = None,
    sets: options.Set = None,
) -> None:
    """Go on with a run, with its own settings."""
    from runtime.foreground.training import go_on

    raise typer.Exit(go_on(run, options.gather(context.params)))
