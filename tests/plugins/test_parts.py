import copy

import numpy as np
import pytest
import torch

from plugins.common.augment import WithoutGlare, centre_crop, random_crop
from plugins.common.encoders import standardised
from plugins.common.noise import ornstein_uhlenbeck
from plugins.common.optimiser import Optimiser
from plugins.common.settings import NetworkSettings
from plugins.dqn import exploration
from plugins.sac.sac import Sac
from runtime.api import EpisodeContext, Step
from runtime.learning.learner import Learner
from runtime.settings import config, registry
from runtime.training.plan import make_plan
from tests.support import tiny_episode, tiny_task

RNG = np.random.default_rng(0)


def context(episode):
    return EpisodeContext(True, episode, 0, RNG)


@pytest.mark.parametrize(
    ("name", "on_lane", "failing"),
    [
        ("distance", 8, 0),
        ("distance-crash", 8, -60),
        ("speed-crash", 1.4, -10.8),
        ("lane", 0.48, 0),
        ("cartpole-shaped", 0.5, -19.5),
        ("lander-shaped", 0.1, 0.1),
    ],
)
def test_rewards(name, on_lane, failing):
    signals = {"speed": 0.8, "speed_mm_s": 120, "lane_offset_mm": -20, "env_reward": 1}
    signals |= {"state_0": -1, "state_1": 1, "state_3": -0.5, "state_4": 0.5}
    reward = registry.reward(name).cls()
    signals = {name: signals[name] for name in reward.signals}
    values = [reward(Step(np.zeros(2), signals, 1 / 15, failed)) for failed in (False, True)]
    assert values == pytest.approx([on_lane, failing])


def test_standing_still_in_the_centre_earns_no_lane_reward():
    step = Step(np.zeros(2), {"speed": 0, "lane_offset_mm": 0}, 1 / 15, False)
    assert registry.reward("lane").cls()(step) == 0


def test_the_flat_optimiser_is_torchs_adam():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    flat, adam = (
        Optimiser(ours.parameters(), NetworkSettings()),
        torch.optim.Adam(theirs.parameters()),
    )
    for inputs in torch.randn(5, 4, 3):
        flat.minimise(ours(inputs).square().sum())
        adam.zero_grad()
        theirs(inputs).square().sum().backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_long_gradient_is_clipped_as_torch_does_it():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    settings = NetworkSettings(optimiser="sgd", learning_rate=1, max_gradient_norm=0.1)
    Optimiser(ours.parameters(), settings).minimise(ours(torch.ones(3)).sum())
    theirs(torch.ones(3)).sum().backward()
    torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.1)
    torch.optim.SGD(theirs.parameters(), lr=1).step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("plugin", ["sac", "ddpg", "dqn"])
def test_hooks_functional_call_and_deepcopy_work_on_the_common_parts(plugin):
    plan = make_plan(config.from_table({"plugin": plugin}))
    learner = Learner(
        plan.table, tiny_task().model_copy(update={"action": plan.task.format.action})
    )
    learner.add(tiny_episode(30))
    (batch, _), algorithm, called = learner.sampler.samples(RNG)[0], learner.algorithm, set()
    twin = copy.deepcopy(algorithm)
    parts = algorithm.actor.encoder.image.layers[0], algorithm.actor.encoder, algorithm.actor.head
    for part in parts:
        part.register_forward_hook(lambda part, *_: called.add(part))
    for each in (algorithm, twin):
        torch.manual_seed(0)
        for _ in range(2):
            each.update(batch)
    assert called == set(parts)
    torch.testing.assert_close(twin.state_dict(), algorithm.state_dict())

    head = algorithm.actor.head
    zeros = {name: 0 * weight for name, weight in head.named_parameters()}
    features = algorithm.actor.encoder(batch.observation)
    assert head(features).any() and not torch.func.functional_call(head, zeros, features).any()


def test_sacs_log_probability_is_that_of_a_squashed_gaussian():
    actor = Sac(tiny_task().spaces, Sac.Settings(), "cpu").actor
    features = torch.randn(50, actor.encoder.size)
    mean, log_std = actor.gaussian(features)
    squashed = torch.distributions.TransformedDistribution(
        torch.distributions.Normal(mean, log_std.exp()), torch.distributions.TanhTransform()
    )
    action, log_prob, _ = actor.sample(features)
    moderate = action.abs().amax(1) < 0.99
    expected = squashed.log_prob(action).sum(1)
    torch.testing.assert_close(log_prob[moderate], expected[moderate], atol=1e-3, rtol=0)


def test_shifts_reach_two_pixels_each_way_and_move_a_stack_together():
    images = torch.arange(64, dtype=torch.uint8).expand(200, 2, 64, 64).contiguous()
    shifts = random_crop(images, 2, 2).int() - centre_crop(images, 2, 2)
    assert shifts.unique().tolist() == [-2, -1, 0, 1, 2]
    assert torch.equal(shifts[:, 0], shifts[:, 1])


def test_ornstein_uhlenbeck_noise_has_its_spread_and_memory():
    noise = ornstein_uhlenbeck(5000, 0.15, 0.3, RNG)
    first, second = next(noise), next(noise)
    assert second.std() == pytest.approx(0.3 / np.sqrt(1 - 0.85**2), rel=0.05)
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0.85, abs=0.02)


def test_the_ddpg_preset_decays_epsilon_by_the_thesis_equation():
    plan = make_plan(config.from_preset("thesis-ddpg-pendulum"))
    ddpg = plan.algorithm(plan.task.format.spaces, plan.algorithm_settings, "cpu")
    epsilons = [ddpg.policy(context(episode)).metrics["epsilon"] for episode in (0, 100, 200, 900)]
    assert epsilons == pytest.approx([0.9, 0.55, 0.2, 0.2])


def test_softmax_exploration_follows_its_temperature_and_its_late_bump():
    values = torch.tensor([[0.0, 2.0]])
    chosen = [exploration.softmax(2, RNG)(values).item() for _ in range(3000)]
    assert np.mean(chosen) == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)
    settings = exploration.ExplorationSettings(
        explore_start=4, explore_end=0, explore_decay=12, explore_unit="episodes",
        explore_profile="exponential", bump_height=2,
    )  # fmt: skip
    levels = [exploration.level(settings, context(episode)) for episode in (0, 12, 400, 800, 1000)]
    assert levels == pytest.approx([4, 4 / np.e, 0, 2, 0], abs=1e-6)


@pytest.mark.parametrize("name", config.PRESETS)
def test_every_preset_resolves_and_builds(name):
    plan = make_plan(config.from_preset(name))
    assert Learner(plan.table, plan.task.format).learn(0).weights


@pytest.mark.parametrize("name", config.PRESETS)
def test_no_default_for_a_kind_of_task_slips_into_a_preset(name):
    assignments = config.from_preset(name)
    plan = make_plan(assignments)
    named = {key.rpartition(".")[2] for key, *_ in assignments}
    assert set(plan.algorithm_settings.defaults_for(plan.task.format.spaces)) - named == set()


def test_demonstrations_pull_the_actor_towards_the_persons_action():
    def distance_after(kind):
        learner = Learner({"mirror": False, "hidden": [16], "learning_rate": 0.01}, tiny_task())
        episode = tiny_episode(30, "demo_done", kind=kind)
        learner.add(episode)
        while learner.learn(100).updates < 100:
            pass
        action = learner.algorithm.actor(learner.sampler.samples(RNG)[0][0].observation).mean(0)
        return (action - torch.tensor([1.0, 0.5])).norm()

    assert distance_after("demo") < 0.5 * distance_after("train")


def test_emphasis_makes_a_tape_outweigh_boards_and_leaves_a_bare_floor_bare():
    floor = torch.full((1, 1, 32, 32), 100.0)
    taped = floor.clone()
    taped[..., :16, :] = 130
    taped[..., 28:] = 200

    def tape_over_boards(emphasise):
        seen = standardised(taped, emphasise)[0, 0]
        return (seen[0, -1] - seen[0, 0]) / (seen[0, 0] - seen[-1, 0])

    assert tape_over_boards(True) > 3 * tape_over_boards(False)
    assert standardised(floor + 4 * torch.randn_like(floor), emphasise=True).std() < 0.1


def test_without_glare_a_line_outweighs_a_mirrored_wall():
    floor = torch.linspace(60, 220, 36).expand(1, 1, 24, 36).clone()
    floor[..., 8] += 60
    assert floor[0, 0, 0].argmax() == 35
    seen = WithoutGlare(*floor.shape[2:])(floor)[0, 0, 0]
    assert seen.argmax() == 8 and seen[12:32].abs().max() < 0.01
