"""The built-in algorithms on a GPU. Without one, these are skipped."""

from typing import ClassVar

import pytest
import torch

from runtime import conformance
from runtime.learning.learner import Learner
from runtime.storage.archive import unpack
from tests.plugins import test_conformance as on_cpu
from tests.support import tiny_episode, tiny_task

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
CUDA = {"device": "cuda"}


class TestSac(conformance.AlgorithmConformance):
    plugin, settings = "sac", CUDA


class TestDdpg(on_cpu.TestDdpgWithSeparateEncoders):
    settings: ClassVar = on_cpu.SEPARATE | CUDA


class TestDqn(conformance.AlgorithmConformance):
    plugin, settings = "dqn", CUDA | {"priority_exponent": 0.6}


class TestPpo(on_cpu.TestPpo):
    settings: ClassVar = on_cpu.TestPpo.settings | CUDA


class TestDreamer(on_cpu.TestDreamer):
    settings: ClassVar = on_cpu.TestDreamer.settings | CUDA


def driving(**settings):
    learner = Learner({"reward": "distance", **CUDA, **settings}, tiny_task())
    learner.add(tiny_episode(40))
    learner.add(tiny_episode(40, first_value=100, kind="demo"))
    return learner


def weights_after(learner, updates):
    while learner.learn(updates).updates < updates:
        pass
    return {k: v for k, v in unpack(learner.state())["algorithm"].items() if torch.is_tensor(v)}


@pytest.mark.parametrize(
    "settings", [{}, {"encoder": "vae"}, {"plugin": "ddpg"}, {"plugin": "dreamer"}], ids=str
)
def test_a_captured_update_is_the_plain_one(settings):
    captured = weights_after(driving(**settings), 25)
    plain = driving(**settings)
    plain.algorithm.capture_period = 0
    torch.testing.assert_close(captured, weights_after(plain, 25), rtol=0, atol=0)
