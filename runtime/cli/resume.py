import typer

from runtime.cli import options


def resume(
    run: options.RunDir,
    steps: options.Steps = None,
    address: options.Address = None,
    device: options.Device = None,
    port: options.Port = None,
    host: options.Host = None,
    sets: options.Set = None,
) -> None:
    """Go on with a run, with its own settings."""
    from runtime.cli.training import go_on

    changes = options.gather(
        None, None, sets, steps=steps, address=address, device=device, port=port, host=host
    )
    raise typer.Exit(go_on(run, changes))
