import pytest
import torch

from plugins.common.optimiser import Optimiser
from plugins.common.settings import NetworkSettings
from plugins.common.soap import MOST_SIDE, Axes, Soap


def error_after_fitting(optimiser):
    """A linear map, from inputs that are all nearly the same."""
    torch.manual_seed(0)
    inputs = torch.randn(256, 1) + 0.05 * torch.randn(256, 8)
    targets, layer = inputs @ torch.randn(8, 3), torch.nn.Linear(8, 3, bias=False)
    steps = Optimiser(layer.parameters(), NetworkSettings(optimiser=optimiser, learning_rate=0.02))
    for _ in range(300):
        steps.minimise(error := (layer(inputs) - targets).square().mean())
    return error.item()


def test_it_outruns_adam_where_inputs_are_correlated():
    assert error_after_fitting("soap") < error_after_fitting("adam") / 10


@pytest.mark.parametrize("shape", [(5, 3), (2, 5, 3), (4, 2, 3, 3), (MOST_SIDE + 1, 2)])
def test_a_gradient_is_turned_and_comes_back_whole(shape):
    torch.manual_seed(0)
    bias, weight = torch.nn.Parameter(torch.zeros(1, 4)), torch.nn.Parameter(torch.zeros(shape))
    soap, gradient = Soap([bias, weight]), torch.randn(4 + weight.numel())
    soap.along(turned := gradient.clone(), 0 * gradient, 0 * gradient, 1)
    assert torch.equal(turned[:4], gradient[:4]) and not torch.allclose(turned, gradient)
    soap.back(turned)
    torch.testing.assert_close(turned, gradient)


@pytest.mark.parametrize("of_columns", [False, True])
def test_momentum_keeps_its_direction_when_the_axes_change(of_columns):
    torch.manual_seed(0)
    momentum, variance = torch.randn(5, 3), torch.rand(5, 3)
    axes, mean, total = Axes(momentum, of_columns), momentum.clone(), variance.sum()
    for _ in range(2):
        axes.watch(torch.randn(5, 3))
        axes.renew(mean, variance)
    torch.testing.assert_close(axes.back(mean), momentum)
    torch.testing.assert_close(variance.sum(), total)


def test_a_gradient_that_is_not_finite_reaches_the_weights_where_the_learner_reports_it():
    layer = torch.nn.Linear(3, 3)
    soap = Optimiser(layer.parameters(), NetworkSettings(optimiser="soap"))
    soap.minimise(torch.inf * layer(torch.ones(3)).sum())
    assert not layer.weight.isfinite().any()
