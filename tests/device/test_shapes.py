"""Sizes that reach each path of the kernels: packs and their tails, teams, chunks, tiles, splits.

The reference is PyTorch's CPU in float64.
"""

import pytest
import torch
import torch.nn.functional as F
from support import FLOATS, dtype_params
from support.reference import check, randint, randn

floats = pytest.mark.parametrize("dtype", dtype_params(FLOATS, quick=[torch.bfloat16]))


@floats
def test_maps_in_packs(dtype):
    x, y = randn(70, 1003, dtype=dtype), randn(70, 1003, dtype=dtype).flip(0)
    check(torch.add, x, y)
    check(lambda x, y: x.view(-1)[1:] + y.view(-1)[:-1], x, y)
    check(lambda x, y: x[:, :1000].contiguous() * y[:, :1], x, y)
    check(lambda x: torch.logical_not(x > 0), x)
    check(lambda x: x[:, :1000].contiguous().tril(3), x)
    check(lambda x: x.t().contiguous(), x)
    check(lambda x: x.view(1003, 70).t().contiguous(), x)
    check(lambda x, y: (x - y[0]).tril(500), x, y)
    check(lambda x, y: x.clone()[:, 1::2].mul_(y[:, :1]), x, y)


@pytest.mark.parametrize(
    "dtype", dtype_params([torch.bfloat16, torch.float32, torch.int8, torch.complex64], quick=[])
)
@pytest.mark.parametrize("shape", [(1, 256, 320), (3, 131, 70), (40, 16, 48)])
def test_transposed_copies(dtype, shape):
    x = randn(*shape, dtype=dtype, scale=30)
    check(lambda x: (x.mT.contiguous(), x[:, 1:, 1:].permute(2, 0, 1).contiguous()), x)
    check(lambda x: torch.zeros_like(x).mT[:, 2:].copy_(x.mT[:, :-2].contiguous())._base, x)


@pytest.mark.slow_to_emulate
def test_a_large_map_across_the_grain():
    check(lambda x: x + x.t(), randn(1500, 1500))


def test_a_map_of_high_rank():
    x = randn(*[2] * 9, 3)
    check(lambda x: x.permute(*reversed(range(10))).contiguous() + 1, x)
    check(lambda x: x.permute(*reversed(range(10))).sum((1, 4, 7)), x)


@pytest.mark.parametrize("dtype", dtype_params([torch.bfloat16, torch.float32, torch.int64]))
def test_a_long_range(dtype):
    expected = torch.arange(5, 200_008, 2).to(dtype)
    assert torch.equal(torch.arange(5, 200_008, 2, dtype=dtype, device="wick").cpu(), expected)


@floats
@pytest.mark.parametrize("shape", [(300, 40), (5, 4096), (3, 70_001), (40_000, 48), (600_000,)])
def test_reductions(dtype, shape):
    x = randn(*shape, dtype=dtype)
    for dim in {0, len(shape) - 1}:
        check(lambda x, dim=dim: (x.mean(dim), x.amax(dim), *x.max(dim)), x)


def test_a_long_sum_keeps_its_accuracy():
    total = torch.full((20_000_000,), 0.1, device="wick").sum().item()
    assert total == pytest.approx(2e6, rel=1e-5)


def test_nan_wins_across_chunks():
    x = randn(3, 100_000)
    x[0, 77_777] = x[0, 99_000] = x[2, 0] = float("nan")
    check(lambda x: (x.amin(1), x.argmax(1), x.argmin(1), x.max()), x)


@floats
@pytest.mark.parametrize("shape", [(70, 33), (9, 512), (3, 4096), (2, 50_257)])
def test_softmax_and_layer_norm(dtype, shape):
    x, weight = randn(*shape, dtype=dtype, scale=3), randn(shape[1], dtype=dtype)
    check(lambda x: (x.softmax(1) * 1024, x.log_softmax(1)), x)
    check(lambda x, weight: F.layer_norm(x, shape[1:], weight, weight), x, weight)


def test_layer_norm_of_a_large_mean():
    check(lambda x: F.layer_norm(x, (768,)), randn(4, 768) + 1000, slack=50)


@pytest.mark.parametrize(
    "dtype", dtype_params([*FLOATS, torch.complex64, torch.int64], quick=[torch.bfloat16])
)
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [
        (1, 576, 200),
        (1, 8192, 5),
        (3, 1031, 67),
        (7, 64, 72),
        (130, 300, 70),
        pytest.param(300, 520, 600, marks=pytest.mark.slow_to_emulate),
        (40, 9, 1),
    ],
)
def test_products(dtype, m, k, n):
    scale = 3 if dtype == torch.int64 else k**-0.25
    a, b, bias = (randn(*shape, dtype=dtype, scale=scale) for shape in [(m, k), (k, n), (n,)])
    for left in (a, a.t().contiguous().t()):
        for right in (b, b.t().contiguous().t()):
            check(torch.mm, left, right)
            check(torch.addmm, bias, left, right)
    check(lambda c, a, b: torch.addmm(c, a, b, beta=2, alpha=-1), randn(m, n, dtype=dtype), a, b)
    check(lambda c, a, b: torch.addmm(c[1:], a[:, 1:], b[1:, 1:]), bias, a, b)
    check(lambda a, b: torch.stack([a, -a]) @ b.expand(2, k, n).transpose(1, 2).mT, a, b)


@floats
@pytest.mark.parametrize(
    ("heads", "key_heads", "queries", "keys", "depth"),
    [
        (4, 4, 1, 300, 64),
        (8, 2, 1, 2500, 128),
        (6, 2, 150, 150, 64),
        (2, 1, 9, 140, 70),
        (1, 1, 2, 5, 1100),
    ],
)
def test_attention(dtype, heads, key_heads, queries, keys, depth):
    q = randn(2, queries, heads, depth, dtype=dtype).transpose(1, 2)
    k = randn(2, key_heads, keys, depth, dtype=dtype)
    v = k.flip(2) * 2
    visible = randn(2, 1, queries, keys) > 0
    visible[0, :, :, : keys // 2] = False
    visible[1, :, 0] = False

    def attend(q, k, v, mask=None, causal=False):
        return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal, enable_gqa=True)

    check(attend, q, k, v)
    check(attend, q, k, v, None, True)
    check(attend, q, k, v, visible)
    check(attend, q, k, v, randn(queries, keys, dtype=dtype))


def test_attention_with_wide_values():
    q, k, v = randn(1, 2, 3, 16), randn(1, 2, 20, 16), randn(1, 2, 20, 301)
    check(F.scaled_dot_product_attention, q, k, v)


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("length", [2051, 9001])
def test_long_softmax_rows_with_special_values(length):
    x = randn(8, length, scale=30)
    x[0], x[1, :-1], x[2, 1:], x[3, 5:2000] = [-float("inf")] * 4
    x[4, 0], x[5, 1000], x[6, -1] = float("nan"), float("nan"), float("inf")
    check(lambda x: (x.softmax(1), x[1:].log_softmax(1), torch._safe_softmax(x, 1)), x)


@pytest.mark.slow_to_compile
def test_pooling_many_planes():
    x = randn(3, 20, 190, 200)
    check(lambda x: (F.avg_pool2d(x, 2), *F.max_pool2d(x, 3, 2, 1, return_indices=True)), x)


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("turned", range(4))
def test_large_half_products_whose_lines_are_not_aligned(turned):
    a, b = (randint(3, 2, *sizes, low=-2).half() for sizes in [(515, 517), (517, 519)])
    a, b = (x.mT.contiguous().mT if turned >> i & 1 else x for i, x in enumerate((a, b)))
    check(torch.baddbmm, b[:, :1], a, b)
    check(torch.addmm, b[0, 0], a[1], b[1])
