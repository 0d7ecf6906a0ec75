import re
import socket
import subprocess
import sys

import pytest

from benchmarks.job import cli
from runtime import config
from runtime.errors import UserError
from runtime.plan import make_plan
from tests.support import ROOT


def plan_of(text):
    return make_plan([config.from_text(word) for word in text.split()])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("plugin=sak", "unknown algorithm 'sak'. Did you mean 'sac'"),
        ("plugin=nowhere.py", "there is no algorithm file"),
        ("reward=distanse", "Did you mean 'distance'"),
        ("robot=cosmo", "Did you mean 'cozmo'"),
        ("env=Pendlum-v1", "Did you mean 'Pendulum-v1'"),
        ("env=Pendulum-v0", "Today's id is Pendulum-v1"),
        ("env=LunarLander-v2", "Today's id is LunarLander-v3"),
        ("env=nowhere:Thing-v0", "cannot make the env"),
        ("env=Pendulum-v1 env_options.mass=2", "cannot make the env"),
        ("track=ovel", "Did you mean 'oval'"),
        ("gama=0.9", "Did you mean 'gamma'"),
        ("sac.gama=0.9", "Did you mean 'sac.gamma'"),
        ("ddpg.tau=0.1", "this run does not use"),
        ("gamma=1.5", "sac.gamma = 1.5: input should be less than or equal to 1"),
        ("learning_rate=nan", "finite"),
        ("env=", "at least 1 character"),
        ("hands_free=true env=Pendulum-v1", "for robots"),
        ("track=oval scene=3", "just one of these"),
        ("steps=-1", "greater than or equal to 0"),
        ("steps=true", "steps = True"),
        ("device=tpu", "device = 'tpu'"),
        ("env=CartPole-v1", "sac needs continuous actions.*Try --plugin dqn"),
        ("env=Pendulum-v1 plugin=dqn", "dqn needs discrete actions"),
        ("env=Pendulum-v1 reward=distance", "needs the signal speed_mm_s"),
        (f"robot={ROOT}/examples/stripe_robot.py reward=lane", "needs the signal lane_offset_mm"),
        ("robot=cozmo address=127.0.0.1:1 operator=auto", "needs a person"),
        ("robot=cozmo address=nowhere", "HOST:PORT"),
        ("env=Pendulum-v1 robot=sim", "not both"),
        ("pixels=true", "is for an --env"),
        ("gamma", "key=value"),
    ],
)
def test_one_line_names_the_cause(settings, message):
    with pytest.raises(UserError, match=message) as refusal:
        plan_of(settings)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "arguments", ["--sead 1", "--track random:x", "--device cuda:99", "resume .", "--port TAKEN"]
)
def test_the_command_fails_before_anything_is_written(tmp_path, arguments):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = arguments.replace("TAKEN", str(taken.getsockname()[1])).split()
        done = cli(*words, check=False, cwd=tmp_path)
    assert done.returncode != 0
    assert re.fullmatch(r"error: .+\n", done.stderr)
    assert not list(tmp_path.iterdir())


def test_a_config_file_as_windows_saves_it(tmp_path):
    text = "steps = 1e3\r\n[sac]\r\nlearning_rate = 2e-3\r\ngamma = 1\r\n[ddpg]\r\ntau = 0.5\r\n"
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    plan = make_plan([*config.from_file(tmp_path / "mine.toml"), config.from_text("tau=.25")])
    sac = plan.algorithm_settings
    assert (plan.settings.steps, sac.learning_rate, sac.gamma, sac.tau) == (1000, 0.002, 1.0, 0.25)


def test_resolved_settings_give_the_same_plan_again():
    table = plan_of("track=random seed=4 reward=lane plugin=dqn width_mm=40").table
    assert table["sim"]["track"]["name"] == "random:4"
    assert make_plan(config.from_table(table)).table == table


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "runtime", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--plugin" in done.stdout
    assert not re.search(r"\| +(torch|aiohttp|pydantic|matplotlib)$", done.stderr, re.MULTILINE)
