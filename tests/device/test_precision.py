"""Half types are computed widely and rounded once, so they need no tolerance of their own."""

import pytest
import torch
import torch.nn.functional as F
from support import name_of
from support.reference import randn

HALVES = [torch.float16, torch.bfloat16]
halves = pytest.mark.parametrize("dtype", HALVES, ids=name_of)
pytestmark = pytest.mark.slow_to_compile


def assert_rounded_once(actual, exact, slack=2e-6, noise=0):
    """Within half a step of the dtype, and float32's own error."""
    limits = torch.finfo(actual.dtype)
    bound = exact.abs().clamp(min=limits.tiny) * (limits.eps / 2 + slack) + noise
    assert ((actual.cpu() - exact).abs() <= bound).all()


@halves
@pytest.mark.parametrize("order", [2, 1, 0, 3, 0.5, -2])
@pytest.mark.parametrize("dim", [0, 1])
def test_norms(dtype, order, dim):
    x = randn(40, 40_000 if order >= 2 else 200, dtype=dtype, scale=100 if order >= 2 else 1)
    actual = torch.linalg.vector_norm(x.to("wick"), order, dim)
    assert actual.dtype == dtype
    assert_rounded_once(actual, torch.linalg.vector_norm(x.double(), order, dim))


@halves
def test_normalize(dtype):
    x, mask = randn(5, 3000, dtype=dtype, scale=300), randn(5, 3000) > 0
    for normalize in (
        lambda x, mask: F.normalize(x, dim=1),
        lambda x, mask: torch.masked.normalize(x, 2.0, 1, mask=mask),
    ):
        actual = normalize(x.to("wick"), mask.to("wick")).cpu()
        torch.testing.assert_close(actual, normalize(x.double(), mask).to(dtype))


@pytest.mark.parametrize("dtype", [*HALVES, torch.float32], ids=name_of)
def test_arange(dtype):
    for start, end, step in [
        (0, 70_000, 1),
        (5000, -5000, -3),
        (0, 5000, 0.1),
        (-3000.3, 3000, 0.07),
        (1000, -1, -0.001),
        (0.25, 0.3, 1e30),
        (1e-30, 1e-28, 3e-31),
    ]:
        actual = torch.arange(start, end, step, dtype=dtype, device="wick").cpu()
        exact = torch.arange(start, end, step, dtype=torch.float64)
        noise = 1e-15 * abs(start)  # float64's own, where the values cross zero
        is_finite = exact.to(dtype).isfinite()
        assert torch.equal(actual.isfinite(), is_finite)
        assert_rounded_once(actual[is_finite], exact[is_finite], slack=1.2e-7, noise=noise)


@halves
def test_a_half_times_something_wider(dtype):
    x = randn(300, dtype=dtype, scale=0.01)
    wide = torch.tensor(100_000.7)
    for factor in (wide.item(), wide, wide.to("wick"), wide.to("wick")[None]):
        exact = x.double() * wide.item()
        for actual in (x.to("wick") * factor, factor * x.to("wick")):
            has_dims = torch.is_tensor(factor) and factor.dim() > 0
            assert actual.dtype == (torch.float32 if has_dims else dtype)
            assert_rounded_once(actual, exact)
        assert_rounded_once(x.to("wick").mul_(factor), exact)


@pytest.mark.parametrize("name", ["expm1", "log1p", "erfinv", "asinh", "atanh", "asin", "sinh"])
def test_small_and_extreme_arguments_keep_their_digits(name):
    x = torch.cat([torch.logspace(-30, -0.01, 300), 1 - torch.logspace(-7, -1, 100)])
    x = torch.cat([x, -x])
    actual, exact = getattr(x.to("wick"), name)().cpu(), getattr(x.double(), name)().float()
    torch.testing.assert_close(actual, exact, rtol=1.3e-6, atol=0)


@pytest.mark.parametrize(("count", "weight"), [(70_000, None), (700, 100.0)])
def test_a_mean_loss_whose_weights_add_up_to_more_than_float16_holds(count, weight):
    scores = torch.zeros(count, 2, dtype=torch.float16, device="wick", requires_grad=True)
    classes = torch.zeros(count, dtype=torch.int64, device="wick")
    (F.nll_loss(scores, classes, weight and scores.new_full((2,), weight)) * 1024).backward()
    assert_rounded_once(scores.grad, torch.tensor([-1024 / count, 0]).double().expand(count, 2))
