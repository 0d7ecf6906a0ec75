from dataclasses import replace

import numpy as np
import pytest

from runtime.api import Reward
from runtime.learning.learner import Learner
from runtime.learning.mirror import mirrored_rewards
from tests.support import tiny_episode, tiny_task

SIGNALS = {"lane_offset_mm": np.full(9, -20.0), "true_x_mm": np.full(9, 5.0)}
EPISODE = replace(tiny_episode(8, "time_limit"), signals=SIGNALS)
KEEP_RIGHT = """
from runtime.api import Reward, hookimpl

class KeepRight(Reward):
    signals = frozenset({"lane_offset_mm"})

    def __call__(self, step):
        return 100 - abs(step.signals["lane_offset_mm"] + 20) + 2 * step.action[1]

@hookimpl
def cozmo_rl_rewards():
    return {"right": KeepRight}
"""


def test_a_mirrored_step_earns_what_its_mirror_image_would(tmp_path):
    (tmp_path / "right.py").write_text(KEEP_RIGHT)
    learner = Learner(
        {"reward": str(tmp_path / "right.py"), "n_step": 1, "scale_rewards": False, "shift": 0},
        tiny_task(),
    )
    learner.add(EPISODE)
    batch, _ = learner.sampler.samples(np.random.default_rng(0))[0]
    earned = set(zip(batch.action[:, 1].tolist(), batch.reward.tolist(), strict=True))
    assert earned == {(0.5, 101), (-0.5, 59)}


@pytest.mark.parametrize(
    "read", [lambda s: s["true_x_mm"], lambda s: s.get("true_x_mm"), lambda s: sum(s.values())]
)
def test_a_signal_with_no_mirror_image_is_noticed_even_if_undeclared(read):
    class Placed(Reward):
        def __call__(self, step):
            return read(step.signals)

    assert mirrored_rewards(EPISODE, Placed(), tiny_task()) is None


def test_the_treads_change_places_in_a_mirror():
    class LeftTread(Reward):
        def __call__(self, step):
            return step.signals["left_mm_s"]

    episode = replace(EPISODE, signals={"left_mm_s": np.ones(9), "right_mm_s": np.full(9, 2.0)})
    assert mirrored_rewards(episode, LeftTread(), tiny_task()).tolist() == [2] * 8
