import asyncio
import shlex
import signal
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runtime.cli import options

if TYPE_CHECKING:
    from hardware.body import Body
    from hardware.doctor import Finding, Measured
    from hardware.robot import Reading

HEADING = "# Measured by `doctor --move`."


def doctor(
    context: typer.Context,
    robot: options.Robot = None,
    address: options.Address = None,
    body: options.Body = None,
    move: Annotated[bool, typer.Option("--move", help="Move a little, and measure it.")] = False,
    frame: Annotated[Path | None, options.path("Its picture. Default: doctor.png.", "FILE")] = None,
    save: Annotated[
        Path | None, options.path("The simulator's settings for it. Default: robot.toml.", "FILE")
    ] = None,
    sets: options.Set = None,
) -> None:
    """Check a robot step by step, and say how to mend what fails."""
    from hardware.doctor import Finding, can_be_simulated, examine
    from runtime.driving.task import as_robot, can_track_lane
    from runtime.storage import outputs
    from runtime.training.tasks import set_up

    if not (task := as_robot(set_up(options.gather(context.params)).task)):
        raise typer.BadParameter("doctor checks robots, not envs")
    simulable = can_be_simulated(task.robot)
    if save and not (move and simulable):
        raise typer.BadParameter("--save needs --move, and a robot of a kind that is simulated")
    picture, config = (
        frame or outputs.spare(Path("doctor.png")),
        save or outputs.spare(Path("robot.toml")),
    )
    outputs.check(config)
    read_lane = _lane if can_track_lane(task.robot) else None

    async def check() -> bool:
        healthy = True
        async with aclosing(examine(task.robot, move, picture, read_lane)) as findings:
            async for found in findings:
                if isinstance(found, Finding):
                    print(
                        f"{'ok' if found.ok else 'FAIL':5}{found.name:12}{found.text}", flush=True
                    )
                    healthy &= found.ok
                elif simulable:
                    outputs.write({config: _as_config(found, task.body).encode()})
                    typed = shlex.quote(config.as_posix())
                    if task.body.throttle and not task.simulator:
                        print(f"To drive it with that dead band, add: --config {typed}")
                    print(f"To simulate this robot: python -m runtime --config {typed}")
        return healthy

    # Like Ctrl-C, which asyncio turns into a cancellation that stops the treads.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with outputs.replacing(picture):
        raise typer.Exit(0 if asyncio.run(check()) else 1)


def _lane(readings: list[Reading]) -> Finding:
    from hardware.doctor import Finding
    from runtime.driving.lane_tracker import UNREADABLE, LaneTracker

    tracker = LaneTracker(overrides=True)
    for reading in readings:
        tracker.forget()  # as before hands-free is armed
        tracker.look(reading)
    sure = f"The lane estimate is {tracker.recent_confidence:.0%} sure here."
    if tracker.reads_the_floor:
        return Finding("lane", True, f"{sure} It can read this floor.")
    # Training with an operator does without it, so the robot is still fit to use.
    return Finding("lane", True, f"{sure} Hands-free would refuse. {UNREADABLE}")


def _as_config(found: Measured, body: Body) -> str:
    lines = [f"{name} = {value}" for name, value in found.items() if value is not None]
    if not body.throttle:
        return "\n".join([HEADING, "[sim]", f'body = "{body.name}"', *lines, ""])
    # A car itself needs its dead band too.
    sections = [f"[{body.name}]", *lines, "", "[sim]", f'body = "{body.name}"', *lines]
    return "\n".join([HEADING, *sections, ""])
