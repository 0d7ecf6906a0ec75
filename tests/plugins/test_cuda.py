"""The built-in algorithms on a GPU. Without one, these are skipped."""

from typing import ClassVar

import pytest
import torch

from runtime import conformance
from tests.plugins import test_conformance as on_cpu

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
