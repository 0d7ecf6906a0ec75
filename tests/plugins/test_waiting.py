"""What makes SAC wait for obstacles."""

import pytest
import torch
from gymnasium.spaces import Box

from plugins.sac.sac import Sac
from plugins.sac.settings import SacSettings
from runtime.api import Batch, Spaces
from runtime.settings.config import Assignment
from runtime.training.plan import make_plan

NEAR = torch.tensor([0.0, 1.0]).repeat(16)
SEEN = {"image": torch.zeros(32, 1, 16, 16, dtype=torch.uint8), "vector": NEAR[:, None]}


def trained(**settings):
    """Speed earns a reward, and whatever is done near a thing ends in a failure."""
    torch.manual_seed(0)
    spaces = Spaces((1, 16, 16), 1, Box(-1, 1, (2,)), motors=True)
    small = {"hidden": (32,), "image_features": 4, "reconstruction": 0, "learning_rate": 0.01}
    sac = Sac(spaces, SacSettings(**small, smoothness=0, actor_every=1, **settings), "cpu")
    ones = torch.ones(32)
    for _ in range(200):
        action = 2 * torch.rand(32, 2) - 1
        sac.update(Batch(SEEN, action, action[:, 0], 0.1 * (1 - NEAR), SEEN, ones, 0 * ones, 1))
    return sac


def test_braking_slows_the_actor_only_where_it_has_failed():
    assert trained().actor(SEEN)[:2, 0].min() > 0.7
    clear, near = trained(braking=10).actor(SEEN)[:2, 0]
    assert clear > 0.7 and near < -0.7


def test_caution_is_the_price_of_a_failure():
    sac = trained(caution=3)
    values = sac.critics.values(sac.encoders.critic(SEEN), torch.zeros(32, 2))
    assert values[0, :2].tolist() == pytest.approx([0, -3], abs=0.3)


@pytest.mark.parametrize("robot", [("body", "vector"), ("robot", "vector")])
@pytest.mark.parametrize("obstacles", [False, True])
def test_only_among_obstacles_is_it_wary_and_given_time_to_wait(robot, obstacles):
    plan = make_plan([Assignment(*robot), Assignment("obstacles", obstacles)])
    assert bool(plan.algorithm_settings.caution) == obstacles
    assert bool(plan.algorithm_settings.braking) == obstacles
    assert plan.task.goal.time_limit_steps == (675 if obstacles else 450)
