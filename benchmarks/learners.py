"""The other kinds of learner: Dreamer, the VAE and PPO."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import runtime
from benchmarks.homes import SEEDS, ours
from benchmarks.learning import FEW, steps_row
from benchmarks.peer_classic import TEST_EPISODES, peer_classic
from benchmarks.realtime import against_the_clock
from benchmarks.table import Row, span
from benchmarks.trials import Result, remembered, score_of, summary_of, train
from harness.job import cli, sets

HIDDEN_VELOCITY = Path(__file__).with_name("hidden_velocity.py").as_posix()
PICTURE_STEPS, PPO_EVERY_STEPS = 300, 1000


def dreamer(folder: Path) -> Iterator[Row]:
    yield steps_row("Dreamer, steps to solved", ours(plugin="dreamer"))
    timed = (against_the_clock("mat", seed, plugin="dreamer") for seed in FEW)
    yield steps_row("with `--realtime`", timed)
    task = {"env": "Pendulum-v1", "pixels": True, "steps": 5000, "test_episodes": 0}
    scores = (train(seed, "score", plugin="dreamer", **task)["score"] for seed in FEW)
    yield Row("Pendulum from pixels, score at 5,000 steps", span(scores))


def memory(folder: Path) -> Iterator[Row]:
    for plugin, steps in [("dreamer", 5000), ("sac", 10_000)]:
        task = {"env": HIDDEN_VELOCITY, "steps": steps, "test_episodes": 0}
        scores = (train(seed, "score", plugin=plugin, **task)["score"] for seed in FEW)
        yield Row(f"{plugin}, Pendulum with no velocity, score at {steps:,} steps", span(scores))


@remembered
def after_random_driving(seed: int, **settings: object) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        source, run, same = Path(folder, "source"), Path(folder, "run"), ["--port", 0]
        at_random = sets(warmup_steps=PICTURE_STEPS, updates_per_step=0, test_episodes=0)
        home = sets(home=settings["home"])
        cli(
            *same,
            *home,
            *at_random,
            "--steps",
            PICTURE_STEPS,
            "--seed",
            seed + 1000,
            "--run-dir",
            source,
        )
        # No updates are earned by those steps, so that a VAE's own are all that comes first.
        given = sets(updates=0, budget_steps=1500, **settings)
        cli(*same, *given, "--replay-from", source, "--seed", seed, "--run-dir", run)
        return summary_of(run)


def vae(folder: Path) -> Iterator[Row]:
    for home in ("mat", "planks"):
        for name, encoder in [("the default", {}), ("the VAE", {"encoder": "vae"})]:
            yield steps_row(f"{home}, {name}", ours(home=home, **encoder))
            given = (after_random_driving(seed, home=home, **encoder) for seed in SEEDS)
            yield steps_row(f"{home}, {name}, given {PICTURE_STEPS} random steps first", given)


@remembered
def ppo_until(env: str, seed: int, target: float) -> Result:
    """Wall time, like the peer's, is without start-up and tests."""
    score, interruptions_s = -math.inf, 0.0

    def confirmed(row: Result) -> bool:
        nonlocal score, interruptions_s
        if row.get("test_mean", -math.inf) >= target:
            started_s, score = time.perf_counter(), score_of(Path(folder))
            if score < target:  # the run goes on, and logs this time as its next episode's
                interruptions_s += time.perf_counter() - started_s
        return score >= target

    with tempfile.TemporaryDirectory() as folder:
        run = runtime.train(
            plugin="ppo", env=env, seed=seed, steps=100_000, run_dir=folder, port=0, quiet=True,
            test_every_steps=PPO_EVERY_STEPS, test_episodes=TEST_EPISODES, on_episode=confirmed,
        )  # fmt: skip
        last = summary_of(run.path)["tests"][-1]
    steps, wall_s = last["steps"], last["wall_s"] - interruptions_s
    return {"steps": steps, "reached": score >= target, "wall_s": wall_s, "score": score}


def ppo(folder: Path) -> Iterator[Row]:
    for env, target in [("CartPole-v1", 475), ("Pendulum-v1", -200)]:
        pairs = [
            (
                ppo_until(env, seed, target),
                peer_classic("ppo", env, seed, target, PPO_EVERY_STEPS, confirm=True),
            )
            for seed in SEEDS
        ]
        for key, name, digits in [("steps", "steps", 0), ("wall_s", "wall seconds", 1)]:
            mine, theirs = ([result[key] for result in side] for side in zip(*pairs, strict=True))
            lead = median(theirs) / median(mine)
            yield Row(f"{env}, {name} to {target}", span(mine, digits), span(theirs, digits), lead)
        scores = (span(result["score"] for result in side) for side in zip(*pairs, strict=True))
        yield Row(f"{env}, the score on the 100 episodes that confirm it", *scores)
