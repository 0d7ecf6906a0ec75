"""A robot's own recordings of a person's driving, as episodes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hardware.body import Body, Recorded
from hardware.robot import Reading
from runtime.driving import terms
from runtime.driving.task import RobotTask
from runtime.episode import Ending, Episode
from runtime.errors import UserError

MOST_STEPS = 1000
"""A longer drive becomes several episodes, so that few pictures are held at once."""


def demonstrations(folder: Path, task: RobotTask, signals: frozenset[str]) -> Iterator[Episode]:
    """`signals` are those that the reward needs."""
    if lacking := signals - terms.COMMAND_SIGNALS:
        raise UserError(f"{folder} did not record {min(lacking)}, which the reward needs")
    drives, notices = 0, list[str]()
    try:
        assert task.body.recordings
        for drive in _drives(task.body.recordings(folder, notices.append)):
            if len(drive) > 1:
                drives += 1
                yield _episode(drive, task.body)
    except ValueError as error:
        raise UserError(str(error)) from None
    if not drives:
        raise UserError(" ".join([f"{folder} has no driving to learn from.", *notices]))
    task.notices += notices


def _drives(records: Iterator[Recorded]) -> Iterator[list[Recorded]]:
    drive: list[Recorded] = []
    for record in records:
        if not record.goes_on or len(drive) > MOST_STEPS:
            yield drive
            drive = drive[-1:] if record.goes_on else []
        drive.append(record)
    yield drive


def _episode(drive: list[Recorded], body: Body) -> Episode:
    speeds = [None, *(record.speed for record in drive[:-1])]
    moments = [
        terms.moment_of(Reading(body.frame_of(record.picture), 0), body, speed)
        for record, speed in zip(drive, speeds, strict=True)
    ]
    return Episode(
        "demo",
        frames={"image": np.array([moment.frame["image"] for moment in moments])},
        signals={k: np.array([m.signals[k] for m in moments]) for k in moments[0].signals},
        actions=np.array([(record.speed, record.steering) for record in drive[:-1]], np.float32),
        durations_s=np.full(len(drive) - 1, body.step_s),
        ended_by=Ending.DEMO_DONE,
    )
