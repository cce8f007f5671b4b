"""Attention against its formula in float64, and torch.nn's layers against PyTorch's CPU."""

import copy
import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from support import DRIVER, FLOATS, dtype_params, name_of
from support.attention import INF, masks_for, operands, to_wick
from support.costs import peak_bytes
from support.layouts import assert_matches
from torch import nn

with_weights = torch.ops.aten._scaled_dot_product_attention_math_for_mps
floats = pytest.mark.parametrize("dtype", dtype_params(FLOATS))
few_and_many_queries = pytest.mark.parametrize("queries", [3, 70])

# Of a row's norm: a few roundings, of the weights and of the result.
ERRORS = {torch.float16: 2e-3, torch.bfloat16: 1.5e-2, torch.float32: 2e-5, torch.float64: 1e-12}


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def formula(q, k, v, mask=None, is_causal=False, scale=None):
    k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q.double() @ k.mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores = scores.where(mask, -INF) if mask.dtype == torch.bool else scores + mask
    if is_causal:
        scores = scores.where(torch.ones_like(scores, dtype=torch.bool).tril(), -INF)
    weights = scores.softmax(-1).masked_fill((scores == -INF).all(-1, keepdim=True), 0)
    return weights @ v, weights


def assert_rows_match(actual, expected):
    """A row of zeros has no error to spare."""
    tolerance, actual = ERRORS[actual.dtype], actual.cpu().double()
    assert actual.shape == expected.shape
    assert torch.equal(actual.isnan(), expected.isnan())
    errors = (actual - expected).nan_to_num().norm(dim=-1)
    wrong = errors > tolerance * expected.nan_to_num().norm(dim=-1)
    assert not wrong.any(), f"{wrong.sum()} rows are wrong, first {wrong.nonzero()[0].tolist()}"


def check(*arguments, **options):
    actual = F.scaled_dot_product_attention(*to_wick(arguments), enable_gqa=True, **options)
    assert_rows_match(actual, formula(*arguments, **options)[0])


def check_all_forms(q, k, v, mask_count=4):
    check(q, k, v)
    check(q, k, v, is_causal=True)
    for mask in itertools.islice(masks_for(q, k), mask_count):
        check(q, k, v, mask)


@floats
@pytest.mark.slow_to_emulate
@pytest.mark.parametrize(
    "shape",
    [
        (6, 2, 50, 131, 24, 40),
        pytest.param((1, 1, 70, 1100, 21, 133), marks=pytest.mark.slow_to_compile),
        pytest.param((4, 1, 2, 2100, 64), marks=pytest.mark.slow_to_compile),
    ],
    ids=str,
)
def test_ragged_blocks_and_split_keys(dtype, shape):
    check_all_forms(*operands(dtype, *shape), mask_count=2)


@pytest.mark.sweep
@pytest.mark.skipif(DRIVER != "cuda", reason="only cuda has kernels of its own")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=name_of)
@pytest.mark.parametrize(
    "shape",
    [
        *((4, 2, 150, 272, depth) for depth in (8, 40, 64, 80, 128, 160, 256)),
        *((6, 2, 3, 301, depth) for depth in (16, 96, 256)),
        (2, 2, 200, 330, 192, 128),
        (2, 1, 130, 70, 32, 224),
        (80, 40, 190, 400, 64),  # more blocks than processors
        (2, 2, 1, 1, 64),
        (7, 1, 9, 130, 128),
        (8, 2, 1, 9008, 128),
        (8, 1, 5, 5000, 64),
        (1, 1, 1400, 1400, 64),  # splits that a causal mask leaves empty
    ],
    ids=str,
)
def test_tensor_cores(dtype, shape):
    check_all_forms(*operands(dtype, *shape))


@floats
@few_and_many_queries
@pytest.mark.slow_to_compile
def test_shared_and_misaligned_operands(dtype, queries):
    q, k, v = operands(dtype, 4, 2, queries, 50, 32)
    views = [
        lambda x: x[:1].expand_as(x),
        lambda x: x[:, :1].expand_as(x),
        lambda x: x[:, :, :1].expand_as(x),
        lambda x: x[..., 8:24],
        lambda x: x[..., 1:17],
    ]
    for view in views:
        actual = F.scaled_dot_product_attention(*map(view, to_wick((q, k, v))), enable_gqa=True)
        assert_rows_match(actual, formula(*map(view, (q, k, v)))[0])


@floats
@few_and_many_queries
@pytest.mark.slow_to_compile
def test_any_scale(dtype, queries):
    for scale in (0, -0.3, 2):
        check(*operands(dtype, 2, 2, queries, 40, 16), scale=scale, is_causal=True)


@floats
@few_and_many_queries
def test_extreme_scores_stay_in_their_rows(dtype, queries):
    q, k, v = operands(dtype, 2, 2, queries, 40, 16)
    mask = torch.zeros(2, 1, queries, 40, dtype=dtype)
    q[0, 0, 0, 3] = math.nan
    mask[0, 0, 1, 5] = INF
    mask[0, 0, 2] = -INF
    mask[1, 0, 0, 1:] = torch.finfo(dtype).min
    if dtype != torch.float16:  # whose lowest number does not swallow the scores
        mask[1, 0, 1] = torch.finfo(dtype).min
    check(q, k, v, mask)


@floats
def test_the_weights_are_the_real_ones(dtype):
    q, k, v = operands(dtype, 2, 2, 5, 9, 8)
    for mask, causal in [(None, True), *((mask, False) for mask in masks_for(q, k))]:
        actual = with_weights(*to_wick((q, k, v, mask)), is_causal=causal)
        for got, wanted in zip(actual, formula(q, k, v, mask, causal), strict=True):
            assert got.dtype == dtype
            assert_rows_match(got, wanted)


def test_dropped_weights_give_the_result():
    q, k, v = operands(torch.float32, 2, 2, 30, 30, 8)
    out, weights = with_weights(*to_wick((q, k, v)), dropout_p=0.25)
    kept = weights.cpu() != 0
    assert 0.7 < kept.float().mean() < 0.8
    assert_rows_match(weights, formula(q, k, v)[1] * kept / 0.75)
    assert_rows_match(out, weights.cpu().double() @ v.double())


@pytest.mark.slow_to_compile
def test_too_little_dropout_to_drop_anything():
    q, k, v = operands(torch.float32, 4, 2, 200, 400, 8)
    for mask, causal in [(None, True), *((mask, False) for mask in masks_for(q, k))]:
        arguments = to_wick((q, k, v, mask))
        actual = F.scaled_dot_product_attention(*arguments, 1e-12, causal, enable_gqa=True)
        assert_rows_match(actual, formula(q, k, v, mask, causal)[0])


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize(
    ("length", "depth", "dropout"),
    [(2048, 8, 0), (2048, 8, 0.5), pytest.param(8192, 1032, 0, marks=pytest.mark.sweep)],
)
def test_the_scores_are_never_built(length, depth, dropout):
    if depth > 1024 and DRIVER not in ("cpu", "cuda"):
        pytest.skip("a GPU that is emulated would take minutes")
    q, k, v = to_wick(operands(torch.float32, 1, 1, length, length, depth, 8, batch=1))
    peak = peak_bytes(F.scaled_dot_product_attention, q, k, v, dropout_p=dropout, is_causal=True)
    assert peak < 0.75 * length * length * q.itemsize


def layer_masks():
    hidden = torch.ones(5, 5, dtype=torch.bool).triu(1)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    return itertools.product([None, hidden, hidden.expand(2 * 4, 5, 5).clone()], [None, padding])


@pytest.mark.parametrize("batch_first", [True, False], ids=["one op", "composite"])
@pytest.mark.slow_to_compile
def test_multihead_attention(batch_first):
    layer = nn.MultiheadAttention(32, 4, batch_first=batch_first).eval()
    layer.in_proj_bias.normal_()
    ours = copy.deepcopy(layer).to("wick")
    x = torch.randn((2, 5, 32) if batch_first else (5, 2, 32))
    y = x.to("wick")
    for (mask, padding), (need, average) in itertools.product(
        layer_masks(), [(False, True), (True, True), (True, False)]
    ):
        rest = (padding, need, mask, average)
        actual, expected = ours(y, y, y, *to_wick(rest)), layer(x, x, x, *rest)
        assert_matches(actual[0], expected[0])
        if need:
            assert_matches(actual[1], expected[1])
        else:
            assert actual[1] is None


@pytest.mark.slow_to_compile
def test_multihead_attention_of_three_inputs():
    inputs, weights = torch.randn(3, 2, 5, 32), torch.randn(4 * 32, 32) / 6
    arguments = (*inputs, 32, 4, weights[32:], torch.randn(96), weights[:32], torch.randn(32))
    attend = torch._native_multi_head_attention
    for got, wanted in zip(attend(*to_wick(arguments)), attend(*arguments), strict=True):
        assert_matches(got, wanted)
    with pytest.raises(RuntimeError, match="5 heads must divide"):
        attend(*to_wick((*arguments[:4], 5, *arguments[5:])))


@pytest.mark.parametrize(("activation", "norm_first"), [("relu", False), ("gelu", True)])
@pytest.mark.slow_to_compile
def test_encoder_layer(activation, norm_first):
    layer = nn.TransformerEncoderLayer(
        32, 4, 48, 0, activation, batch_first=True, norm_first=norm_first
    )
    for parameter in layer.eval().parameters():
        parameter.add_(torch.randn_like(parameter) / 10)
    ours = copy.deepcopy(layer).to("wick")
    x = torch.randn(2, 5, 32)
    for masks in layer_masks():
        assert_matches(ours(*to_wick((x, *masks))), layer(x, *masks))


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("dropout", [0, 1e-12])
def test_operands_that_broadcast_are_not_copied(dropout):
    q, k = torch.randn(3, 16, 2, 1, 8), torch.randn(3, 1, 2, 4000, 8)
    mask = torch.rand(3, 1, 1, 1, 4000) < 0.5
    expected = F.scaled_dot_product_attention(q, k, k, mask)
    q, k, mask = to_wick((q, k, mask))
    assert_matches(F.scaled_dot_product_attention(q, k, k, mask, dropout), expected)
    assert peak_bytes(F.scaled_dot_product_attention, q, k, k, mask, dropout) < k.nbytes


@pytest.mark.slow_to_compile
@few_and_many_queries
def test_huge_scores_pick_one_key(queries):
    q, k, v = operands(torch.bfloat16, 2, 2, queries, 200, 64)
    check(q * 2**20, k * 2**20, v)
