"""Vector and the Donkey Car."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.learning import DRIVER, FEW, FRESH_SEEDS, steps_row
from benchmarks.realtime import over_a_link
from benchmarks.table import Row, span
from benchmarks.trials import Result, remembered, summary_of, train
from harness import judge
from harness.job import cli, sets
from runtime import load_policy
from runtime.driving.demonstrations import demonstrations
from runtime.settings.config import Assignment
from runtime.training.tasks import set_up

SEEDS = FRESH_SEEDS[:5]
OBSTACLE_STEPS, OBSTACLE_EPISODES = 10_000, 50
TAUGHT_FRAMES = 700


def bodies(folder: Path) -> Iterator[Row]:
    for body in ("vector", "donkey"):
        results = [train(seed, body=body, budget_steps=3000) for seed in SEEDS]
        yield steps_row(f"{body}: steps to solved", results)
        yield Row(f"{body}: stops", span(result["stops"] for result in results))
    laps = judge.laps(load_policy("starter"), 30, body="vector", range_sensor=False)
    yield Row("the starter's laps of 30 on Vector", str(sum(laps)))


def bodies_over_links(folder: Path) -> Iterator[Row]:
    for robot in ("vector", "donkey"):
        results = [over_a_link(robot, seed) for seed in FEW]
        yield steps_row(f"steps to solved through `--robot {robot}`", results)


@remembered
def among_obstacles(seed: int, range_sensor: bool) -> Result:
    """It trains until it is solved, and is then judged on new episodes."""
    world = {"body": "vector", "obstacles": True, "range_sensor": range_sensor}
    with tempfile.TemporaryDirectory() as run:
        given = sets(**world, seed=seed, budget_steps=OBSTACLE_STEPS, port=0)
        cli("--run-dir", run, *given)
        summary = summary_of(Path(run))
        policy, env = load_policy(run), gymnasium.make(DRIVER, max_episode_steps=-1, **world)
    goal = env.unwrapped.goal
    env = gymnasium.wrappers.TimeLimit(env, goal.time_limit_steps)
    ends = [judge.play(env, policy, start, test=True)[1] for start in range(OBSTACLE_EPISODES)]
    return summary | {
        "avoided": sum(end["things_avoided"] for end in ends),
        "hit": sum(end.get("ended_by") == "collided" for end in ends),
        "laps": sum(end["progress_mm"] >= goal.advance_mm for end in ends),
    }


def obstacles(folder: Path) -> Iterator[Row]:
    for range_sensor, name in [(True, "with the range"), (False, "without")]:
        results = [among_obstacles(seed, range_sensor) for seed in FEW]
        yield steps_row(f"{name}: steps to solved", results)
        yield Row(f"{name}: stops", span(r["stops"] for r in results))
        shares = (100 * r["avoided"] / (r["avoided"] + r["hit"]) for r in results)
        yield Row(f"{name}: obstacles avoided, %", span(shares))
        yield Row(f"{name}: laps of {OBSTACLE_EPISODES}", span(r["laps"] for r in results))


@remembered
def from_a_tub(tub: str, seed: int) -> Result:
    """It is judged on frames that it never saw, with its own last commands."""
    with tempfile.TemporaryDirectory() as folder:
        taught, run = Path(shutil.copytree(tub, Path(folder, "tub"))), Path(folder, "run")
        *lines, last = (taught / "manifest.json").read_text().splitlines()
        contents = json.loads(last)
        contents["deleted_indexes"] = list(range(TAUGHT_FRAMES, contents["current_index"]))
        (taught / "manifest.json").write_text("\n".join([*lines, json.dumps(contents)]))
        given = sets(seed=seed, steps=0, test_episodes=0, port=0)
        cli("--body", "donkey", "--replay-from", taught, "--run-dir", run, *given)
        policy = load_policy(run)
    (drive,) = demonstrations(Path(tub), set_up([Assignment("robot", "donkey")]).task, frozenset())
    steering = [
        policy(drive.observation(i, 2)["image"])[1] for i in range(TAUGHT_FRAMES, len(drive))
    ]
    return {"correlation": np.corrcoef(steering, drive.actions[TAUGHT_FRAMES:, 1])[0, 1]}


def tub(folder: Path) -> Iterator[Row]:
    """Needs DONKEY_TUB: the folder of the sample tub from donkeycar's repository."""
    if path := os.environ.get("DONKEY_TUB"):
        found = (from_a_tub(path, seed)["correlation"] for seed in FEW)
        yield Row("correlation with the driver's steering, on unseen frames", span(found, 3))
