import contextlib
import gc
import os
import shutil
import zipfile

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

from harness.job import cli
from tests.support import FIXTURES, QUICK, command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the workers keep every core busy as it is


def pytest_collection_finish():
    gc.freeze()  # or every full collection searches all the libraries


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """A folder that all workers see."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session", autouse=True)
def ledger(shared):
    """Not the developer's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COZMO_RL_STATE", str(shared / "ledger"))
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Commands run in an empty folder, and find the envs among the fixtures."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FIXTURES)
    monkeypatch.setenv("PYTHONPATH", str(FIXTURES), prepend=os.pathsep)


def made_once(folder, *arguments, by=command):
    """The run of this command. The folder holds `runs/` and `output.txt`."""
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"), contextlib.chdir(folder):
        if not (folder / "output.txt").exists():
            (folder / "output.txt").write_text(by(*arguments).stdout)
    (run,) = (folder / "runs").iterdir()
    return run


@pytest.fixture(scope="session")
def solved_run(shared, ledger):
    main_command = ["--plugin", "sac", "--reward", "distance", "--set", "budget_steps=1500"]
    return made_once(shared / "main-command", *main_command, by=cli)


@pytest.fixture
def driven(shared, tmp_path):
    """A short driving run, with no test, of this test's own."""
    run = made_once(shared / "driven", "--steps", 40, "--reward", "lane", *QUICK)
    return shutil.copytree(run, tmp_path / "driven")


@pytest.fixture
def swung(shared, tmp_path):
    """The same on Pendulum."""
    run = made_once(shared / "swung", "--env", "Pendulum-v1", "--steps", 200, *QUICK)
    return shutil.copytree(run, tmp_path / "swung")


@pytest.fixture
def format_1(tmp_path):
    """Runs as release 0.1.0 wrote them, and in actions.json what their policies then did."""
    with zipfile.ZipFile(FIXTURES / "format-1-runs.zip") as archive:
        archive.extractall(tmp_path / "format-1")
    return tmp_path / "format-1"
