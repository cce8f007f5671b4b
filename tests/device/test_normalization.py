"""Norms and pooling in the sizes and formats that reach each path, against float64."""

import pytest
import torch
import torch.nn.functional as F
from support import FLOATS, name_of
from support.layouts import assert_matches, channels_last, significant_strides
from support.reference import check, randn

floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
pytestmark = pytest.mark.slow_to_compile  # `wick selftest` has each of these kernels


def check_with_strides(function, *arguments):
    check(function, *arguments)
    expected = function(*arguments)
    actual = function(*(x.to("wick") for x in arguments))
    assert significant_strides(actual) == significant_strides(expected)


@floats
@pytest.mark.parametrize("length", [1, 8, 129, 768, 2047, 4104, 8192, 16392])
def test_rows_that_fill_their_teams_and_rows_that_do_not(dtype, length):
    x, weight = randn(19, length, dtype=dtype, scale=3), randn(length + 1, dtype=dtype)
    check(lambda x: x.softmax(1) * 1024, x)
    check(lambda x, w: F.rms_norm(x, (length,), w[:-1], 1e-3), x, weight)
    check(lambda x, w: F.layer_norm(x, (length,), w[:-1], w[1:]), x, weight)


@floats
@pytest.mark.parametrize("shape", [(3, 16, 3, 5), (5, 6, 4, 4), (1, 40, 2, 3, 4), (9, 8)])
@pytest.mark.parametrize("arrange", [channels_last, torch.clone])
def test_batch_and_group_norm_keep_the_format(dtype, shape, arrange):
    x = arrange(randn(*shape, dtype=dtype))
    each = randn(4, shape[1], dtype=dtype)
    check_with_strides(lambda x, p: F.batch_norm(x, p[0], p[1].abs(), p[2], p[3]), x, each)
    check_with_strides(lambda x, p: F.batch_norm(x, None, None, p[2], None, True), x, each)
    check_with_strides(lambda x, p: F.group_norm(x, 2, p[0], p[1]), x, each)


@floats
def test_group_norm_gives_its_statistics(dtype):
    x, each = randn(2, 6, 3, 4, dtype=dtype), randn(2, 6, dtype=dtype)
    check(lambda x, p: torch.native_group_norm(x, p[0], p[1], 2, 6, 12, 3, 1e-3), x, each)


@pytest.mark.parametrize("kind", [torch.nn.BatchNorm2d, torch.nn.InstanceNorm2d])
def test_a_half_input_updates_float32_statistics(kind):
    def train_then_use(device):
        norm = kind(8, affine=True, track_running_stats=True).to(device)
        x = channels_last(randn(4, 8, 5, 6) * 3 + 2).to(device, torch.bfloat16)
        with torch.no_grad():
            return norm(x), norm.running_mean, norm.running_var, norm.eval()(x)

    for got, wanted in zip(train_then_use("wick"), train_then_use("cpu"), strict=True):
        assert_matches(got, wanted)


def test_rms_norm_keeps_its_gradients():
    def gradients(x, weight):
        x, weight = x.requires_grad_(), weight.requires_grad_()
        return torch.autograd.grad(F.rms_norm(x, (8,), weight, 1e-3), (x, weight), x.detach().cos())

    check(gradients, randn(3, 8), randn(8))


@floats
@pytest.mark.parametrize("shape", [(1, 33, 32), (1, 1001, 40), (3, 300, 264)])
def test_columns_that_are_summed_in_packs(dtype, shape):
    x = randn(*shape, dtype=dtype)
    check(lambda x: (x.sum(1), x.sum((0, 1)), x[..., 8:].mean(1), x.amax(1), x.var(1)), x, slack=4)


@pytest.mark.parametrize("dims", [1, 2, (0, 2), None])
def test_variance_of_a_large_mean(dims):
    check(lambda x: (*torch.var_mean(x, dims), x.std(dims)), randn(3, 700, 40) + 1e6)


@floats
@pytest.mark.parametrize("shape", [(2, 40, 9, 8), (2, 5, 4, 9, 8)])
@pytest.mark.parametrize("arrange", [channels_last, torch.clone])
def test_pooling_keeps_the_format(dtype, shape, arrange):
    x = randn(*shape, dtype=dtype)
    x.view(-1)[::97] = float("nan")
    n = len(shape) - 2
    for name, options in [
        ("max_pool", dict(kernel_size=3, stride=2, padding=1)),
        ("max_pool", dict(kernel_size=2, dilation=2, ceil_mode=True, return_indices=True)),
        ("avg_pool", dict(kernel_size=3, padding=1, ceil_mode=True, count_include_pad=False)),
        ("adaptive_max_pool", dict(output_size=3, return_indices=True)),
        ("adaptive_avg_pool", dict(output_size=5)),
    ]:
        pool = getattr(F, f"{name}{n}d")
        expected, actual = (
            pool(y, **options) for y in (arrange(x).double(), arrange(x).to("wick"))
        )
        if "return_indices" in options:
            assert_matches(actual[1], expected[1], name)
            expected, actual = expected[0], actual[0]
        assert_matches(actual, expected.to(dtype), name)
        assert significant_strides(actual) == significant_strides(arrange(expected.contiguous()))


@pytest.mark.sweep
def test_runs_longer_than_32_bits_can_count():
    count = 2**31 + 2**20
    x = torch.full((1,), 0.5, device="wick").expand(count)
    assert x.sum().item() == pytest.approx(count / 2, rel=1e-6)
    assert x.norm().item() == pytest.approx(count**0.5 / 2, rel=1e-6)


@pytest.mark.slow_to_compile
def test_a_variance_that_overflows_is_infinite():
    x = torch.tensor([[1e20, -1e20]], device="wick")
    assert x.var().item() == float("inf")
    assert F.group_norm(x, 1).tolist() == [[0, 0]]
