import copy
from types import SimpleNamespace

import pytest
import torch
from gymnasium.spaces import Box

from plugins.common.optimiser import Follower, Optimiser
from plugins.common.settings import NetworkSettings
from plugins.sac.critics import CategoricalCritics, Next
from plugins.sac.settings import SacSettings
from runtime.api import Spaces

STATES = torch.eye(3).repeat(4, 1)
STILL = torch.zeros(12, 1)


def trained(rewards, discounts, bonus):
    """Each of three states leads back to itself."""
    torch.manual_seed(0)
    critics = CategoricalCritics(4, (16,), bins=21, most=10)
    targets = copy.deepcopy(critics)
    optimiser = Optimiser(critics.parameters(), NetworkSettings(learning_rate=0.02))
    follower = Follower(targets.parameters(), optimiser)
    reward, discount = torch.tensor([rewards, discounts]).repeat(1, 4)
    batch = SimpleNamespace(action=STILL, reward=reward, discount=discount, weight=1)
    for _ in range(600):
        then = Next(STATES, STILL, torch.full((12,), bonus))
        optimiser.minimise(critics.loss(targets, STATES, batch, then)[0])
        critics.constrain()
        follower.follow(0.1)
    return critics


def test_categorical_values_are_the_soft_returns_up_to_their_limit():
    critics = trained(rewards=[-2.3, 1.2, 9.0], discounts=[0.0, 0.5, 0.5], bonus=1.0)
    for twin in critics.values(STATES[:3], STILL[:3]).tolist():
        assert twin == pytest.approx([-2.3, (1.2 + 0.5) / 0.5, 10], abs=0.15)
    alone, among_others = (critics.values(STATES[:n], STILL[:n])[:, 0] for n in (1, 12))
    torch.testing.assert_close(alone, among_others)
    assert critics.trunks[0][0].weight.norm(dim=1).tolist() == pytest.approx([1] * 16)


def test_the_target_is_the_mean_of_the_twins():
    critics = CategoricalCritics(4, (16,), bins=3, most=1)
    with torch.no_grad():
        for head, logits in zip(critics.heads, ([30, 0, 0], [0, 0, 30]), strict=True):
            head.weight.zero_()
            head.bias.copy_(torch.tensor(logits))
    batch = SimpleNamespace(action=STILL, reward=STILL[:, 0], discount=torch.ones(12), weight=1)
    _, first_twins = critics.loss(critics, STATES, batch, Next(STATES, STILL, STILL[:, 0]))
    assert first_twins.tolist() == pytest.approx([15] * 12, abs=1e-3)


@pytest.mark.parametrize(("vector", "actions", "bins"), [(11, 3, 51), (1, 3, 0), (30, 1, 0)])
def test_only_a_body_of_many_joints_gets_them_by_default(vector, actions, bins):
    defaults = SacSettings.defaults_for(Spaces(None, vector, Box(-1, 1, (actions,))))
    assert SacSettings(**defaults).bins == bins
