"""eval, export and reuse, on the run that the main command made."""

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

from harness.job import lines_of, sets
from runtime import load_policy
from runtime.analysis.evaluation import task_settings
from runtime.analysis.onnx_export import to_onnx
from runtime.errors import UserError
from runtime.settings import config
from runtime.storage.reader import Run
from runtime.training.plan import new_plan
from runtime.training.tasks import set_up
from tests.support import FIXTURES, LIGHT, QUICK, ROOT, command, contents, edit_settings, refusal

pytestmark = pytest.mark.usefixtures("here")

ODD = "tests.fixtures.odd_envs:Odd-v0"


def test_eval_measures_another_track_and_changes_nothing(solved_run, tmp_path):
    before, gif = contents(solved_run), tmp_path / "film.gif"
    done = command(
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
    exported = command("export", solved_run, "--minari", "--out", tmp_path)
    example = [sys.executable, "-X", "importtime", ROOT / "examples" / "drive_onnx.py"]
    done = subprocess.run([*example, tmp_path / "policy.onnx"], capture_output=True, text=True)
    assert int(re.search(r"Drove (\d+) mm", done.stdout)[1]) > 1000
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)

    assert "Driver:" in exported.stdout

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
    ("plugin", "env_id"), [("ddpg", ODD), ("sac", ODD), ("dqn", "FrozenLake-v1")]
)
def test_onnx_takes_the_envs_own_observation(tmp_path, plugin, env_id):
    quick = [*LIGHT, *sets(test_episodes=0)]
    command("--plugin", plugin, "--env", env_id, "--steps", 12, "--run-dir", tmp_path, *quick)
    policy, env = load_policy(tmp_path), gymnasium.make(env_id)
    session = onnxruntime.InferenceSession(to_onnx(policy)[0])
    seen = env.observation_space.sample()
    parts = (
        {f"observation.{k}": v for k, v in seen.items()}
        if isinstance(seen, dict)
        else {"observation": seen}
    )
    if plugin == "sac":
        parts["state"] = np.zeros(session.get_inputs()[-1].shape[1], np.float32)
    actions, *_ = session.run(None, {name: np.array([part]) for name, part in parts.items()})
    policy.reset()
    assert actions[0] == pytest.approx(policy(seen), abs=1e-4)


def test_naming_the_runs_own_track_changes_nothing(driven):
    edit_settings(driven, sim={"delay_steps": 5}, lane={"width_mm": 80})
    plain, named = (
        command("eval", driven, "--episodes", 1, "--json", *flags).stdout
        for flags in ([], ["--track", "thesis"])
    )
    assert plain == named


@pytest.mark.parametrize(
    ("stored", "change", "expected"),
    [
        ({"delay_steps": 5}, "track=oval", ("oval", 5, -1)),
        ({"delay_steps": 5}, "robot=sim", ("thesis", 5, -1)),
        ({"track": "oval"}, "delay_steps=1", ("oval", 1, -1)),
        ({"track": "oval"}, "randomise=false", ("oval", 2, -1)),
        ({"scene": 7}, "track=oval", ("oval", 2, -1)),
    ],
)
def test_a_flag_of_eval_changes_what_it_names(driven, stored, change, expected):
    edit_settings(driven, sim=stored, lane={"width_mm": 80})
    _, task, reward, _ = set_up(task_settings(Run(driven), [config.from_text(change)]))
    scene = task.robot.world.scene
    assert (scene.layout.name, scene.mechanics.delay_steps, scene.number) == expected
    assert reward.width_mm == 80


def test_eval_refuses_a_setting_that_would_do_nothing(driven):
    assert "would do nothing in eval" in refusal("eval", driven, "--set", "test_episodes=3")


def test_a_long_track_gets_the_time_for_a_whole_lap():
    figures = json.loads(
        command("eval", "starter", "--track", "serpentine", "--episodes", 1, "--json").stdout
    )
    assert figures["steps"]["mean"] == 835  # 450 steps for each 3,000 mm of its 5,562
    assert figures["lapped"] == 1
    assert figures["distance_mm"]["mean"] > 5562


STATEFUL = """
from plugins.ddpg.ddpg import Ddpg
from runtime.api import Policy, hookimpl

class Smoothed(Ddpg):
    def policy(self, context):
        last = 0
        def act(observation):
            nonlocal last
            last = (last + self.actor(observation)) / 2
            return last
        return Policy(act)

@hookimpl
def cozmo_rl_algorithms():
    return {"smoothed": Smoothed}
"""


def test_a_policy_with_state_is_not_exported_as_one_without(tmp_path):
    (tmp_path / "smoothed.py").write_text(STATEFUL)
    command(
        "--plugin", "smoothed.py", "--env", "Pendulum-v1", "--steps", 9, "--run-dir", "run", *QUICK
    )
    assert "depends on more than its observation" in refusal("export", "run")
    assert not (tmp_path / "run" / "export").exists()


def test_experience_with_other_env_options_is_refused(swung):
    again = ["--env", "Pendulum-v1", "--replay-from", swung, *sets(**{"env_options.g": 2})]
    assert "has env_options {}, not {'g': 2}" in refusal(*again)


def test_from_starts_with_the_weights_and_drives_with_them(solved_run, tmp_path):
    command(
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
    command("--plugin", "dqn", "--reward", "speed-crash", "--run-dir", run, *offline, *LIGHT)
    assert [(line["kind"], line["updates"]) for line in lines_of(run)][:1] == [("test", 30)]
    shutil.rmtree(source)
    assert "damaged" not in command("resume", run, "--steps", 10).stdout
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
        new_plan(config.from_table(table))
