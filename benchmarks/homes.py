"""Learning to drive in each home, and in MuJoCo."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.learning import FEW, FRESH_SEEDS, steps_row
from benchmarks.peer_driving import by_hand, peer_driving
from benchmarks.table import Row, span
from benchmarks.trials import Result, train
from hardware.sim.homes import HOMES
from harness import judge

MUJOCO = Path(__file__).parents[1].joinpath("examples", "mujoco_robot.py").as_posix()
SEEDS = FRESH_SEEDS[:5]


def ours(**task: str) -> list[Result]:
    return [train(seed, budget_steps=1500, **task) for seed in SEEDS]


def homes(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        results = ours(home=home)
        yield steps_row(f"{home}: steps to solved", results)
        yield Row(f"{home}: stops", span(result["stops"] for result in results))
        yield Row(f"{home}: CPU seconds", span((result["cpu_s"] for result in results), 1))
        speeds_mm_s = (mean(result["tests"][-1]["speeds_mm_s"]) for result in results)
        yield Row(f"{home}: speed then, mm/s", span(speeds_mm_s))
        laps = sum(judge.laps(by_hand, 20, home=home))
        yield Row(f"{home}: the hand controller's laps of 20", str(laps))


def homes_peer(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        sides = ours(home=home), [peer_driving(home, seed) for seed in FEW]
        capped = sum(not result["solved"] for result in sides[1])
        for key, name in [("steps", "steps"), ("stops", "stops"), ("cpu_s", "CPU seconds")]:
            mine, theirs = ([result[key] for result in side] for side in sides)
            yield Row(
                f"{home}: {name} to solved",
                span(mine, digits=int(key == "cpu_s")),
                span(theirs) + (f"; {capped} capped" if capped else ""),
                median(theirs) / median(mine),
            )


def mujoco(folder: Path) -> Iterator[Row]:
    yield steps_row("steps to solved in MuJoCo", ours(robot=MUJOCO))


def staying_solved(folder: Path) -> Iterator[Row]:
    for home in HOMES:
        later = []
        for seed in SEEDS:
            tests = train(seed, home=home, steps=5000)["tests"]
            first = next((i for i, test in enumerate(tests) if test["solved"]), 0)
            later += tests[first:]
        speeds_mm_s = [speed for test in later for speed in test["speeds_mm_s"]]
        laps = f"{sum(test['laps'] for test in later)} of {len(speeds_mm_s)}"
        measure = f"{home}: laps in tests from solved to 5,000 steps"
        yield Row(measure, f"{laps}, at {mean(speeds_mm_s):.0f} mm/s")
