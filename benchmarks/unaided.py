"""The starter policy, the lane estimate and hands-free training, in scenes never trained on."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.learning import steps_row
from benchmarks.realtime import EMULATORS
from benchmarks.table import Row, span
from benchmarks.trials import Result, remembered, summary_of
from hardware.sim.scene import random_scene
from hardware.sim.world import World
from harness import judge
from harness.job import PROBE, Job, cli, lines_of, sets
from harness.tracking import watched_drive
from runtime import load_policy

SCENES = range(100, 120)


def starter(folder: Path) -> Iterator[Row]:
    policy = load_policy("starter")
    laps = [lap for scene in SCENES for lap in judge.laps(policy, 10, scene, scene=scene)]
    yield Row(f"the starter's laps in {len(SCENES)} scenes", f"{sum(laps)} of {len(laps)}")
    laps = [
        lap
        for track in ("thesis", "oval", "kidney", "serpentine")
        for lap in judge.laps(policy, 5, track=track)
    ]
    yield Row("on the four built-in tracks", f"{sum(laps)} of {len(laps)}")


def starter_over_links(folder: Path) -> Iterator[Row]:
    for robot, emulator_class in EMULATORS.items():
        laps = []
        for scene in SCENES[:3]:
            with emulator_class(World(random_scene(scene))) as emulator:
                link = ["--robot", robot, "--address", emulator.address, "--port", 0]
                with (
                    Job("eval", "starter", "--episodes", 1, *link, cwd=folder) as job,
                    job.present(),
                ):
                    job.send("start")
                    while job.process.poll() is None and not emulator.world.failure:
                        time.sleep(0.02)
                    laps.append(emulator.world.progress_mm >= 3000)
        yield Row(
            f"the starter's drives of 3 m through `--robot {robot}`", f"{sum(laps)} of {len(laps)}"
        )


def lane(folder: Path, scenes: range = SCENES) -> Iterator[Row]:
    policy, calm, wild = load_policy("starter"), [], []
    for world in (World(random_scene(scene)) for scene in scenes):
        calm += [watched_drive(world, policy, 0, seed) for seed in range(3)]
        wild += [watched_drive(world, policy, 0.25, seed) for seed in range(10)]
    for name, drives in [("lapping", calm), ("driving erratically", wild)]:
        median, p90 = np.percentile(
            [error for drive in drives for error in drive["errors_mm"]], [50, 90]
        )
        yield Row(f"offset error while {name}", f"median {median:.1f} mm, 90% within {p90:.1f}")
    exits = [drive for drive in wild if drive["left"]]
    noticed, early = (sum(drive[key] for drive in exits) for key in ("noticed", "false"))
    yield Row(
        "leaving noticed within 3 steps",
        f"{noticed} of {len(exits)}; {early} of those over 3 steps early",
    )
    false_stops, laps = (sum(drive[key] for drive in calm) for key in ("false", "laps"))
    yield Row("false stops while lapping", f"{false_stops} in {laps:.0f} laps")


@remembered
def unattended(scene: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        task = ["--robot", PROBE, "--hands-free", *sets(scene=scene, budget_steps=4000)]
        cli(*task, "--seed", scene, "--run-dir", "run", "--port", 0, cwd=folder)
        notes, run = json.loads(Path(folder, "probe.json").read_text()), Path(folder, "run")
        lines = lines_of(run)
        return summary_of(run) | {
            "calls": sum(line["helped"] for line in lines),
            "farthest_mm": notes["farthest_mm"],
            "backing_steps": len(notes["commands"]) - sum(line["steps"] for line in lines),
        }


def hands_free(folder: Path) -> Iterator[Row]:
    results = [unattended(scene) for scene in SCENES[:5]]
    yield steps_row("steps to solved, hands-free", results)
    yield Row("further steps spent stopping and backing", span(r["backing_steps"] for r in results))
    yield Row("calls for help, by seed", ", ".join(str(result["calls"]) for result in results))
    yield Row("farthest from the lane's centre, mm", span(r["farthest_mm"] for r in results))
