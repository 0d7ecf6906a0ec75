"""Long runs and many runs."""

import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.micro import learner_for, random_episode, side_by_side
from benchmarks.table import Row
from harness.job import Job, cli, lines_of, sets, until
from harness.kills import kills
from runtime.storage import files


def timed(*args: object, **options: object) -> float:
    started_s = time.perf_counter()
    cli(*args, **options)
    return time.perf_counter() - started_s


def repeat_episodes(source: Path, run: Path, steps: float, episodes: float) -> int:
    """A long run, made of a short one's episodes over and over. Returns its steps."""
    shutil.copytree(source, run, ignore=shutil.ignore_patterns("episodes", "tensorboard"))
    (run / files.EPISODES).mkdir()
    originals, lines, total, learned = lines_of(source), [], 0, 0
    while total < steps and learned < episodes:
        first = len(lines)
        for line in originals:
            if line["kind"] != "test":
                total, learned = total + line["steps"], learned + 1
            moved = {key: line[key] + first for key in ("episode", "test") if key in line}
            lines.append(line | moved | {"total_steps": total})
            original = files.numbered(source / files.EPISODES, line["episode"])
            files.numbered(run / files.EPISODES, moved["episode"]).hardlink_to(original)
    (run / files.INDEX).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return total


def replay(folder: Path) -> Iterator[Row]:
    small, large, process = learner_for({}), learner_for({}), psutil.Process()
    episode, before = random_episode(small, 100), process.memory_info().rss
    for learner, steps in [(small, 10_000), (large, 1_000_000)]:
        for _ in range(steps // len(episode)):
            learner.add(episode)
        taken, before = process.memory_info().rss - before, process.memory_info().rss
        yield Row(f"memory for {len(learner.ring):,} steps", f"{taken / 1e9:.2f} GB")
    rng = np.random.default_rng(0)
    for name, works in [
        (
            "sampling a batch",
            [lambda: small.sampler.samples(rng)[0], lambda: large.sampler.samples(rng)[0]],
        ),
        ("taking a backup", [small.state, large.state]),
    ]:
        yield Row(
            f"{name}, at those two sizes", "{:.2f} and {:.2f} ms".format(*side_by_side(*works))
        )

    idle = sets(updates_per_step=0, test_episodes=0)
    cli("--steps", 2000, "--run-dir", folder / "short", *idle)
    steps = repeat_episodes(folder / "short", folder / "long", 1_000_000, np.inf)
    saved = files.Checkpoint.all_in(folder / "long")
    started_s = time.perf_counter()
    with Job("resume", folder / "long", "--steps", 2 * steps) as job:
        job.status(lambda status: status["steps"] > steps)
        stepped_s = time.perf_counter() - started_s
        until(lambda: files.Checkpoint.all_in(folder / "long") != saved, 600)  # replay is full
        yield Row(
            f"resume of {steps:,} steps: to the first step; until it can learn",
            f"{stepped_s:.0f} s; {time.perf_counter() - started_s:.0f} s",
        )


def reports(folder: Path) -> Iterator[Row]:
    cli("--steps", 600, "--run-dir", folder / "short", *sets(test_episodes=1, test_every_steps=600))
    for episodes in (3000, 30_000):
        repeat_episodes(folder / "short", folder / str(episodes), np.inf, episodes)
        yield Row(
            f"`report` on {episodes:,} episodes", f"{timed('report', folder / str(episodes)):.1f} s"
        )


def sweeps(folder: Path) -> Iterator[Row]:
    sweep, process = (
        ["sweep", "--seeds", "0-3", "--steps", 450, *sets(test_every_steps=450)],
        psutil.Process(),
    )
    cores, times_s = process.cpu_affinity(), []
    for count in (1, 2):
        process.cpu_affinity(cores[:count])
        times_s.append(timed(*sweep, "--workers", count, "--out", folder / str(count)))
    process.cpu_affinity(cores)
    one_s, two_s = times_s
    yield Row(
        "a sweep of 4 runs: one worker on one core, and two on two",
        f"{one_s:.0f} and {two_s:.0f} s: {one_s / two_s:.2f}×",
    )


def crashes(folder: Path) -> Iterator[Row]:
    counts = ", ".join(f"{count} {name}" for name, count in kills(folder, 100).items())
    yield Row("`kill -9`: nothing lost, no orphan, every resume works", counts)
