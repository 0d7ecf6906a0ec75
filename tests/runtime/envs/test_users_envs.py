import json
import signal
import sys
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

from harness.job import Job, lines_of, sets, until
from runtime import load_policy
from runtime.envs.make import make_env
from runtime.settings import config
from runtime.storage.reader import Run
from runtime.training.plan import make_plan
from tests.support import QUICK, command, refusal

pytestmark = pytest.mark.usefixtures("here")
RUN = Path("run")


def on(name, plugin="dqn"):
    return ["--env", f"awkward_envs:{name}-v0", "--plugin", plugin, "--run-dir", RUN, "--port", 0]


def exported_action(observation):
    session = onnxruntime.InferenceSession(RUN / "export" / "policy.onnx")
    inputs = {}
    for each in session.get_inputs():
        key = each.name.partition(".")[2]
        dtype = np.float32 if each.type == "tensor(float)" else None
        inputs[each.name] = np.array([observation[key] if key else observation], dtype)
    return np.concatenate([action.ravel() for action in session.run(None, inputs)])


@pytest.mark.parametrize(
    ("name", "plugin", "steps", "said"),
    [
        ("Gauges", "dqn", 1500, "observation.note is not numbers, and is unused"),
        ("Levers", "sac", 1500, "assumed to be -1 to 1"),
        ("Ranges", "dqn", 500, ""),
        ("Faint", "dqn", 500, ""),
        ("Corner", "dqn", 500, ""),
        ("Dimmer", "dqn", 500, ""),
    ],
)
def test_it_is_learned_under_the_defaults_and_exported(name, plugin, steps, said):
    assert said in command(*on(name, plugin), "--steps", steps).stdout
    assert lines_of(RUN)[-1]["result"]["mean"] >= 9

    if name not in ("Corner", "Dimmer"):
        command("export", RUN)
        policy, env = load_policy(RUN), gymnasium.make(f"{name}-v0").unwrapped
        for seed in range(4):
            observation, _ = env.reset(seed=seed)
            action = policy(observation)
            assert action in env.action_space
            flat = (
                np.hstack([action["push"], *map(np.ravel, action["rest"])])
                if plugin == "sac"
                else action
            )
            assert exported_action(observation) == pytest.approx(np.ravel(flat), abs=1e-3)


def test_a_seed_fixes_the_global_generators_too():
    states = []
    for run in ("one", "other"):
        command(*on("Lucky"), "--steps", 30, *QUICK)
        states.append(Run(RUN.rename(run)).newest_state())
    assert states[0] == states[1]


def test_a_test_lasts_as_long_as_training_episodes_may():
    command(*on("Patient"), "--steps", 0, *QUICK, *sets(episode_steps=1100, test_episodes=1))
    assert lines_of(RUN)[-1]["result"]["mean"] == 1
    assert json.loads(command("eval", RUN, "--episodes", 1, "--json").stdout)["return"]["mean"] == 1


def test_a_long_time_limit_is_stored_and_read_again():
    table = make_plan(config.from_table({"env": "awkward_envs:Marathon-v0", "plugin": "dqn"})).table
    assert make_plan(config.from_table(table)).task.goal.time_limit_steps == 500_000


def test_old_signatures_are_seeded_and_limited():
    env = make_env("awkward_envs:Dated-v0", {}, render=False)
    tosses = [[env.reset(seed=seed)[0].item() for seed in range(20)] for _ in range(2)]
    assert tosses[0] == tosses[1] != [0] * 20
    assert [env.step(0)[2:4] for _ in range(10)] == [(False, False)] * 9 + [(False, True)]


def test_an_envs_own_wrappers_work_as_they_do_in_gymnasium():
    assert make_env("awkward_envs:Wrapped-v0", {}, render=False).reset(seed=0)[0] == [0.25]
    assert make_env("awkward_envs:Peeked-v0", {}, render=False).reset(seed=0)[0] == [10]
    assert "Solved" in command(*on("Wrapped"), "--steps", 0).stdout


def test_an_env_of_the_old_gym():
    env = make_env("old_gym_env:Counter-v0", {}, render=False)
    assert isinstance(env.observation_space, gymnasium.spaces.Box)
    assert env.reset(seed=7)[0].tolist() == [0, 7]
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]
    env.reset(seed=7)
    assert env.step(1)[2:4] == (True, False)


@pytest.mark.parametrize(
    ("option", "fault"),
    [
        ("observation=[nan]", "observation[0] is nan"),
        ("observation=[1e300]", "observation[0] is inf"),
        ("observation=[1,2]", "observation has shape (2,), but its space declares (1,)"),
        ("reward=[1,2]", "reward is [1, 2], not one finite number"),
    ],
)
def test_a_bad_value_is_the_envs_fault_and_the_run_goes_on_later(option, fault):
    message = refusal(*on("Broken"), "--steps", 40, *QUICK, "--set", f"env_options.{option}")
    assert message.endswith(f"Broken-v0 is at fault at step 5 of an episode: its {fault}")
    assert [line["steps"] for line in lines_of(RUN)] == [10, 10, 4]
    if "nan" in option:
        assert "Finished: 40 steps" in command("resume", RUN).stdout
        assert np.isnan(Run(RUN).settings["env_options"]["observation"]).all()


def test_a_value_out_of_bounds_is_named_once_and_learned_from():
    output = command(*on("Broken"), "--steps", 40, *QUICK, "--set", "env_options.observation=[9]")
    assert output.stdout.count("observation[0] is 9, but its space declares 0 to 1") == 1
    assert load_policy(RUN)([9]) in (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it hangs in glibc")
@pytest.mark.parametrize(("how", "number"), [("python", signal.SIGINT), ("c", signal.SIGTERM)])
def test_a_signal_saves_and_ends_a_run_whose_env_hangs(how, number):
    with Job(*on("Stuck"), *QUICK, "--set", f"env_options.how={how}") as job:
        until(Path("stuck").exists)
        assert job.status()["steps"] == 14
        job.process.send_signal(number)
        assert job.wait() == 128 + number
        assert "Traceback" not in job.output
    assert [line["steps"] for line in lines_of(RUN)] == [10, 4]
    assert Path("closed").exists() == (how == "python")
