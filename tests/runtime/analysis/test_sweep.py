import contextlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import psutil
import pytest

from harness.job import Job, cli, lines_of, sets, until
from runtime.analysis.sweep import search
from runtime.analysis.sweep.runner import Sweep
from runtime.analysis.sweep.space import Space, parse_axes, parse_grid, parse_range, parse_seeds
from runtime.errors import UserError
from runtime.settings import config
from runtime.storage.reader import Run
from tests.support import LIGHT, ROOT, contents

TASK = ["--env", "Pendulum-v1", *LIGHT, *sets(test_episodes=1)]


def outcomes(folder):
    return json.loads((folder / "sweep.json").read_text())["outcomes"]


def test_what_users_type():
    assert parse_seeds("0-2, 7") == [0, 1, 2, 7]
    assert parse_grid("plugin=sac, ddpg") == ("plugin", ["sac", "ddpg"])
    assert parse_grid("hidden=[8,8],[16]") == ("hidden", [[8, 8], [16]])
    for parse, text in [(parse_seeds, "3-1"), (parse_grid, "plugin"), (parse_range, "tau=0:1:log")]:
        with pytest.raises(UserError):
            parse(text)


def sweep_of(settings="", grid=(), ranges=(), out=None):
    values, spans = parse_axes(grid, ranges)
    base = list(map(config.from_text, settings.split()))
    return Sweep(
        Space(base=base, seeds=[0], grid=values, ranges=spans, trials=2, objective="score"), out
    )


class Nobody:
    """Workers that only note their runs."""

    count = 1

    def __init__(self, on_submit=lambda: None):
        self.tables, self._on_submit = [], on_submit

    def submit(self, table, run_dir):
        self.tables.append(table)
        self._on_submit()
        (done := Future()).set_result(None)
        return done


def tables_of(sweep, workers=None):
    sweep.folder.mkdir(parents=True, exist_ok=True)
    sweep.run(workers := workers or Nobody(), print)
    return workers.tables


def test_each_value_of_a_grid_runs_once(here):
    sweep = sweep_of(grid=["gamma=0.9,0.90,1", "gamma=1.0,0.5"])
    assert [table["sac"]["gamma"] for table in tables_of(sweep)] == [0.9, 1, 0.5]


@pytest.mark.parametrize(
    ("grid", "ranges", "message"),
    [
        (["gamma=0.9", "sac.gamma=0.5"], [], "varied twice"),
        (["gamma=0.9"], ["gamma=0.1:0.5"], "varied twice"),
        (["track=oval,kidney"], ["gamma=0.1:0.5"], "cannot vary their task"),
    ],
)
def test_a_sweep_that_would_mislead_is_refused(grid, ranges, message):
    with pytest.raises(UserError, match=message):
        sweep_of(grid=grid, ranges=ranges)


@pytest.mark.parametrize(
    ("setting", "source"),
    [("reward", "examples/gentle_reward.py"), ("track", "hardware/sim/tracks/oval.toml")],
)
def test_results_from_before_an_edit_are_never_shown_as_new(here, setting, source):
    file = Path(shutil.copy(ROOT / source, "."))
    given = f"{setting}={file}"
    first = sweep_of(given, grid=["gamma=0.5,0.6"])
    assert len(tables_of(first)) == 2
    assert tables_of(sweep_of(given, grid=["gamma=0.5,0.6"])) == []

    def edit():
        file.write_text(file.read_text() + "\n# edited\n")

    edit()
    with pytest.raises(UserError, match=f"{file.name} has changed since"):
        sweep_of(given, grid=["gamma=0.5,0.6"], out=first.folder)
    with pytest.raises(UserError, match="was edited during the sweep"):
        tables_of(sweep_of(given, grid=["gamma=0.5,0.6"]), Nobody(on_submit=edit))
    assert len(tables_of(sweep_of(given, grid=["gamma=0.5,0.6"]))) == 2


def test_a_module_that_is_imported_late_is_an_input_too(here, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("helpers").mkdir()
    Path("helpers/gains.py").write_text("from . import limits")
    Path("helpers/limits.py").write_text("MOST = 1")
    late = "\ndef later():\n    from helpers.gains import limits\n"
    Path("mine.py").write_text((ROOT / "examples/gentle_reward.py").read_text() + late)
    before = sweep_of("reward=mine.py").folder
    Path("notes.py").write_text("# nothing imports this")
    assert sweep_of("reward=mine.py").folder == before
    Path("helpers/limits.py").write_text("MOST = 2")
    assert sweep_of("reward=mine.py").folder != before


def test_a_sweep_does_not_move_into_a_users_folder(tmp_path):
    (tmp_path / "lock").write_text("mine")
    with pytest.raises(UserError, match="is not empty"):
        sweep_of(out=tmp_path)
    assert contents(tmp_path) == {tmp_path / "lock": b"mine"}


def test_a_trial_does_not_depend_on_its_standard_input(tmp_path):
    table = {"env": "Pendulum-v1", "steps": 30, "test_episodes": 0}
    cli("trial", tmp_path, json.dumps(table), os.getpid())
    assert lines_of(tmp_path)[-1]["total_steps"] == 30


def test_a_search_closes_in_on_the_best_and_finds_what_matters():
    ranges = dict(map(parse_range, ["x=0.0:1.0", "n=1:9"]))
    space = Space(
        base=[], seeds=[0], grid={"k": ["a", "b"]}, ranges=ranges, trials=30, objective="solved"
    )
    results = []
    for index in range(30):
        point = search.suggest(space, results, index)
        results.append((point, abs(point["x"] - 0.7)))
    assert sorted(value for _, value in results[-10:])[5] < 0.15  # by chance, 0.25
    assert search.importance(space, results)[0].data.startswith(b"\x89PNG")


def test_a_killed_sweep_goes_on_and_a_failed_trial_does_not_end_it(tmp_path):
    diverging = sets(optimiser="sgd", layer_norm=False)
    command = ["sweep", *TASK, *diverging, "--steps", 1200, "--grid", "learning_rate=1e-3,1"]
    command += ["--out", tmp_path, "--workers", 1]
    first = tmp_path / "trial-000-seed-0"
    with Job(*command) as job:
        until(lambda: (first / "episodes" / "000001.npz").exists())
        children = psutil.Process(job.process.pid).children()
    assert not psutil.wait_procs(children, timeout=30)[1] or all(
        child.status() == psutil.STATUS_ZOMBIE for child in children
    )
    begun = (first / "episodes" / "000001.npz").stat().st_mtime_ns

    assert "trial-001-seed-0 failed: learning diverged" in cli(*command).stdout
    assert lines_of(first)[-1]["total_steps"] == 1200
    assert (first / "episodes" / "000001.npz").stat().st_mtime_ns == begun
    assert "learning diverged" in (tmp_path / "report" / "index.html").read_text(encoding="utf-8")


def test_a_search_on_a_cluster_survives_a_killed_worker(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "distributed.cli.dask_" + arguments[0], *arguments[1:]]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return psutil.Process(process.pid)

    with contextlib.ExitStack() as stack:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        found = tmp_path / "scheduler.json"
        address = json.loads(until(lambda: found.exists() and found.read_text()))["address"]
        assert address.startswith("tcp://127.0.0.1:")
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        plugin, out = ROOT / "examples" / "td3" / "cozmo_td3" / "__init__.py", tmp_path / "sweep"
        with Job(
            "sweep", *TASK, "--plugin", plugin, "--steps", 400, "--search", "noise=0.1:0.9",
            "--trials", 2, "--workers", 2, "--scheduler", address, "--out", out,
        ) as job:  # fmt: skip
            until(lambda: all(worker.children() for worker in workers))
            workers[0].kill()
            assert job.wait(150) == 0, job.output

    assert outcomes(out) == {"trial-000-seed-0": None, "trial-001-seed-0": None}
    assert Run(out / "trial-001-seed-0").settings["plugin"] == str(plugin)
    assert (out / "report" / "importance.png").exists()
