"""The further random distributions, against their distribution functions."""

import math

import pytest
import torch
from support.distributions import assert_distribution
from torch import distributions as D
from torch.testing import assert_close

COUNT = 20_000
pytestmark = pytest.mark.slow_to_compile


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def full(value):
    return torch.full((COUNT,), value, dtype=torch.float32, device="wick")


def assert_counts(x, distribution):
    values, counts = x.cpu().double().unique(return_counts=True)
    every = torch.arange(values[0], values[-1] + 1, dtype=torch.float64)
    expected = distribution.log_prob(every).exp().cumsum(0)[(values - values[0]).long()]
    assert (counts.cumsum(0) / COUNT - expected).abs().max() < 2 / math.sqrt(COUNT)


def wide(value):
    return torch.tensor(value, dtype=torch.float64)


def test_cauchy_and_log_normal():
    assert_distribution(full(0).cauchy_(1, 2), D.Cauchy(1, 2).cdf)
    assert_distribution(full(0).log_normal_(1, 0.5), D.LogNormal(1, 0.5).cdf)


def test_geometric():
    assert_counts(full(0).geometric_(0.2) - 1, D.Geometric(wide(0.2)))


def test_bernoulli_with_a_tensor_of_chances():
    chances = torch.tensor([0, 0.3, 1], device="wick")
    for x in (
        chances.expand(COUNT, 3).bernoulli(),
        chances.new_empty(COUNT, 3).bernoulli_(chances),
    ):
        assert_close(x.mean(0).cpu(), chances.cpu(), rtol=0.04, atol=0)


@pytest.mark.parametrize("rate", [0.1, 5, 17, 300, 1e6])
def test_poisson(rate):
    assert_counts(torch.poisson(full(rate)), D.Poisson(wide(rate)))


@pytest.mark.parametrize(("count", "chance"), [(5, 0.3), (40, 0.9), (100_000, 0.01)])
def test_binomial(count, chance):
    assert_counts(torch.binomial(full(count), full(chance)), D.Binomial(count, wide(chance)))


@pytest.mark.parametrize("shape", [0.2, 1, 7.5, 5000])
def test_gamma_and_the_gradient_of_its_mean(shape):
    shapes = full(shape).requires_grad_()
    x = D.Gamma(shapes, 1).rsample()
    assert_distribution(x.detach(), D.Gamma(wide(shape), 1).cdf)
    assert torch.autograd.grad(x.mean(), shapes)[0].sum().item() == pytest.approx(1, abs=0.04)


def test_the_gradient_of_a_gamma_sample_holds_its_quantile():
    shape = wide([0.3, 2, 2, 40, 40, 3e4])
    x, step = wide([0.1, 1, 9, 35, 50, 3.01e4]), 1e-5 * shape.sqrt()
    rise = (torch.igamma(shape + step, x) - torch.igamma(shape - step, x)) / (2 * step)
    expected = -rise / D.Gamma(shape, 1).log_prob(x).exp()
    found = torch._standard_gamma_grad(shape.float().to("wick"), x.float().to("wick"))
    assert_close(found.cpu(), expected.float(), rtol=1e-4, atol=0)


def test_dirichlet_and_its_gradient():
    """The first share of (a, 1) is a uniform number to the power of 1 / a."""
    a = 2.5
    x = D.Dirichlet(torch.stack([full(a), full(1)], 1)).sample()[:, 0]
    assert_distribution(x, lambda values: values**a)
    found = torch._dirichlet_grad(x, full(a), full(a + 1))
    assert_close(found, -x * x.log() / a / (1 - x), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("draw", [torch.poisson, torch.bernoulli])
def test_a_negative_parameter_is_an_error(draw):
    with pytest.raises(RuntimeError, match=r"rate|probabilities"):
        draw(full(-1)).cpu()
