"""All that a reward sees of a step, by each way that steps reach it."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from harness.job import lines_of
from runtime.acting.episode_loop import Recorder
from runtime.api import Reward
from runtime.learning.mirror import mirrored_rewards
from runtime.settings import registry
from runtime.storage.reader import Run
from runtime.task import Moment
from tests.support import QUICK, ROOT, command, refusal, tiny_episode, tiny_task

SMOOTH = ROOT / "examples" / "smooth_reward.py"
PLUGIN = """
from runtime.api import Reward, hookimpl

class Mine(Reward):
    signals = frozenset({names})

    def __call__(self, step):
        return {value}

@hookimpl
def cozmo_rl_rewards():
    return dict(mine=Mine)
"""


def reward_file(folder, value, *names):
    (folder / "mine.py").write_text(PLUGIN.format(names=names, value=value))
    return folder / "mine.py"


class Digits(Reward):
    """Each thing that it sees has a digit of its own."""

    def __call__(self, step):
        offset, left = step.signals_before["lane_offset_mm"], int(step.frame["image"][0, 0, 0])
        return 1000 * step.number + 100 * step.previous_action[1] + 10 * offset + left


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_pieces_earn_what_the_whole_does_and_so_do_their_mirror_images(cut):
    recorder, images = Recorder("train", 2), tiny_episode(4).frames["image"]
    for moment, image in enumerate(images):
        recorder.moments.append(Moment({"image": image}, {"lane_offset_mm": moment}))
    recorder.actions = [np.float32([1, steering]) for steering in (5, 6, 7, 8)]
    for episodes in ([recorder.episode()], [recorder.episode(0, cut), recorder.episode(cut)]):
        plain = [x for each in episodes for x in each.rewards(Digits())]
        mirrored = [x for each in episodes for x in mirrored_rewards(each, Digits(), tiny_task())]
        assert plain == [1002, 2513, 3624, 4735]
        assert mirrored == [1000, 2000 - 510, 3000 - 620, 4000 - 730]


def test_a_signal_with_no_mirror_image_is_noticed_at_a_steps_start_too():
    class Placed(Reward):
        def __call__(self, step):
            return step.signals_before["true_x_mm"]

    episode = replace(tiny_episode(2), signals={"true_x_mm": np.ones(3)})
    assert mirrored_rewards(episode, Placed(), tiny_task()) is None


def test_a_reward_cannot_change_the_frame():
    class Careless(Reward):
        def __call__(self, step):
            step.frame["image"][0] = 0

    with pytest.raises(ValueError, match="read-only"):
        tiny_episode(2).rewards(Careless())


def test_the_example_charges_for_jerks_in_a_run_and_in_the_env(here):
    command("--reward", SMOOTH, "--steps", 20, "--run-dir", "run", *QUICK)
    episode = Run("run").episode(1)
    jerks = np.diff(episode.actions[:, 1], prepend=0)
    driven_mm = 10 * episode.actions[: len(episode) - episode.failed, 0].sum()
    assert lines_of(Path("run"))[0]["return"] == pytest.approx(
        driven_mm - 10 * jerks @ jerks, abs=0.01
    )

    with gymnasium.make("CozmoDriver-v0", reward=str(SMOOTH)) as env:
        for _ in range(2):
            env.reset(seed=0)
            rewards = [env.step(np.float32([1, steering]))[1] for steering in (1, 1, 0.5)]
            assert rewards == pytest.approx([0, 10, 7.5])


def test_the_env_gives_a_reward_the_number_the_start_and_the_frame(tmp_path):
    value = 'step.number * 1e6 + step.signals_before["x_mm"] + int(step.frame["image"].sum())'
    with gymnasium.make("CozmoDriver-v0", reward=str(reward_file(tmp_path, value))) as env:
        _, before = env.reset(seed=0)
        for number in range(1, 6):
            observation, reward, _, _, info = env.step(np.float32([1, 0]))
            assert reward == pytest.approx(
                number * 1e6 + before["x_mm"] + observation[1].sum(), abs=1e-3
            )
            before = info


CHATTY = ["--env", "awkward_envs:Chatty-v0", "--plugin", "dqn", "--steps", 20, "--run-dir", "run"]


def test_a_reward_reads_the_numbers_in_an_envs_info(here, tmp_path):
    value = 'step.signals["info.goal.at.1"] + 1000 * step.signals.get("info.won", 0)'
    mine = reward_file(tmp_path, value, "info.goal.at.1", "info.won")
    command(*CHATTY, *QUICK, "--reward", mine)
    assert "Finished: 30 steps" in command("resume", "run", "--steps", 30).stdout
    assert json.loads(command("eval", "run", "--episodes", 1, "--json").stdout)["episodes"] == 1
    reward = registry.reward(str(mine)).cls()
    earned = [Run("run").episode(number).rewards(reward).tolist() for number in (1, 3)]
    assert earned == [[2, 4, 6, 8, 10, 12, 14, 16, 18, 1020]] * 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("info.wno", "the reward Mine read info.wno, which was not given at step 1."),
        ("info.mood", "at step 1 of an episode: its info.mood is fine, not one finite number"),
    ],
)
def test_an_entry_that_is_not_there_or_no_number_is_named(here, tmp_path, name, message):
    mine = reward_file(tmp_path, f"step.signals[{name!r}]", name)
    assert message in refusal(*CHATTY, *QUICK, "--reward", mine)
