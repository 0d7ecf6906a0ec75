from typing import ClassVar

import pytest

from runtime import conformance
from runtime.conformance.algorithms import Toy
from tests.support import ROOT

SEPARATE = {"shared_encoder": False, "batch_norm": True}


class TestSac(conformance.AlgorithmConformance):
    plugin = "sac"


class TestDdpg(conformance.AlgorithmConformance):
    plugin = "ddpg"


class TestDqn(conformance.AlgorithmConformance):
    plugin = "dqn"


class TestDdpgWithSeparateEncoders(TestDdpg):
    observations, settings = ("image",), SEPARATE


class TestDqnWithEveryOtherOption(TestDqn):
    observations = ("image",)
    settings: ClassVar = SEPARATE | {
        "double": False,
        "dueling": False,
        "huber": False,
        "exploration": "softmax",
        "priority_exponent": 0.6,
    }


class TestTheRecurrentExample(conformance.AlgorithmConformance):
    plugin, observations = str(ROOT / "examples" / "recurrent_dqn.py"), ("vector",)
    settings: ClassVar = {"sequence_steps": 2}
    updates_to_learn = 100


def test_the_kit_catches_a_forgotten_optimiser(tmp_path):
    source = (ROOT / "examples" / "td3" / "cozmo_td3" / "__init__.py").read_text()
    forgetful = """    def load_state_dict(self, state):
        super().load_state_dict({k: v for k, v in state.items() if "variance" not in k}, False)

    def policy("""
    (tmp_path / "forgetful.py").write_text(source.replace("    def policy(", forgetful))
    kit = conformance.AlgorithmConformance()
    kit.plugin = str(tmp_path / "forgetful.py")
    with pytest.raises(AssertionError):
        kit.test_a_restored_state_goes_on_exactly(Toy("vector", discrete=False))
