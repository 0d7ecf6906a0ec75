import pytest
import torch
from gymnasium.spaces import Discrete

from plugins.dqn.dqn import Dqn, DqnSettings
from runtime.api import Batch, Spaces
from runtime.settings import config
from runtime.training.plan import make_plan


@pytest.mark.parametrize(("gap", "learned"), [(0, 0.9), (0.8, 0.5), (0.95, -0.05)])
def test_advantage_learning_widens_a_gap_and_leaves_the_best_value_alone(gap, learned):
    """One state, and two actions that end the episode. A gap over 1 is widened no faster."""
    torch.manual_seed(0)
    settings = DqnSettings(gap=gap, hidden=(), dueling=False, optimiser="sgd", learning_rate=0.5)
    dqn, seen = Dqn(Spaces(None, 1, Discrete(2)), settings, "cpu"), {"vector": torch.ones(2, 1)}
    rewards, zeros = torch.tensor([1, 0.9]), torch.zeros(2)
    for _ in range(600):
        dqn.update(Batch(seen, torch.arange(2), rewards, zeros, seen, 1 + zeros, zeros, 0))
    assert dqn.actor.values(seen)[0].tolist() == pytest.approx([1, learned], abs=0.02)


@pytest.mark.parametrize(
    ("env", "n_step"), [("FrozenLake-v1", 1), ("Blackjack-v1", 1), ("CartPole-v1", 3)]
)
def test_states_that_can_be_counted_get_one_step_targets(env, n_step):
    plan = make_plan(config.from_table({"plugin": "dqn", "env": env}))
    assert plan.algorithm_settings.n_step == n_step


@pytest.mark.parametrize("preset", ["report-cartpole", "report-lunarlander"])
def test_the_reports_presets_are_plain_dqn(preset):
    settings = make_plan(config.from_preset(preset)).algorithm_settings
    assert not (settings.gap or settings.double or settings.dueling or settings.average_updates)
    assert settings.n_step == settings.warmup_hold == settings.decide_every == 1
