"""`runtime.train`, as scripts and notebooks call it."""

import asyncio
import inspect
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch

import runtime
from harness.job import lines_of
from plugins.ddpg.ddpg import Ddpg
from runtime import load_policy
from runtime.api import Reward, UserError
from runtime.storage.reader import Run
from tests.support import QUICK, SMALL, command, refusal, train

pytestmark = pytest.mark.usefixtures("here")

SCRIPT = """
import gymnasium, runtime
from plugins.dqn.dqn import Dqn, DqnSettings
from runtime.api import Reward

print("the script runs")

class Mine(Dqn):
    class Settings(DqnSettings):
        mark: float = 1.0

    def update(self, batch):
        return runtime.api.Update({"mark": self.settings.mark, **super().update(batch).metrics})

class Upright(Reward):
    cost: float = 1.0

    def __call__(self, step):
        return 1 - self.cost * abs(step.signals["state_2"])

run = runtime.train(
    env=lambda: gymnasium.wrappers.TimeLimit(gymnasium.make("CartPole-v1"), 7),
    plugin=Mine, reward=Upright(cost=2), mark=5, warmup_steps=5,
    steps=35, test_episodes=1, run_dir="run", port=0,
)
print(run.episodes[-2]["mark"], run.settings["upright"], runtime.load_policy(run)([0, 0, 0, 0]))
"""


def test_a_script_with_no_guard_trains_its_own_classes_and_the_commands_go_on(monkeypatch):
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert not done.stderr and done.stdout.count("the script runs") == 1
    assert done.stdout.splitlines()[-1][:-2] == "5.0 {'cost': 2.0}"
    Path("script.py").unlink()

    assert not command("resume", "run", "--steps", 42).stderr
    assert [line["steps"] for line in lines_of(Path("run"))] == [7] * 8
    monkeypatch.setenv("COZMO_RL_STATE", "a stranger's")
    assert "approve" in refusal("eval", "run")
    assert command("approve", "run").stdout.count("Approved") == 3
    assert "2 episodes" in command("eval", "run", "--episodes", 2).stdout


def test_it_is_the_main_command_and_leaves_the_callers_process_as_it_was():
    def traces():
        generators = random.getstate(), np.random.get_state()[1].tolist()
        return generators, torch.get_rng_state().tolist(), signal.getsignal(signal.SIGINT)

    before = traces()
    run = train(
        env="Pendulum-v1", plugin=Ddpg, steps=np.int64(30), episode_steps=9, seed=3, **SMALL
    )
    assert traces() == before
    same = ["--env", "Pendulum-v1", "--plugin", "ddpg", "--steps", 30, "--seed", 3]
    same += ["--set", "episode_steps=9"]
    command(*same, "--run-dir", "same", *QUICK)
    assert lines_of(run.path) == lines_of(Path("same"))
    assert Run(run).state() == Run("same").state()
    table = pd.DataFrame(run.episodes)
    assert table["steps"].sum() == 30 and table["critic_loss"].dtype == float


@pytest.mark.parametrize("task", [{"env": "CartPole-v1", "plugin": "dqn"}, {"robot": "sim"}])
async def test_in_a_notebook_the_callback_runs_on_its_thread_and_ends_the_run(task):
    rows, threads = [], set()

    def on_episode(row):
        rows.append(row)
        threads.add(threading.current_thread())
        return np.bool_(True) if len(rows) == 3 else 17

    run = train(on_episode=on_episode, **task, **SMALL)
    assert rows == run.episodes and len(rows) == 3 and not run.solved
    assert threads == {threading.current_thread()}
    await asyncio.sleep(0)


def test_a_notebook_gets_plain_lines(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as its kernel does
    monkeypatch.setenv("TERM", "xterm-color")
    train(steps=20, quiet=False, **SMALL)
    output = capsys.readouterr().out
    assert "Finished" in output and "\x1b" not in output


def test_tools_can_read_the_signatures():
    assert "on_episode" in inspect.signature(runtime.train).parameters
    assert "best" in inspect.signature(load_policy).parameters
    classes = [each for each in vars(runtime.api).values() if inspect.isclass(each)]
    methods = [each for cls in classes for each in vars(cls).values() if inspect.isfunction(each)]
    assert len([inspect.signature(each) for each in methods]) > len(classes) > 15
    assert "next_observation" in inspect.get_annotations(runtime.api.Batch)
    assert "Settings" in inspect.get_annotations(runtime.api.Robot)


def interrupt(row):
    signal.raise_signal(signal.SIGINT)


def divide(row):
    return 1 / 0


@pytest.mark.parametrize(
    ("on_episode", "error"), [(interrupt, KeyboardInterrupt), (divide, ZeroDivisionError)]
)
def test_an_interruption_or_the_callbacks_error_comes_after_saving(on_episode, error):
    with pytest.raises(error):
        train(env="Pendulum-v1", episode_steps=20, on_episode=on_episode, run_dir="run", **SMALL)
    assert lines_of(Path("run"))[0]["steps"] == 20
    assert load_policy("run")(np.float32([1, 0, 0])).shape == (1,)


def test_an_env_that_cannot_be_pickled_trains_from_any_thread():
    lock, runs = threading.Lock(), []

    def make():
        with lock:
            return gymnasium.make("Pendulum-v1")

    thread = threading.Thread(target=lambda: runs.append(train(env=make, steps=9, **SMALL)))
    thread.start()
    thread.join()
    assert load_policy(runs[0])(np.float32([1, 0, 0])).shape == (1,)


def locked_reward():
    lock = threading.Lock()
    return type("Locked", (Reward,), {"__call__": lambda self, step: lock.locked()})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"env": gymnasium.make("Pendulum-v1")}, "or a function that makes an env"),
        ({"env": lambda: {}}, "gave a dict, not a gymnasium.Env"),
        ({"env": lambda size: None}, "^cannot make the env lambda: .*'size'"),
        ({"plugin": dict}, "lacks Settings"),
        ({"reward": abs}, "must be a name or a class"),
        ({"reward": locked_reward()}, "cannot be pickled"),
        ({"action_repeat": 2}, "not for a robot"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(settings, message):
    with pytest.raises(UserError, match=message):
        train(**settings)
    assert not Path("runs").exists()


def test_repeated_actions_are_one_step_and_load_policy_repeats_them_too():
    Path("swing.py").write_text(
        "import gymnasium\nmake_env = lambda **options: gymnasium.make('Pendulum-v1', **options)"
    )
    task = {"env": "swing.py", "env_options": {"max_episode_steps": 20}, "action_repeat": 3}
    run = train(**task, **SMALL, steps=14, test_episodes=1)
    assert [row["steps"] for row in run.episodes] == [7, 7, 7]

    test, env, policy = Run(run).episode(3), gymnasium.make("Pendulum-v1"), load_policy(run)
    env.reset()
    observation, rewards = test.frames["vector"][0], []
    env.unwrapped.state = np.array([np.arctan2(observation[1], observation[0]), observation[2]])
    for _ in range(20):
        observation, reward, *_ = env.step(policy(observation))
        rewards.append(reward)
    assert sum(rewards) == pytest.approx(run.episodes[-1]["return"], abs=1e-2)
    assert "action_repeat 3" in refusal(
        "--env", "swing.py", "--replay-from", run, "--set", "env_options.max_episode_steps=20"
    )
