import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.job import cli
from runtime.errors import UserError
from runtime.settings import config
from runtime.storage.reader import Run
from runtime.training.plan import make_plan
from tests.support import QUICK, ROOT, command, refusal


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
        ("home=plank", "sim.home = 'plank': input should be 'mat', 'rough'"),
        ("home=line scene=3", "just one of these"),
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
        ("env=Pendulum-v1 frames=2", "frames is for a robot or --pixels"),
        ("env=Pendulum-v1 frame_size=32", "frame_size is for an --env with --pixels"),
        ("frame_size=32", "frame_size is for an --env with --pixels"),
        ("env=CartPole-v1 plugin=dqn env_options.sutton_barto_reward=maybe", "true or false"),
    ],
)
def test_one_line_names_the_cause(settings, message):
    with pytest.raises(UserError, match=message) as refused:
        plan_of(settings)
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize(
    ("run", "arguments"),
    [
        (cli, "--sead 1"),
        (cli, "resume ."),
        (command, "--track random:x"),
        (command, "--device cuda:99"),
        (command, "--port TAKEN"),
    ],
)
def test_the_command_fails_before_anything_is_written(here, tmp_path, run, arguments):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = arguments.replace("TAKEN", str(taken.getsockname()[1])).split()
        done = run(*words, check=False)
    assert done.returncode != 0
    assert re.fullmatch(r"error: .+\n", done.stderr)
    assert not list(tmp_path.iterdir())


def test_a_config_file_as_windows_saves_it(tmp_path):
    text = "steps = 1e3\r\n[sac]\r\nlearning_rate = 2e-3\r\ngamma = 1\r\n[ddpg]\r\ntau = 0.5\r\n"
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    plan = make_plan([*config.from_file(tmp_path / "mine.toml"), config.from_text("tau=.25")])
    sac = plan.algorithm_settings
    assert (plan.settings.steps, sac.learning_rate, sac.gamma, sac.tau) == (1000, 0.002, 1.0, 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ddpg]\ntau = 0.1\nsteps = 9", r"steps is no setting of ddpg: move it above the first"),
        ("[sac]\nsteps = 9", r"steps is no setting of sac: move it above the first"),
        ("[lane]\ntrack = 'oval'", r"track is no setting of lane: move it under \[sim\]"),
        ("[dqn]\nduelling = true", "Did you mean 'dqn.dueling'"),
    ],
)
def test_a_key_below_the_wrong_section_does_not_vanish(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        make_plan(config.from_file(tmp_path / "mine.toml"))


@pytest.mark.parametrize("word", ["false", "False", "FALSE", "no", "off", "0"])
def test_a_flag_is_off_however_that_is_written(word):
    plan = plan_of(f"env=CartPole-v1 plugin=dqn env_options.sutton_barto_reward={word}")
    assert not plan.task.env.unwrapped._sutton_barto_reward


def test_values_as_python_writes_them():
    texts = [
        "None",
        "(1, 2)",
        "{'a': True}",
        ".5",
        "inf",
        "none",
        "a,b",
        "1,2",
        "007",
        "~",
        "C:\\d",
    ]
    values = [None, [1, 2], {"a": True}, 0.5, float("inf"), *texts[5:]]
    assert list(map(config.parse_value, texts)) == values


def test_the_later_of_two_test_schedules_wins():
    settings = plan_of("test_every_episodes=5 test_every_steps=70").settings
    assert (settings.test_every_episodes, settings.test_every_steps) == (None, 70)


def test_a_tilde_is_the_home_folder_wherever_it_is_typed(driven, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "mine.toml").write_text('replay_from = ["~/driven"]')
    given = ["--config=~/mine.toml", "--set", "start_from=~/driven", "--run-dir=~/new"]
    command(*given, "--steps", 0, "--updates", 0, *QUICK)
    settings = Run("~/new").settings
    assert (Path(settings["start_from"]), Path(*settings["replay_from"])) == (driven, driven)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("resume --set env_options.steps=300", "a run keeps its env_options.steps"),
        ("resume --set env_options.address=a", "a run keeps its env_options.address"),
        ("resume --set steps='5'", "--steps is the new total"),
        ("eval --set episode_steps=5", "episode_steps is a setting of training"),
    ],
)
def test_a_change_that_would_mislead_is_refused(swung, arguments, message):
    assert message in refusal(*arguments.split(), swung)


def test_resolved_settings_give_the_same_plan_again():
    table = plan_of("track=random seed=4 reward=lane plugin=dqn width_mm=40").table
    assert table["sim"]["track"]["name"] == "random:4"
    assert make_plan(config.from_table(table)).table == table


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "runtime", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--plugin" in done.stdout
    assert not re.search(r"\| +(torch|aiohttp|pydantic|matplotlib)$", done.stderr, re.MULTILINE)
