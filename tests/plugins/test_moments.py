import math

import pytest
import torch

from plugins.common import moments
from plugins.common.moments import NUMBERS, PARTS, Moments

SIDE = 64
Y, X = torch.meshgrid(2 * [torch.linspace(-1, 1, SIDE)], indexing="ij")


def pole_on_a_cart(x, angle):
    """The pole's end is at the cart's centre, and 0 points right."""
    along = (X - x) * math.cos(angle) + Y * math.sin(angle)
    across = Y * math.cos(angle) - (X - x) * math.sin(angle)
    pole = (1 - across.abs() / 0.04).clamp(0, 1) * (along > 0) * (along < 0.6)
    return 100 * torch.maximum(pole, ((X - x).abs() < 0.12) * (Y.abs() < 0.12))


def shapes_of(difference):
    """By number, and then by part."""
    return Moments((1, SIDE, SIDE)).shapes(difference[None, None]).view(NUMBERS, PARTS)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("angle", [0.0, 0.7, 2.0, math.pi, -1.2])
def test_a_pole_is_told_from_its_cart_whether_pale_or_dark(angle, sign):
    x, y, level, slant, _ = shapes_of(sign * pole_on_a_cart(0.3, angle))
    assert (x[0] + x[1], y[0] + y[1]) == pytest.approx((0.3, 0), abs=0.03)
    towards_thin = complex(x[2] - x[1], y[2] - y[1])
    assert towards_thin / abs(towards_thin) == pytest.approx(math.e ** (1j * angle), abs=0.1)
    lie = complex(level[2], slant[2])
    assert lie / abs(lie) == pytest.approx(math.e ** (2j * angle), abs=0.15)


def test_moving_it_all_changes_one_number():
    picture = pole_on_a_cart(0, 1.0)
    expected = torch.zeros(NUMBERS, PARTS)
    expected[0, 0] = 8 * 2 / (SIDE - 1)
    moved = shapes_of(picture.roll(8, dims=1)) - shapes_of(picture)
    torch.testing.assert_close(moved, expected, atol=1e-3, rtol=0)


def watch(module, clutter, places):
    for x in places:
        pictures = [clutter + pole_on_a_cart(each, 1.0) for each in x.tolist()]
        module(torch.stack(pictures)[:, None].byte())


def test_clutter_becomes_background_and_what_is_later_held_still_does_not(monkeypatch):
    monkeypatch.setattr(moments, "WATCHED_BATCHES", 200)
    torch.manual_seed(0)
    clutter, module = torch.randint(150, (SIDE, SIDE)), Moments((1, SIDE, SIDE))
    watch(module, clutter, torch.rand(200, 8) * 1.6 - 0.8)
    assert (module.background - clutter).abs().max() < 3
    watch(module, clutter, torch.zeros(100, 8))
    assert (module.background - clutter).abs().max() < 3


@pytest.mark.parametrize("shape", [(2, 64, 64), (3, 96, 96), (1, 16, 210)])
def test_acting_changes_nothing_and_an_empty_picture_gives_finite_numbers(shape):
    module = Moments(shape).eval()
    pictures = torch.stack([torch.full(shape, level) for level in (0, 128, 255)]).byte()
    assert module(pictures).shape == (3, module.size)
    assert module(pictures).isfinite().all()
    torch.testing.assert_close(module.state_dict(), Moments(shape).state_dict())
