"""kill -9 at random instants, saves included: is anything lost, and is anything left running?"""

import random
import time
from pathlib import Path

import psutil

from harness.job import Job, cli, lines_of, sets, until
from runtime.storage.files import TEMPORARY
from runtime.storage.reader import Run

# Short episodes and constant backups, so that many kills land in a save.
SETTINGS = sets(
    episode_steps=12, backup_s=0.1, updates_per_step=1, test_every_steps=400, test_episodes=1
)


def kills(folder: Path, count: int, seed: int = 0) -> dict[str, int]:
    """Raises AssertionError at the first loss."""
    run, rng = folder / "run", random.Random(seed)
    cli("--run-dir", run, "--steps", 24, "--port", 0, *SETTINGS)
    kept, during_save, during_start = lines_of(run), 0, 0
    for index in range(count):
        with Job("resume", run, "--steps", 1_000_000) as job:
            if index % 5 == 4:
                time.sleep(rng.uniform(0.3, 2.5))
                during_start += "Console" not in job.output
            else:
                job.status()
                time.sleep(rng.uniform(0, 0.4))
                shown = job.get(f"/episodes?skip={len(kept)}")["episodes"]
                kept = kept + shown
                if index % 2:
                    until(lambda: any(run.glob(f"*/.*{TEMPORARY}")), pause_s=0)
            children = psutil.Process(job.process.pid).children(recursive=True)
            job.process.kill()
            job.wait()
            assert "damaged" not in job.output, job.output
        during_save += any(run.glob(f"*/.*{TEMPORARY}"))
        until(lambda children=children: not any(map(_lives, children)), patience_s=20)
        found = [line.to_json() for line in Run(run).lines()]
        assert found[: len(kept)] == kept, "an episode that the console had shown is lost"
        kept = found

    steps = kept[-1]["total_steps"] + 10
    cli("resume", run, "--steps", steps)
    final, reader = lines_of(run), Run(run)
    assert final[: len(kept)] == kept
    assert final[-1]["updates"] >= steps, "the lost updates are made up"
    assert all(len(reader.episode(line["episode"])) == line["steps"] for line in final)
    return {
        "kills": count,
        "in a save": during_save,
        "in start-up": during_start,
        "episodes": len(final),
    }


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
