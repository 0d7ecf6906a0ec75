import shutil
import sys
from pathlib import Path

import psutil
import pytest
import torch

from harness.job import cli, lines_of, sets
from harness.kills import kills
from runtime import load_policy
from runtime.errors import UserError
from runtime.learning import devices
from runtime.storage.reader import Run
from tests.forking import QuickJob
from tests.support import LIGHT, command, contents, refusal

SHORT = [*LIGHT, "--port", 0, *sets(test_episodes=0)]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    run = tmp_path_factory.mktemp("recovery") / "run"
    command("--env", "Pendulum-v1", "--run-dir", run, "--steps", 400, *SHORT)
    return run


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def test_kills_lose_nothing(tmp_path):
    assert kills(tmp_path, 3)["episodes"] > 2


def test_a_resumed_run_is_the_run_that_was_never_stopped(run, tmp_path):
    cli("resume", run, "--steps", 600)
    command("--env", "Pendulum-v1", "--run-dir", tmp_path / "whole", "--steps", 600, *SHORT)
    assert lines_of(run) == lines_of(tmp_path / "whole")
    assert Run(run).newest_state() == Run(tmp_path / "whole").newest_state()


def test_a_slow_refill_of_replay_delays_neither_the_first_step_nor_quitting(tmp_path, monkeypatch):
    run, whole, gate = tmp_path / "run", tmp_path / "whole", tmp_path / "gate"
    gated = Path(__file__).parents[2] / "fixtures" / "gated_reward.py"
    for folder, steps in [(run, 400), (whole, 600)]:
        task = "--env", "Pendulum-v1", "--reward", gated
        command(*task, "--run-dir", folder, "--steps", steps, *SHORT)
    quitted = shutil.copytree(run, tmp_path / "quitted")
    gate.touch()
    monkeypatch.setenv("GATE", str(gate))

    with QuickJob("resume", quitted, "--steps", 600) as job:
        job.status(lambda s: s["steps"] > 400)
        job.send("quit")
        assert job.wait() == 0
    assert lines_of(quitted)[-1]["total_steps"] > 400
    assert Run(quitted).newest_state() == Run(run).newest_state()

    with QuickJob("resume", run, "--steps", 600) as job:
        job.status(lambda s: s["steps"] > 400)
        gate.unlink()
        assert job.wait() == 0
        assert "once the stored episodes have been read" in job.output
    assert lines_of(run) == lines_of(whole)
    assert Run(run).newest_state() == Run(whole).newest_state()


def test_damaged_files_are_named_and_the_run_goes_on(run):
    newest = Run(run).checkpoints()[-1].path
    flip_a_bit(newest)
    flip_a_bit(run / "episodes" / "000001.npz")
    output = command("resume", run, "--steps", 410).stdout
    assert f"{newest.name} is damaged" in output
    assert "000001.npz is damaged" in output
    assert [line["steps"] for line in lines_of(run)] == [200, 200, 10]
    assert lines_of(run, "log.jsonl")[-1]["updates"] == 205


def test_a_policy_is_never_loaded_with_fresh_weights(run):
    for checkpoint in Run(run).checkpoints():
        flip_a_bit(checkpoint.path)
    with pytest.raises(UserError, match="no whole checkpoint"):
        load_policy(run)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits a running process's file size")
def test_a_full_disk_ends_the_run_cleanly_and_a_second_process_is_refused(run):
    with QuickJob("resume", run, "--steps", 1_000_000) as job:
        shown = job.status(lambda s: s["kept_episodes"] > 2)["kept_episodes"]
        assert "in use by another process" in refusal("resume", run)
        psutil.Process(job.process.pid).rlimit(psutil.RLIMIT_FSIZE, (3000, 3000))
        assert job.wait() == 1
        assert f"error: cannot write in {run}" in job.output
        assert "Traceback" not in job.output
    kept = [line.to_json() for line in Run(run).lines()]
    command("resume", run, "--steps", kept[-1]["total_steps"] + 10)
    assert len(kept) >= shown
    assert lines_of(run)[:-1] == kept


def test_a_resumed_robot_goes_on_from_where_it_was(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    options = [*SHORT, *sets(episode_steps=16)]
    command("--run-dir", whole, "--steps", 80, *options)
    ends = [line["total_steps"] for line in lines_of(whole)]
    failed = [line["total_steps"] for line in lines_of(whole) if line["ended_by"] == "left_lane"]
    command("--run-dir", broken, "--steps", ends[2], *options)
    for steps in (next(end for end in failed if end > ends[2]), 80):
        command("resume", broken, "--steps", steps)
    assert [line["end_mm"] for line in lines_of(broken)] == [x["end_mm"] for x in lines_of(whole)]
    assert Run(broken).newest_state() == Run(whole).newest_state()


@pytest.mark.parametrize(
    ("change", "message"),
    [(["--steps", 399], "has 400 already"), (["--set", "gamma=0.5"], "a run keeps its gamma")],
)
def test_resume_refuses_to_rewrite_the_past(run, change, message):
    before = contents(run)
    assert message in refusal("resume", run, *change)
    assert contents(run) == before


def test_the_random_state_is_that_of_the_learners_own_gpu(monkeypatch):
    states = {"cuda": "of the first", "cuda:1": "of the second"}
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device="cuda": states[device])
    monkeypatch.setattr(
        torch.cuda, "set_rng_state", lambda state, device="cuda": states.update({device: state})
    )
    saved = devices.random_states("cuda:1")
    states["cuda:1"] = "moved on"
    devices.load_random_states(saved, "cuda:1")
    assert states == {"cuda": "of the first", "cuda:1": "of the second"}
