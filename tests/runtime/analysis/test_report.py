import csv
import re
import shutil
from pathlib import Path
from statistics import mean

import numpy as np
import pytest

from harness.job import lines_of, sets
from runtime.analysis.report.groups import comparable, contests, differing
from runtime.analysis.report.page import estimate
from runtime.analysis.report.record import find_runs
from runtime.settings import config
from runtime.training.plan import make_plan
from tests.support import QUICK, command, edit_settings

pytestmark = pytest.mark.usefixtures("here")


def variant(run, name, **changes):
    return edit_settings(shutil.copytree(run, Path("runs", name)), **changes)


def grouped():
    """The names of the runs in each group of each task."""
    return [
        {group.label: [each.run.path.name for each in group.records] for group in task.groups}
        for task in contests(find_runs([Path("runs")]))
    ]


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_report_compares_groups_and_keeps_names_inert(solved_run):
    hostile = "=1+1 &amp; $x_$"
    for name, seed, gamma in [("a", 0, 0.5), (hostile, 1, 0.5), ("c", 0, 0.8), ("d", 1, 0.8)]:
        variant(solved_run, name, seed=seed, sac={"gamma": gamma})
    command("report", "runs", "--out", "out")
    page = Path("out", "index.html").read_text(encoding="utf-8")

    assert "sac.gamma=0.5" in page
    assert "Settings that differ" in page
    assert "&amp;amp;" in page
    assert all(source.startswith("data:image/") for source in re.findall(r'src="([^"]*)"', page))
    made = {path.name for path in Path("out").iterdir()}
    assert made >= {"return.png", "last-100.png", "test.png", "metric-temperature.png", "paths.png"}
    assert made >= {"saliency.png", "lap.gif", "episodes.csv", "tests.csv"}
    assert f"'{hostile}" in [row["run"] for row in rows_of(Path("out", "runs.csv"))]
    figure = Path("out", "distance-by-step.svg").read_text(encoding="utf-8")
    assert {"steps", "mm along the lane"} <= set(re.findall(r">([^<]+)</text>", figure))


def test_a_score_is_the_mean_distance_of_a_whole_test_whatever_the_reward():
    command(
        "--reward", "speed-crash", "--steps", 20, "--run-dir", "run", *QUICK, *sets(test_episodes=3)
    )
    tested = [line for line in lines_of(Path("run")) if line["kind"] == "test"]
    assert [line["ended_by"] in ("left_lane", "turned_back") for line in tested] == [True] * 3
    (record,) = find_runs([Path("run")])
    assert record.score == pytest.approx(mean(line["progress_mm"] for line in tested))


def test_an_untested_run_claims_nothing(driven):
    command("report", driven)
    page = (driven / "report" / "index.html").read_text(encoding="utf-8")
    assert "not tested" in page
    assert "0 of 1" not in page
    longest = max(lines_of(driven), key=lambda line: line["progress_mm"])
    assert f"which is no lap: episode {longest['episode']} " in page
    assert not (driven / "report" / "lap.gif").exists()


def test_tasks_are_never_ranked_together(driven, swung):
    variant(driven, "a")
    variant(driven, "b", reward="distance")
    variant(driven, "c", sim={"delay_steps": 4})
    variant(swung, "d")
    variant(swung, "e", env_options={"g": 2})
    names = [sorted(name for runs in task.values() for name in runs) for task in grouped()]
    assert names == [["a", "b"], ["c"], ["d"], ["e"]]


def test_a_track_drawn_from_the_seed_is_part_of_the_seed(driven):
    for track in ("random", "random:1"):
        for seed in (0, 1):
            table = make_plan(config.from_table({"track": track, "seed": seed})).table
            variant(driven, f"{track[6:] and 'fixed'}{seed}", seed=seed, sim=table["sim"])
    assert [list(task.values()) for task in grouped()] == [[["0", "1"]], [["fixed0", "fixed1"]]]


def test_values_that_round_alike_keep_their_own_labels(swung):
    variant(swung, "a", sac={"gamma": 0.99991})
    variant(swung, "b", sac={"gamma": 0.99992})
    assert grouped() == [{"sac.gamma=0.99991": ["a"], "sac.gamma=0.99992": ["b"]}]


def test_two_algorithms_differ_only_where_they_differ(format_1):
    command("--plugin", "ddpg", "--steps", 0, "--run-dir", "ddpg", *QUICK)
    command("--plugin", "sac", "--steps", 0, "--run-dir", "sac", *QUICK)
    records = find_runs([Path("sac"), Path("ddpg"), format_1 / "sac-driving"])[:2]
    keys = differing(comparable(records))
    assert {"plugin", "temperature", "noise_sigma", "emphasise"} <= set(keys)
    assert len(keys) == 24


def interval(values, minus=None):
    return tuple(map(float, estimate(values, minus).partition("[")[2].rstrip("]").split(", ")))


def test_the_bootstrap_agrees_with_the_normal_interval():
    values = np.random.default_rng(0).normal(10, 2, 400).tolist()
    low, high = interval(values)
    assert high - low == pytest.approx(2 * 1.96 * np.std(values) / 20, rel=0.05)
    assert interval(values, minus=[3, 3]) == pytest.approx((low - 3, high - 3), abs=0.01)
