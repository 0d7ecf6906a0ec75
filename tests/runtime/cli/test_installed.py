"""Real installs with pip: the project's wheel, the example package and a new plugin."""

import os
import shutil
import subprocess
import sys

import pytest

from harness.job import Job, cli, lines_of, sets
from tests.support import LIGHT, ROOT

EXAMPLES = ROOT / "examples"


def install(source, site):
    """Returns an environment in which `site` comes first."""
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "--no-index", "--target", site, source], check=True)
    return os.environ | {"PYTHONPATH": str(site)}


def pytest_passes(folder, environment):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_wheel_runs_beside_a_users_own_plugins_folder(tmp_path):
    environment = install(ROOT, tmp_path / "site")
    for name in ("plugins", "hardware"):
        (tmp_path / "work" / name).mkdir(parents=True)
        (tmp_path / "work" / name / "__init__.py").write_text("raise SystemExit('not ours')")
    options = {"cwd": tmp_path / "work", "env": environment}
    with Job(
        "--steps", 40, "--realtime", "--port", 0, *LIGHT, *sets(test_episodes=0), **options
    ) as job:
        assert job.request("/static/app.js")[0] == 200
        assert job.wait() == 0
    where = [sys.executable, "-c", "import runtime; print(runtime.__file__)"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(tmp_path / "site"))
    assert "--preset report-cartpole" in cli("plugins", **options).stdout


def test_td3_installs_and_conforms(tmp_path):
    package = shutil.copytree(EXAMPLES / "td3", tmp_path / "td3")
    environment = install(package, tmp_path / "site")
    pytest_passes(package, environment)
    assert "td3.target_noise = 0.2" in cli("plugins", env=environment).stdout


@pytest.mark.parametrize("kind", ["algorithm", "reward", "robot"])
def test_a_new_plugin_passes_its_own_test(tmp_path, kind):
    cli("new-plugin", "my-own", "--kind", kind, cwd=tmp_path)
    pytest_passes(tmp_path / "my-own", install(tmp_path / "my-own", tmp_path / "site"))
    assert "already exists" in cli("new-plugin", "my-own", cwd=tmp_path, check=False).stderr


def test_a_broken_plugin_is_named_and_a_duplicate_refused(tmp_path):
    (tmp_path / "others-1.dist-info").mkdir()
    (tmp_path / "others-1.dist-info" / "METADATA").write_text("Name: others\nVersion: 1\n")
    entries = "[cozmo_rl]\nbroken = broken_one\ntwin = twin_one\n"
    (tmp_path / "others-1.dist-info" / "entry_points.txt").write_text(entries)
    (tmp_path / "broken_one.py").write_text("import no_such_module")
    twin = (EXAMPLES / "gentle_reward.py").read_text().replace('"gentle"', '"lane"')
    (tmp_path / "twin_one.py").write_text(twin)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    listing = cli("plugins", env=environment).stdout
    assert "--plugin sac" in listing
    assert "broken_one failed to load: ModuleNotFoundError" in listing
    assert "taken by both" in cli("--reward", "lane", env=environment, check=False).stderr


def test_single_files_work_and_resume_finds_them_from_elsewhere(tmp_path):
    run = tmp_path / "run"
    files = ["--reward", "gentle_reward.py", "--robot", "stripe_robot.py"]
    files += ["--plugin", "td3/cozmo_td3/__init__.py", *sets(steering_cost=1)]
    with (
        Job(*files, "--steps", 8, "--run-dir", run, "--port", 0, *LIGHT, cwd=EXAMPLES) as job,
        job.present(),
    ):
        job.send("start")
        assert job.wait() == 0
    with Job("resume", run, "--steps", 12, cwd=tmp_path) as job, job.present():
        job.send("start")
        assert job.wait() == 0
    assert [(line["kind"], line["steps"]) for line in lines_of(run)] == [
        ("warmup", 8),
        ("train", 4),
    ]
