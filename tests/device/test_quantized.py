"""The ops on quantized weights, against products with weights that are decoded here."""

import pytest
import torch
from support import dtype_params
from torch_wick._encodings import encode

linear = torch.ops.wick.quantized_linear
embedding = torch.ops.wick.quantized_embedding
each_scheme = pytest.mark.parametrize("scheme", ["int8", "int4"])
DTYPES = [torch.float32, torch.bfloat16, torch.float16]
slow = pytest.mark.slow_to_compile


def stored(scheme, n, k):
    """Any codes at all, and what docs/quantization.md says that they stand for."""
    torch.manual_seed(n + k)
    padded = k + -k % 32
    if scheme == "int8":
        values, scales = torch.randint(-128, 128, (n, padded)), torch.randn(n) / 70
        return values.to(torch.int8), scales, (values * scales.double()[:, None])[:, :k]
    codes, scales = torch.randint(16, (n, padded)), torch.randn(n, padded // 32, 2).bfloat16() / 8
    scale, offset = scales.double().repeat_interleave(32, 1).unbind(-1)
    values = codes[:, 0::2] + 16 * codes[:, 1::2]
    return values.to(torch.uint8), scales, (codes * scale + offset)[:, :k]


def on_wick(op, *arguments):
    return op(*(x.to("wick") if isinstance(x, torch.Tensor) else x for x in arguments)).cpu()


def assert_product(got, x, weight, bias=None):
    """The rounding of one element, or the 16 bits that the cpu keeps of each input."""
    expected = x.double() @ weight.T + (0 if bias is None else bias.double())
    assert (got.dtype, got.shape) == (x.dtype, expected.shape)
    error = max(torch.finfo(x.dtype).eps, 2**-15)
    size = expected.square().mean().sqrt().item()
    torch.testing.assert_close(got.double(), expected, rtol=error, atol=3 * error * size)


@each_scheme
@pytest.mark.parametrize("dtype", dtype_params(DTYPES))
@pytest.mark.parametrize(
    ("rows", "k", "n"),
    [
        ((1,), 64, 37),
        ((3, 7), 45, 19),
        pytest.param((), 1, 5, marks=slow),
        pytest.param((2, 3), 2080, 11, marks=slow),
        pytest.param((1,), 17001, 9, marks=slow),
        pytest.param((16,), 160, 600, marks=slow),
    ],
    ids=str,
)
def test_products_match(scheme, dtype, rows, k, n):
    values, scales, weight = stored(scheme, n, k)
    x, bias = torch.randn(*rows, k).to(dtype), torch.randn(n).to(dtype)
    assert_product(on_wick(linear, x, values, scales, bias, 1), x, weight, bias)
    assert_product(on_wick(linear, x, values, scales, None, 1), x, weight)
    assert_product(linear(x, values, scales, bias, 1), x, weight, bias)


@each_scheme
def test_operands_may_have_any_strides_and_offsets(scheme):
    values, scales, weight = stored(scheme, 21, 64)
    x, bias = torch.randn(1, 64), torch.randn(21)

    def spread(tensor):
        return torch.stack([tensor, tensor], -1).to("wick")[..., 1]

    def shifted(tensor):
        flat = torch.cat([tensor.flatten()[:1], tensor.flatten()])
        return flat.to("wick")[1:].view(tensor.shape)

    for move in (spread, shifted):
        got = linear(*map(move, (x, values, scales, bias)), 1)
        assert_product(got.cpu(), x, weight, bias)


@each_scheme
@pytest.mark.slow_to_compile
@pytest.mark.slow_to_emulate
def test_many_rows_never_decode_all_weights_at_once(scheme):
    values, scales, weight = stored(scheme, 16411, 1024)
    x, bias = torch.randn(17, 1024), torch.randn(16411)
    operands = [tensor.to("wick") for tensor in (x, values, scales, bias)]
    torch.wick.reset_peak_memory_stats()
    got = linear(*operands, 1)
    extra = torch.wick.max_memory_allocated() - torch.wick.memory_allocated()
    assert extra < weight.numel() * x.itemsize / 2
    assert_product(got.cpu(), x, weight, bias)


@each_scheme
def test_rows_of_any_size_keep_their_precision_and_nan_spreads(scheme):
    values, scales, weight = stored(scheme, 8, 64)
    for size in (1e-20, 1e20):
        x = torch.randn(1, 64) * size
        assert_product(on_wick(linear, x, values, scales, None, 1), x, weight)
    assert not on_wick(linear, x * 0, values, scales, None, 1).any()
    for odd in (torch.nan, torch.inf):
        x[0, 41] = odd
        assert not on_wick(linear, x, values, scales, None, 1).isfinite().any()
    assert on_wick(linear, x[:0], values, scales, None, 1).shape == (0, 8)


@each_scheme
@pytest.mark.parametrize("dtype", dtype_params(DTYPES))
def test_embeddings_match(scheme, dtype):
    values, scales, weight = stored(scheme, 9, 45)
    indices = torch.tensor([[8, 0, 3], [3, 3, 1]])
    arguments = indices, values, scales, 45, dtype, 1
    torch.testing.assert_close(on_wick(embedding, *arguments), weight[indices].to(dtype))
    torch.testing.assert_close(embedding(*arguments), weight[indices].to(dtype))
    with pytest.raises(IndexError, match="9"):
        on_wick(embedding, indices + 1, *arguments[1:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "layout version 2, and this wick reads version 1"),
        ({"version": 0}, "at least 1"),
        ({"x": torch.ones(1, 65)}, r"`values` to have sizes \[8, 48\]"),
        ({"x": torch.ones(1, 64, dtype=torch.int32)}, "float32, float16 or bfloat16"),
        ({"values": torch.ones(8, 32)}, "int8 or uint8"),
        ({"scales": torch.ones(8).bfloat16()}, r"`scales` to have sizes \[8, 2, 2\]"),
        ({"scales": torch.ones(8, 2, 2)}, "`scales`"),
        ({"bias": torch.ones(7)}, r"`bias` to have sizes \[8\]"),
    ],
)
def test_what_does_not_fit_the_layout_is_refused(change, message):
    values, scales, _ = stored("int4", 8, 64)
    good = {"x": torch.ones(1, 64), "values": values, "scales": scales, "bias": None, "version": 1}
    with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
        on_wick(linear, *(good | change).values())


@pytest.mark.parametrize(("scheme", "most"), [("int8", 0.008), ("int4", 0.075)])
def test_encoding_loses_little(scheme, most):
    """Four bits from each group's least to its greatest would lose 0.078."""
    torch.manual_seed(0)
    weight = torch.randn(64, 256)
    weight[0], weight[1] = 0, 0.25
    decoded = on_wick(embedding, torch.arange(64), *encode(weight, scheme), 256, weight.dtype, 1)
    torch.testing.assert_close(decoded[:2], weight[:2])
    assert (decoded - weight).norm() / weight.norm() < most
