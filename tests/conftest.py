import pytest
from filelock import FileLock
from hypothesis import settings

from benchmarks.job import cli

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def solved_run(tmp_path_factory, worker_id):
    """The main command, run once for all workers. Its folder holds `runs/` and `output.txt`."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "main-command"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "output.txt").exists():
            budget = ("--set", "budget_steps=1500")
            done = cli("--plugin", "sac", "--reward", "distance", *budget, cwd=folder)
            (folder / "output.txt").write_text(done.stdout)
    (run,) = (folder / "runs").iterdir()
    return run
