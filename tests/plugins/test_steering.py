"""What SAC assumes of steering, held against the simulator's own camera and treads."""

import numpy as np
import pytest
import torch

from hardware.cozmo.body import tread_speeds
from hardware.sim.robot import SimRobot
from hardware.sim.settings import SimSettings
from plugins.common import steering
from plugins.sac.settings import DRIVING
from runtime.api import Batch


def batch_of(before, after, demonstrated=0.0):
    observations = [
        {"image": torch.tensor(each).expand(200, 1, -1, -1)} for each in (before, after)
    ]
    ones = torch.ones(200)
    action = torch.tensor([[1.0, 0.0]]).expand(200, 2)
    return Batch(observations[0], action, ones, ones, observations[1], ones, demonstrated * ones, 1)


def test_a_retold_step_looks_like_one_that_was_driven(monkeypatch):
    world = SimRobot(SimSettings(delay_steps=0, home="mat")).world

    def view_after(steer):
        world.place(np.random.default_rng(1))
        for each in (0, 0, 0, 0, steer, 0, 0, 0):
            world.step(*tread_speeds(0.6, each))
        return world.read().frame.copy()

    monkeypatch.setattr(steering, "OTHER_HEADING", 0)
    straight = view_after(0)
    retold = steering.retold(batch_of(straight, straight), DRIVING["turn_per_step"])
    for steer in (-0.4, 0.4):
        row = (retold.action[:, 1] - steer).abs().argmin()
        imagined, driven = retold.next_observation["image"][row, 0].numpy(), view_after(steer)
        wrong, before = (((each > 170) != (driven > 170)).sum() for each in (imagined, straight))
        assert wrong < 0.4 * before


def test_another_heading_is_made_up_for_by_steering_and_a_demonstration_is_left_alone(monkeypatch):
    monkeypatch.setattr(steering, "OTHER_STEERING", 0)
    ramp = np.tile(np.arange(64, dtype=np.uint8), (64, 1))
    retold = steering.retold(batch_of(ramp, ramp), 0.25)
    headed_right_px = retold.observation["image"][:, 0, 0, 32].float() - 32
    assert headed_right_px.abs().max() == 12
    assert retold.action[:, 1].numpy() == pytest.approx(-headed_right_px.numpy() / 16, abs=0.04)
    assert (retold.next_observation["image"][:, 0, 0, 32].float() - 32).abs().max() <= 1

    shown = batch_of(ramp, ramp, demonstrated=1.0)
    assert torch.equal(steering.retold(shown, 0.25).action, shown.action)


def test_hindsight_steers_to_the_better_side_whatever_the_values_unit():
    images = torch.zeros(2, 1, 64, 64, dtype=torch.uint8)
    images[0, ..., :20] = images[1, ..., 44:] = 1

    def ahead(observation):
        return observation["image"][..., 22:42].float().mean((1, 2, 3))

    left, right = steering.hindsight_steering({"image": images}, ahead)
    assert left == -right and right > 0.5
    scaled = steering.hindsight_steering({"image": images}, lambda seen: 1000 * ahead(seen))
    assert abs(scaled[1] - right) < 1e-3
