"""Attention under autograd, against PyTorch's formula on the CPU."""

import contextlib
import functools

import pytest
import torch
import torch.nn.functional as F
from support import FLOATS, name_of
from support.attention import masks_for, operands, to_wick
from support.costs import peak_bytes
from support.layouts import assert_matches
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.slow_to_compile
attend = F.scaled_dot_product_attention

# The sizes of query, key, value and mask.
BROADCASTS = [
    [(5, 4), (7, 4), (7, 3), (7,)],
    [(3, 5, 4), (7, 4), (3, 7, 3), (5, 1)],
    [(2, 1, 5, 4), (2, 3, 7, 4), (1, 3, 7, 3), (3, 5, 7)],
    [(1, 3, 1, 4), (2, 1, 7, 4), (2, 3, 7, 3), (2, 1, 1, 7)],
    [(2, 3, 2, 5, 4), (2, 1, 2, 7, 4), (3, 1, 7, 3), (2, 1, 1, 5, 7)],
    [(2, 3, 2, 5, 4), (2, 3, 2, 7, 4), (2, 3, 2, 7, 3), (3, 1, 5, 7)],
    [(2, 2, 300, 4), (1, 2, 500, 4), (2, 1, 500, 3), (300, 500)],
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def gradients_of(function, *inputs):
    """The result, and its gradient for each input of floats."""
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    out = function(*inputs)
    out.backward(out.detach().cos())
    return [out.detach(), *(x.grad for x in inputs if x.requires_grad)]


def assert_all_match(actual, expected):
    for i, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_matches(got, wanted.cpu(), f"tensor {i}", slack=10)


def check(*inputs, **options):
    function = functools.partial(attend, **options)
    with sdpa_kernel(SDPBackend.MATH):
        expected = gradients_of(function, *inputs)
    assert_all_match(gradients_of(function, *to_wick(inputs)), expected)


@pytest.mark.parametrize("shape", [(6, 2, 9, 13, 8, 5), (2, 2, 300, 700, 4)], ids=str)
def test_every_form(shape):
    q, k, v = operands(torch.float32, *shape)
    check(q, k, v, enable_gqa=True)
    check(q, k, v, enable_gqa=True, is_causal=True, scale=0.3)
    for mask in masks_for(q, k):
        check(q, k, v, mask, enable_gqa=True)


def with_dropout(q, k, v, mask, causal, kept, gain):
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT / q.shape[-1] ** 0.5
    if causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores.where(mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
    return (torch._safe_softmax(scores, -1) * kept * gain) @ v


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("dropout", [0, 0.25])
@pytest.mark.parametrize(
    "shape", [(4, 2, 130, 70, 64), (2, 1, 3, 300, 40, 72), (1, 1, 270, 270, 128)], ids=str
)
def test_the_fused_kernels(dtype, dropout, shape):
    """A mask that needs no gradient leaves everything to them."""
    q, k, v = operands(dtype, *shape)
    options = dict(dropout_p=dropout, enable_gqa=True)
    identity = torch.eye(k.shape[2], dtype=dtype).expand(*k.shape[:3], -1)
    torch.manual_seed(1)
    kept = attend(*to_wick((q * 0, k, identity)), **options).cpu() != 0
    assert kept.float().mean().item() == pytest.approx(1 - dropout, abs=0.03)
    for mask, causal in [(None, True), (None, False), *((m, False) for m in masks_for(q, k))]:
        wide = mask if mask is None or mask.dtype == torch.bool else mask.double()
        formula = functools.partial(
            with_dropout, mask=wide, causal=causal, kept=kept, gain=1 / (1 - dropout)
        )
        expected = gradients_of(formula, q.double(), k.double(), v.double())
        torch.manual_seed(1)
        on_wick = None if mask is None else mask.to("wick")
        fused = functools.partial(attend, attn_mask=on_wick, is_causal=causal, **options)
        assert_all_match(gradients_of(fused, *to_wick((q, k, v))), (x.to(dtype) for x in expected))


def test_a_row_that_a_huge_mask_hides_has_even_weights_backward_too():
    inputs = operands(torch.float32, 2, 2, 5, 7, 4)
    mask = torch.zeros(5, 7).index_fill(0, torch.tensor(1), torch.finfo().min)
    with sdpa_kernel(SDPBackend.MATH):
        expected = gradients_of(functools.partial(attend, attn_mask=mask), *inputs)
    fused = functools.partial(attend, attn_mask=mask.to("wick"))
    assert_all_match(gradients_of(fused, *to_wick(inputs)), expected)


def test_dropout_is_independent_along_queries_and_keys():
    q, k = torch.zeros(2048, 4), torch.zeros(256, 4)
    kept = (attend(*to_wick((q, k, torch.eye(256))), dropout_p=0.5).cpu() != 0) * 2.0 - 1
    for signs in (kept, kept[:512].T):
        scores = (signs.T @ signs).triu(1) / len(signs) ** 0.5
        assert scores.abs().max() < 5.5
        assert signs.sum(0).abs().max() / len(signs) ** 0.5 < 5.5


@pytest.mark.parametrize("shape", [(2, 1, 3, 0, 4), (2, 1, 0, 3, 4)], ids=str)
def test_no_keys_or_queries_give_zeros(shape):
    inputs = operands(torch.float32, *shape)
    _, *actual = gradients_of(functools.partial(attend, enable_gqa=True), *to_wick(inputs))
    assert_all_match(actual, map(torch.zeros_like, inputs))


@pytest.mark.parametrize("sizes", BROADCASTS, ids=str)
def test_operands_that_broadcast(sizes):
    check(*map(torch.randn, sizes))


def test_keys_and_values_in_different_groups():
    inputs = torch.randn(2, 6, 5, 4), torch.randn(2, 2, 7, 4), torch.randn(1, 3, 7, 4)
    check(*inputs, enable_gqa=True)
    with pytest.raises(RuntimeError, match="size"):
        gradients_of(attend, *to_wick(inputs))


def test_only_the_mask_needs_a_gradient():
    inputs, mask = operands(torch.float32, 2, 2, 5, 7, 4), torch.randn(5, 7)
    actual = gradients_of(functools.partial(attend, *to_wick(inputs)), mask.to("wick"))
    assert_all_match(actual, gradients_of(functools.partial(attend, *inputs), mask))


def test_half_types_sum_in_float32():
    """Each of 600 queries gives each of 4 values 1/4, which a sum in bfloat16 would lose."""
    q, k, v = (torch.zeros(n, 4, dtype=torch.bfloat16, device="wick") for n in (600, 4, 4))
    assert gradients_of(attend, q[:, None], k, v)[3].tolist() == [[150] * 4] * 4


@pytest.mark.parametrize("sizes", BROADCASTS, ids=str)
def test_dropout_drops_the_same_weights_backward(sizes):
    inputs = q, k, v, mask = [torch.randn(size) for size in sizes]
    identity = torch.eye(v.shape[-2]).expand(*v.shape[:-1], -1)
    torch.manual_seed(1)
    kept = attend(*to_wick((q, k, identity, mask)), dropout_p=0.25).cpu() != 0
    assert not kept.all()

    def formula(q, k, v, mask):
        return ((q @ k.mT / 2 + mask).softmax(-1) * kept / 0.75) @ v

    torch.manual_seed(1)
    actual = gradients_of(functools.partial(attend, dropout_p=0.25), *to_wick(inputs))
    assert_all_match(actual, gradients_of(formula, *inputs))


def test_dropout_differs_between_blocks_and_steps():
    q, k = torch.zeros(2, 1, 1200, 4), torch.zeros(500, 4)
    kept = attend(*to_wick((q, k, torch.eye(500))), dropout_p=0.5).cpu() != 0
    assert len(kept.flatten(0, 2).unique(dim=0)) == 2400


@pytest.mark.parametrize("backend", [SDPBackend.OVERRIDEABLE, SDPBackend.MATH], ids=str)
@pytest.mark.parametrize("way", ["reentrant checkpoint", "checkpoint", "saved packed"])
def test_dropout_survives_recomputing_and_moving(way, backend):
    def layer(q, k):
        k = k.expand(3, -1, -1, -1)
        return attend(q, k, k, dropout_p=0.5)

    inputs = to_wick((torch.randn(3, 2, 9, 4), torch.randn(1, 2, 7, 4)))
    saving, other = contextlib.nullcontext(), layer
    if way == "saved packed":
        saving = torch.autograd.graph.saved_tensors_hooks(torch.Tensor.contiguous, lambda x: x)
    else:
        other = functools.partial(checkpoint, layer, use_reentrant=way != "checkpoint")
    with sdpa_kernel(backend):
        torch.manual_seed(1)
        expected = gradients_of(layer, *inputs)
        torch.manual_seed(1)
        with saving:
            assert_all_match(gradients_of(other, *inputs), expected)


@pytest.mark.parametrize(
    ("leading", "has_mask", "dropout"), [((1, 1), False, 0), ((), True, 0), ((1, 1, 1), False, 0.1)]
)
def test_the_scores_are_never_built(leading, has_mask, dropout):
    q = torch.randn(*leading, 3000, 8, device="wick")
    masks = [torch.randn(3000, device="wick")] * has_mask
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        peak = peak_bytes(
            gradients_of, functools.partial(attend, dropout_p=dropout), q, q, q, *masks
        )
    assert peak < 3000 * 3000 * q.itemsize / 2
