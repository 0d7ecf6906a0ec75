"""eval, export, report and reuse, on the run that the main command made."""

import csv
import json
import re
import shutil
import subprocess
import sys

import gymnasium
import minari
import numpy as np
import onnxruntime
import pytest
import torch

from benchmarks.job import cli, lines_of, sets
from runtime import config, load_policy
from runtime.analysis.onnx_export import to_onnx
from runtime.analysis.report.groups import find_runs, interval
from runtime.analysis.report.page import write_report
from runtime.errors import UserError
from runtime.learning.reuse import Reuse
from runtime.plan import make_plan
from runtime.storage.reader import Run
from tests.support import FIXTURES, LIGHT, ROOT


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_eval_measures_another_track_and_changes_nothing(solved_run, tmp_path):
    before, gif = contents(solved_run), tmp_path / "film.gif"
    done = cli(
        "eval", solved_run, "--best", "--track", "oval", "--episodes", 2, "--json", "--gif", gif
    )
    results = json.loads(done.stdout)
    assert results["episodes"] == 2
    assert results["laps"]["mean"] == pytest.approx(
        results["distance_mm"]["mean"] / 2570.8, rel=1e-3
    )
    assert 50 < results["speed_mm_s"]["min"] <= results["speed_mm_s"]["max"] < 180
    assert 0 < results["steering_change"]["mean"] < 0.5
    assert gif.read_bytes().startswith(b"GIF")
    assert contents(solved_run) == before


def test_an_export_drives_without_torch_and_minari_loads_its_episodes(
    solved_run, tmp_path, monkeypatch
):
    cli("export", solved_run, "--minari", "--out", tmp_path)
    example = [sys.executable, "-X", "importtime", ROOT / "examples" / "drive_onnx.py"]
    done = subprocess.run([*example, tmp_path / "policy.onnx"], capture_output=True, text=True)
    assert int(re.search(r"Drove (\d+) mm", done.stdout)[1]) > 1000
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari.load_dataset("episodes-v0")
    lines = [line for line in lines_of(solved_run) if line["kind"] != "test"]
    assert [episode.rewards.sum() for episode in dataset] == pytest.approx(
        [x["return"] for x in lines]
    )
    assert np.array_equal(
        dataset[0].observations[:, 1], Run(solved_run).episode(1).frames["image"][:, 0]
    )
    assert [episode.terminations[-1] for episode in dataset] == [
        line["ended_by"] in ("left_lane", "turned_back") for line in lines
    ]


@pytest.mark.parametrize(
    ("plugin", "env_id"), [("ddpg", "tests.fixtures.odd_envs:Odd-v0"), ("dqn", "FrozenLake-v1")]
)
def test_onnx_takes_the_envs_own_observation(tmp_path, plugin, env_id):
    quick = [*LIGHT, *sets(test_episodes=0)]
    cli("--plugin", plugin, "--env", env_id, "--steps", 12, "--run-dir", tmp_path, *quick, cwd=ROOT)
    policy, env = load_policy(tmp_path), gymnasium.make(env_id)
    session = onnxruntime.InferenceSession(to_onnx(policy)[0])
    seen = env.observation_space.sample()
    parts = (
        {f"observation.{k}": v for k, v in seen.items()}
        if isinstance(seen, dict)
        else {"observation": seen}
    )
    (actions,) = session.run(None, {name: np.array([part]) for name, part in parts.items()})
    assert actions[0] == pytest.approx(policy(seen), abs=1e-4)


def test_a_report_compares_groups_and_keeps_names_inert(solved_run, tmp_path):
    hostile = "=1+1 &amp; $x_$"
    for name, seed, gamma in [("a", 0, 0.5), (hostile, 1, 0.5), ("c", 0, 0.8), ("d", 1, 0.8)]:
        run = shutil.copytree(solved_run, tmp_path / "runs" / name)
        manifest = json.loads((run / "run.json").read_text())
        manifest["settings"]["seed"], manifest["settings"]["sac"]["gamma"] = seed, gamma
        (run / "run.json").write_text(json.dumps(manifest))
    page = write_report(find_runs([tmp_path / "runs"]), tmp_path / "out").read_text(
        encoding="utf-8"
    )

    assert "sac.gamma=0.5" in page
    assert "Settings that differ" in page
    assert "&amp;amp;" in page
    assert all(source.startswith("data:image/") for source in re.findall(r'src="([^"]*)"', page))
    made = {path.name for path in (tmp_path / "out").iterdir()}
    assert made >= {"return.png", "last-100.png", "test.png", "metric-temperature.png", "paths.png"}
    assert made >= {"saliency.png", "lap.gif", "episodes.csv", "tests.csv"}
    with (tmp_path / "out" / "runs.csv").open(encoding="utf-8") as file:
        assert f"'{hostile}" in [row["run"] for row in csv.DictReader(file)]


def test_the_bootstrap_agrees_with_the_normal_interval():
    values = np.random.default_rng(0).normal(10, 2, 400).tolist()
    low, high = interval(values)
    assert high - low == pytest.approx(2 * 1.96 * np.std(values) / 20, rel=0.05)
    assert interval(values, minus=[3, 3]) == pytest.approx((low - 3, high - 3))


def test_from_starts_with_the_weights_and_drives_with_them(solved_run, tmp_path):
    cli(
        "--from",
        solved_run,
        "--steps",
        20,
        "--run-dir",
        tmp_path,
        *sets(updates_per_step=0, test_episodes=0),
    )
    torch.testing.assert_close(load_policy(tmp_path).weights, load_policy(solved_run).weights)
    assert lines_of(tmp_path)[0]["kind"] == "train"


def test_another_algorithm_learns_offline_and_outlives_its_source(solved_run, tmp_path):
    source, run = shutil.copytree(solved_run, tmp_path / "source"), tmp_path / "run"
    offline = ["--replay-from", source, "--steps", 0, "--updates", 30, *sets(test_episodes=1)]
    cli("--plugin", "dqn", "--reward", "speed-crash", "--run-dir", run, *offline, *LIGHT)
    assert [(line["kind"], line["updates"]) for line in lines_of(run)][:1] == [("test", 30)]
    shutil.rmtree(source)
    assert "damaged" not in cli("resume", run, "--steps", 10).stdout
    assert lines_of(run)[-1]["updates"] == 35


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"start_from": "RUN", "plugin": "ddpg"}, "holds weights of sac"),
        ({"start_from": "RUN", "frames": 3}, "other observations"),
        ({"replay_from": ["RUN"], "env": "Pendulum-v1"}, "experience of a robot, not of Pendulum"),
        ({"replay_from": [str(FIXTURES)]}, "not a run directory"),
    ],
)
def test_a_run_that_does_not_fit_is_refused(solved_run, settings, reason):
    table = json.loads(json.dumps(settings).replace("RUN", solved_run.as_posix()))
    with pytest.raises(UserError, match=reason):
        Reuse.of(make_plan(config.from_table(table)))
