import os
import re
import sys
import time

import gymnasium
import pytest
from PIL import Image

from harness import judge
from harness.job import cli, lines_of, sets
from runtime import load_policy
from runtime.storage.reader import Run
from tests.forking import QuickJob
from tests.support import LIGHT, command


def test_the_main_command_learns_to_lap(solved_run):
    output = (solved_run.parents[1] / "output.txt").read_text()
    assert re.search(
        r"Solved: [\d,]+ steps in \d+ episodes, \d+ s of driving, \d+ stops?\.", output
    )
    assert sum(judge.laps(load_policy(solved_run), 5)) >= 4
    assert {line["kind"] for line in lines_of(solved_run)} == {"warmup", "train", "test"}
    with Image.open(solved_run / "lap.gif") as film:
        assert film.n_frames > 200


def test_it_does_not_need_twice_the_steps(solved_run, tmp_path):
    """150 is the first test, and 300 the next. On another CPU, rounding makes it another run."""

    def solved_at_once(seed):
        run = ["--seed", seed, "--run-dir", tmp_path / str(seed), *sets(budget_steps=150)]
        return "Solved" in command(*run).stdout

    assert lines_of(solved_run)[-1]["total_steps"] == 150 or all(map(solved_at_once, (1, 2)))


def test_two_runs_at_once_both_work_and_a_seed_fixes_the_run(tmp_path):
    options = [*LIGHT, *sets(budget_steps=160, updates_per_step=2, backup_s=0.1)]
    with QuickJob(*options, cwd=tmp_path) as one, QuickJob(*options, cwd=tmp_path) as other:
        assert (one.wait(), other.wait()) == (0, 0)
        assert "Not solved within the budget: 160 steps" in one.output
    first, second = (tmp_path / "runs").iterdir()
    assert lines_of(first) == lines_of(second)
    assert Run(first).newest_state() == Run(second).newest_state()
    assert lines_of(first)[-1]["updates"] == 320


def test_dict_observations_and_an_env_that_never_ends(here, tmp_path):
    run, limits = tmp_path / "run", sets(test_episodes=0, episode_steps=20)
    command("--env", "odd_envs:Odd-v0", "--steps", 30, "--run-dir", run, *LIGHT, *limits)
    assert [(line["steps"], line["ended_by"]) for line in lines_of(run)] == [
        (20, "time_limit"),
        (10, "cut"),
    ]
    env = gymnasium.make("tests.fixtures.odd_envs:Odd-v0")
    assert load_policy(run)(env.reset(seed=0)[0]) in env.action_space


def test_pixels_shaping_and_the_envs_own_score(tmp_path):
    run = tmp_path / "run"
    task = ["--env", "CartPole-v1", "--pixels", "--reward", "cartpole-shaped", "--plugin", "dqn"]
    headless = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    small = sets(frames=3, frame_size=32, test_episodes=1)
    cli(*task, "--steps", 40, "--run-dir", run, *LIGHT, *small, env=headless)
    assert all(line["return"] == line["steps"] for line in lines_of(run))
    assert Run(run).task.spaces.image == (3, 32, 32)
    env = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    env.reset(seed=0)
    assert load_policy(run)(env.render()) in (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_the_terminal_is_an_operator(tmp_path):
    import pexpect

    run = tmp_path / "run"
    arguments = ["-m", "runtime", "--operator", "manual", "--run-dir", str(run), *LIGHT]
    terminal = pexpect.spawn(
        sys.executable, arguments, timeout=90, env=os.environ | {"TERM": "xterm"}
    )
    terminal.send("\r")  # while it starts
    terminal.expect("then press Start")
    assert terminal.expect(["episode 1", pexpect.TIMEOUT], timeout=1)
    terminal.send("\r")
    while terminal.expect(["episode 1  [1-9]", "was dropped"]):  # the machine is busy
        time.sleep(1)
        terminal.send("\r")
    terminal.expect(r"episode 1  [1-9]\d steps")
    terminal.send("\rc")
    terminal.expect("Checkpoint saved")
    assert lines_of(run)[0]["ended_by"] == "stop"
    terminal.send("\x7f")
    terminal.expect("Undid episode 1")
    terminal.send("q")
    terminal.expect("Saved: 0 steps")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
