"""Autocast casts what it casts on cuda."""

import pytest
import torch
from torch.nn import functional as F

HALF, FLOAT = torch.float16, torch.float32


def ones(*sizes, dtype=FLOAT):
    return torch.ones(sizes, dtype=dtype, device="wick")


def test_it_knows_the_ops_that_cuda_does():
    has = torch._C._dispatch_has_kernel_for_dispatch_key
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    differences = {n for n in names if has(n, "AutocastCUDA") != has(n, "AutocastPrivateUse1")}
    # ATen registers these beside its lists.
    assert all("cudnn" in name or "sqrth" in name for name in differences), differences


@pytest.mark.slow_to_compile
@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        (lambda x, h: F.linear(x, h, x[0]), HALF),
        (lambda x, h: torch.einsum("ij,jk", x, h), HALF),
        (lambda x, h: F.conv1d(x[None], x[..., None]), HALF),
        (lambda x, h: F.scaled_dot_product_attention(x[None], h[None], x[None]), HALF),
        (lambda x, h: h.exp(), FLOAT),
        (lambda x, h: 2**h, FLOAT),
        (lambda x, h: F.layer_norm(h, [4], x[0]), FLOAT),
        (lambda x, h: h.softmax(0), FLOAT),
        (lambda x, h: h.sum(dtype=HALF), HALF),
        (lambda x, h: h.long().sum(), torch.int64),
        (lambda x, h: torch.ops.aten.norm.Scalar(h), FLOAT),
        (lambda x, h: torch.dot(x[0], h[0]), FLOAT),
        (lambda x, h: torch.dot(h[0], h[0]), HALF),
        (lambda x, h: h.index_put((h[0].long(),), x), FLOAT),
        (lambda x, h: h + h, HALF),
        (lambda x, h: x.cpu() @ x.cpu(), FLOAT),
    ],
)
def test_each_kind_of_op(call, dtype):
    with torch.autocast("wick"):
        assert call(ones(4, 4), ones(4, 4, dtype=HALF)).dtype == dtype


@pytest.mark.slow_to_compile
def test_weights_keep_their_dtype_and_get_gradients():
    layer = torch.nn.Linear(4, 3).to("wick")
    with torch.autocast("wick", torch.bfloat16):
        y = layer(ones(2, 4))
        with torch.autocast("wick", enabled=False):
            assert layer(ones(2, 4)).dtype == FLOAT
    y.sum().backward()
    assert y.dtype == torch.bfloat16 and layer.weight.grad.dtype == FLOAT
    assert layer.weight.grad.tolist() == [[2] * 4] * 3


def test_an_unsafe_loss_is_refused():
    with torch.autocast("wick"), pytest.raises(RuntimeError, match="unsafe to autocast"):
        F.binary_cross_entropy(ones(2), ones(2))
