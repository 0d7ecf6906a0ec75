"""What several test files share."""

import contextlib
import io
import json
import sys
from pathlib import Path
from subprocess import CompletedProcess
from unittest import mock

import numpy as np
from gymnasium.spaces import Box

import runtime
from hardware.cozmo.body import COZMO
from harness.job import sets
from runtime.cli import app
from runtime.driving import terms
from runtime.episode import Ending, Episode
from runtime.spaces.observations import ObservationFormat
from runtime.storage.lines import Line
from tests.forking import SERVER

ROOT = Path(__file__).parents[1]
FIXTURES = Path(__file__).with_name("fixtures")

SMALL = {"hidden": [16], "batch_size": 8, "updates_per_step": 0.5, "warmup_steps": 5}
LIGHT = sets(**SMALL)
"""A learner that costs little, for tests that are not about learning."""
REHEARSAL = ["--operator", "manual", "--port", 0, *LIGHT]
QUICK = ["--port", 0, *LIGHT, *sets(test_episodes=0)]


def command(*args, check=True):
    """Like `cli`, but in this process, which has imported torch already."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["runtime", *map(str, args)]),
        mock.patch("runtime.learning.process.PROCESSES", SERVER),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            app.run()
        except SystemExit as exit:
            done = CompletedProcess(args, exit.code or 0, out.getvalue(), err.getvalue())
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def train(**settings):
    """`runtime.train`, quietly, with a learner that is ready at once."""
    with mock.patch("runtime.learning.process.PROCESSES", SERVER):
        return runtime.train(**{"port": 0, "quiet": True, "test_episodes": 0} | settings)


def refusal(*args):
    """The one line with which a command fails."""
    done = command(*args, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("warning:")]
    return line


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_settings(run, **changes):
    """A dict goes into the section of that name."""
    manifest = json.loads((run / "run.json").read_text())
    for key, value in changes.items():
        old = manifest["settings"].get(key)
        manifest["settings"][key] = old | value if isinstance(old, dict) else value
    (run / "run.json").write_text(json.dumps(manifest))
    return run


def line_of(**values):
    plain = {"episode": 1, "kind": "train", "steps": 1, "return": 1, "ended_by": "stop"}
    return Line(**plain | {"duration_s": 1, "total_steps": 0, "updates": 0, "metrics": {}} | values)


def tiny_task(stack=2):
    small = ObservationFormat.of(Box(0, 255, (stack, 16, 16), np.uint8), stack)
    return terms.task_format(COZMO, stack, ["speed_mm_s"]).model_copy(update={"observation": small})


def tiny_episode(steps, ended_by="left_lane", first_value=0, kind="train"):
    """Each frame's left column holds its number, and its right column is 0."""
    frames = np.zeros((steps + 1, 1, 16, 16), np.uint8)
    frames[..., 0] = (first_value + 1 + np.arange(steps + 1))[:, None, None]
    actions = np.tile(np.float32([1.0, 0.5]), (steps, 1))
    signals = {"speed_mm_s": np.full(steps + 1, 150.0)}
    return Episode(
        kind,
        {"image": frames},
        signals,
        actions,
        np.full(steps, 1 / 15),
        ended_by and Ending(ended_by),
    )
