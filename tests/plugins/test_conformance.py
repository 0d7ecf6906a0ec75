from typing import ClassVar

import pytest

from runtime import conformance
from runtime.conformance.toy import Toy
from tests.support import ROOT

SEPARATE = {"shared_encoder": False, "batch_norm": True}


class TestSac(conformance.AlgorithmConformance):
    plugin = "sac"


class TestDdpg(conformance.AlgorithmConformance):
    plugin = "ddpg"


class TestDqn(conformance.AlgorithmConformance):
    plugin = "dqn"


class TestPpo(conformance.AlgorithmConformance):
    plugin, updates_to_learn = "ppo", 100
    settings: ClassVar = {"rollout_steps": 64, "epochs": 5}


class TestDreamer(conformance.AlgorithmConformance):
    plugin, updates_to_learn = "dreamer", 200
    settings: ClassVar = {"sequence_steps": 3, "horizon": 2, "memory": 32, "hidden": [32]}
    settings |= {"learning_rate": 5e-3, "actor_learning_rate": 3e-3, "latent": 4}
    settings |= {"batch_size": 64, "reconstruction": 3, "outcomes": 3}


class TestSacWithAVae(TestSac):
    observations, updates_to_learn = ("image",), 200
    settings: ClassVar = {"encoder": "vae", "hidden": [32]}


class TestSacWithCategoricalCritics(TestSac):
    observations, updates_to_learn = ("vector",), 300
    settings: ClassVar = {"bins": 51, "critic_hidden": [32, 32], "hidden": [32], "gamma": 0.8}
    settings |= {"optimiser": "soap", "learning_rate": 3e-3}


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
    settings: ClassVar = {"sequence_steps": 3}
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
