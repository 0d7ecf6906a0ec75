"""What experience from elsewhere is worth: a demonstration, or another run's episodes."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.learning import FEW, TUNING_SEEDS, steps_row
from benchmarks.table import Row, span
from benchmarks.trials import Result, remembered, summary_of, train
from hardware.cozmo.body import COZMO, STEP_S, tread_speeds
from hardware.sim.robot import SimRobot
from hardware.sim.scripted import steering_for
from hardware.sim.settings import SimSettings
from harness.job import cli, sets
from runtime.acting.episode_loop import Recorder
from runtime.driving.terms import goal_of, moment_of
from runtime.episode import Ending
from runtime.settings.registry import reward
from runtime.storage.claim import lock
from runtime.storage.lines import Line
from runtime.storage.store import Store

FINE = {"test_every_steps": 25}


def scripted_lap(seed: int) -> Recorder:
    """At full speed, with a hand that wavers."""
    world, rng = SimRobot(SimSettings()).world, np.random.default_rng(seed)
    world.place(rng)
    recorder, waver = Recorder("demo", 2), 0.0
    recorder.moments.append(moment_of(world.read(), COZMO, None))
    while world.progress_mm < world.track.length_mm:
        waver = 0.8 * waver + rng.normal(0, 0.03)
        action = np.float32([1, steering_for(world.track, world.pose, 1) + waver])
        world.step(*tread_speeds(*action.tolist()))
        assert not world.failure
        recorder.actions.append(action)
        recorder.moments.append(moment_of(world.read(), COZMO, 1.0, STEP_S))
    recorder.ended_by = Ending.DEMO_DONE
    return recorder


@remembered
def after_a_demonstration(seed: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        taught, run, lap = Path(folder, "taught"), Path(folder, "run"), scripted_lap(seed).episode()
        cli("--steps", 0, "--run-dir", taught, *sets(test_episodes=0))
        with closing(Store(taught, lock(taught), print)) as store:
            place = {"episode": 1, "total_steps": 0, "updates": 0, "metrics": {}}
            line = Line.of(lap, reward("distance").cls(), goal_of(COZMO, None), **place)
            store.add_episode(lap, line, {})
        cli("--replay-from", taught, "--seed", seed, "--run-dir", run, *sets(**FINE))
        return summary_of(run) | {"demo_steps": len(lap)}


@remembered
def offline(seed: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        source, run = Path(folder, "source"), Path(folder, "run")
        cli(
            "--reward",
            "distance",
            "--steps",
            900,
            "--seed",
            seed,
            "--run-dir",
            source,
            *sets(test_episodes=0),
        )
        cli(
            "--reward",
            "speed-crash",
            "--replay-from",
            source,
            "--steps",
            0,
            "--seed",
            seed,
            "--run-dir",
            run,
        )
        return summary_of(run)


def demonstration(folder: Path) -> Iterator[Row]:
    taught = [after_a_demonstration(seed) for seed in TUNING_SEEDS]
    alone = [train(seed, **FINE) for seed in TUNING_SEEDS]
    lap = f"after a demonstration lap of {span(result['demo_steps'] for result in taught)} steps"
    for name, results in [("without a demonstration", alone), (lap, taught)]:
        row = steps_row(name, results)
        yield row._replace(ours=f"{row.ours}; {span(result['stops'] for result in results)} stops")


def relabelling(folder: Path) -> Iterator[Row]:
    tests = [offline(seed)["tests"][-1] for seed in FEW]
    laps = ", ".join(f"{test['laps']} of {test['episodes']}" for test in tests)
    yield Row("`speed-crash`, offline, from 900 steps of a `distance` run: laps", laps)
