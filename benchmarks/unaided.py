"""The starter policy, the lane estimate and hands-free training, in scenes never trained on."""

import itertools
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.homes import MUJOCO, SEEDS
from benchmarks.learning import steps_row
from benchmarks.realtime import EMULATORS
from benchmarks.table import Row, span
from benchmarks.trials import Result, remembered, summary_of, train
from hardware.robot import Reading
from hardware.sim.homes import HOMES
from hardware.sim.random_scenes import random_scene
from hardware.sim.world import World
from harness import judge
from harness.job import PROBE, Job, cli, lines_of, sets
from harness.tracking import watched_drive
from runtime import load_policy
from runtime.driving.lane_tracker import SURE, LaneTracker
from runtime.storage.reader import Run

SCENES = range(100, 120)
WRONG_MM = 15


def starter(folder: Path) -> Iterator[Row]:
    policy = load_policy("starter")
    for home in HOMES:
        yield Row(
            f"{home}: the starter's laps of 100", str(sum(judge.laps(policy, 100, home=home)))
        )
    figures = json.loads(cli("eval", "starter", "--robot", MUJOCO, "--json", cwd=folder).stdout)
    yield Row("its laps of 10 in MuJoCo", str(figures["lapped"]))
    laps = [lap for scene in SCENES for lap in judge.laps(policy, 5, scene, scene=scene)]
    yield Row(f"its laps in {len(SCENES)} scenes", f"{sum(laps)} of {len(laps)}")
    tracks = ("oval", "kidney", "serpentine")
    laps = [lap for track in tracks for lap in judge.laps(policy, 5, track=track)]
    yield Row("on the other built-in tracks", f"{sum(laps)} of {len(laps)}")


def fine_tuning(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        tests = train(SEEDS[0], home=home, start_from="starter", steps=2500)["tests"]
        laps = ", ".join(str(test["laps"]) for test in tests)
        yield Row(f"{home}: `--from starter`, laps of 10 in each test to 2,500 steps", laps)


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


def _errors_row(where: str, errors_mm: list[float], confidences: list[float]) -> Row:
    errors, sure = np.array(errors_mm), np.array(confidences) > SURE
    wrong = np.mean(sure & (errors > WRONG_MM))
    figures = f"{np.median(errors):.1f} mm; {sure.mean():.0%}; {wrong:.1%}"
    return Row(f"{where}: median error; sure; sure and over {WRONG_MM} mm wrong", figures)


def lane_on_odd_floors(folder: Path) -> Iterator[Row]:
    """The network was trained on no chequers and no stripes."""
    policy = load_policy("starter")
    for marks, taped in itertools.product(("chequers", "stripes"), (True, False)):
        drives = []
        for scene in map(random_scene, SCENES):
            world = World(replace(scene, surface=replace(scene.surface, marks=marks, taped=taped)))
            drives += [watched_drive(world, policy, 0.15, seed) for seed in range(2)]
        figures = ([x for d in drives for x in d[key]] for key in ("errors_mm", "confidences"))
        yield _errors_row(marks + ", no tape" * (not taped), *figures)


def lane(folder: Path) -> Iterator[Row]:
    """First over the starter's drives with its exploration noise on, then in random scenes."""
    tasks = {home: ["--home", home] for home in HOMES} | {"MuJoCo": ["--robot", MUJOCO]}
    frozen = sets(updates_per_step=0, test_episodes=0, episode_steps=450)
    for name, task in tasks.items():
        cli("--from", "starter", *task, "--steps", 2500, "--run-dir", folder / name, *frozen)
        run, tracker, errors_mm, confidences = (
            Run(folder / name),
            LaneTracker(overrides=True),
            [],
            [],
        )
        for episode in (run.episode(line.episode) for line in run.lines()):
            tracker.forget()
            for moment, frame in enumerate(episode.frames["image"]):
                signals = {key: values[moment] for key, values in episode.signals.items()}
                tracker.look(Reading(frame[0], 0, signals))
                errors_mm.append(abs(tracker.estimate.offset_mm - signals["lane_offset_mm"]))
                confidences.append(tracker.estimate.confidence)
        yield _errors_row(name, errors_mm, confidences)

    policy, calm, wild = load_policy("starter"), [], []
    for world in map(World, map(random_scene, SCENES)):
        calm += [watched_drive(world, policy, 0, seed) for seed in range(2)]
        wild += [watched_drive(world, policy, 0.25, seed) for seed in range(10)]
    exits = [drive for drive in wild if drive["left"]]
    noticed, early = (sum(drive[key] for drive in exits) for key in ("noticed", "false"))
    yield Row(
        "leaving noticed within 3 steps",
        f"{noticed} of {len(exits)}; {early} of those over 3 steps early",
    )
    false_stops, laps = (sum(drive[key] for drive in calm) for key in ("false", "laps"))
    yield Row("false stops while lapping", f"{false_stops} in {laps:.0f} laps")


@remembered
def unattended(home: str, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        task = ["--robot", PROBE, "--hands-free", *sets(home=home, budget_steps=3000)]
        cli(*task, "--seed", seed, "--run-dir", "run", "--port", 0, cwd=folder)
        notes, run = json.loads(Path(folder, "probe.json").read_text()), Path(folder, "run")
        lines = lines_of(run)
        return summary_of(run) | {
            "calls": sum(line["helped"] for line in lines),
            "farthest_mm": notes["farthest_mm"],
            "backing_steps": len(notes["commands"]) - sum(line["steps"] for line in lines),
        }


def hands_free(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        results = [unattended(home, seed) for seed in SEEDS]
        yield steps_row(f"{home}: steps to solved, hands-free", results)
        yield Row(f"{home}: steps to stop and back up", span(r["backing_steps"] for r in results))
        yield Row(f"{home}: calls for help", ", ".join(str(r["calls"]) for r in results))
        yield Row(f"{home}: farthest from the centre, mm", span(r["farthest_mm"] for r in results))
