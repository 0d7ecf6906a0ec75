import asyncio
import signal
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options


def doctor(
    context: typer.Context,
    robot: options.Robot = None,
    address: options.Address = None,
    move: Annotated[bool, typer.Option("--move", help="Also steer left and right.")] = False,
    frame: Annotated[Path | None, options.path("Its picture. Default: doctor.png.", "FILE")] = None,
    sets: options.Set = None,
) -> None:
    """Check a robot step by step, and say how to mend what fails."""
    from hardware.doctor import examine
    from runtime.driving.task import RobotTask
    from runtime.storage import outputs
    from runtime.training.tasks import set_up

    _, task, *_ = set_up(options.gather(context.params))
    if not isinstance(task, RobotTask):
        raise typer.BadParameter("doctor checks robots, not envs")
    picture = frame or outputs.spare(Path("doctor.png"))

    async def check() -> bool:
        healthy = True
        async with aclosing(examine(task.robot, move, picture)) as findings:
            async for name, ok, text in findings:
                print(f"{'ok' if ok else 'FAIL':5}{name:12}{text}", flush=True)
                healthy &= ok
        return healthy

    # Like Ctrl-C, which asyncio turns into a cancellation that stops the treads.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with outputs.replacing(picture):
        raise typer.Exit(0 if asyncio.run(check()) else 1)
