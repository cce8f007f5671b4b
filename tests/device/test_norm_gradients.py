"""The gradients of softmax and the norms, against float64."""

import pytest
import torch
import torch.nn.functional as F
from support import FLOATS, HAS_FLOAT64, name_of
from support.layouts import LAYOUTS, assert_matches, channels_last, lay_out, significant_strides
from support.reference import check, randn
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
pytestmark = pytest.mark.slow_to_compile  # `wick selftest` has each of these kernels


def gradients(function, grad, *inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    return torch.autograd.grad(function(*inputs), inputs, grad)


def check_gradients(function, x, *parameters, slack=1):
    grad = randn(*x.shape, 2, dtype=x.dtype, scale=0.25)[..., 0].clone()
    check(lambda *each: gradients(function, *each), grad, x, *parameters, slack=slack)


@floats
@pytest.mark.parametrize("length", [3, 8, 129, 768, 4104, 8192, 16391])
def test_rows_of_every_length(dtype, length):
    x, weight = randn(11, length, dtype=dtype, scale=2), randn(length + 1, dtype=dtype)
    check_gradients(lambda x: x.softmax(1) * 16, x)
    check_gradients(lambda x: x.log_softmax(1), x, slack=4)
    check_gradients(lambda x, w: F.rms_norm(x, (length,), w[:-1], 1e-3), x, weight)
    check_gradients(lambda x, w: F.layer_norm(x, (length,), w[:-1], w[1:]), x, weight)
    check_gradients(lambda x: F.layer_norm(x, (length,)), x)


@floats
@pytest.mark.parametrize("rows", [1, 700])
def test_parameters_gather_from_many_rows(dtype, rows):
    x, each = randn(rows, 2, 4, 6, dtype=dtype), randn(2, 4, 6, dtype=dtype)
    check_gradients(lambda x, p: F.layer_norm(x, (4, 6), p[0], p[1]), x, each, slack=4)
    check_gradients(lambda x, p: F.rms_norm(x, (4, 6), p[0], 1e-3), x, each, slack=4)


@floats
@pytest.mark.parametrize("shape", [(3, 16, 5, 7), (5, 6, 2, 2), (1, 4, 2, 3, 4), (9, 8)])
@pytest.mark.parametrize("arrange", [channels_last, torch.clone])
def test_batch_and_group_norm(dtype, shape, arrange):
    x, each = arrange(randn(*shape, dtype=dtype)), randn(2, shape[1], dtype=dtype)
    batch_norms = [
        lambda x, p: F.batch_norm(x, None, None, p[0], p[1], True),
        lambda x, p: F.batch_norm(x, p[0].detach(), p[1].detach().abs() + 1, p[0], p[1]),
    ]
    group_norms = [
        lambda x, p: F.group_norm(x, 2, p[0], p[1]),
        lambda x, p: F.group_norm(x, 1) + p.sum() * 0,
    ]
    for norm in batch_norms + group_norms:
        check_gradients(norm, x, each, slack=2)
    # An older autograd hands group norm's backward contiguous copies.
    for norm in batch_norms + (group_norms if torch.__version__ >= "2.15" else []):
        on_wick = x.to("wick")
        of_x, _ = gradients(norm, on_wick, on_wick, each.to("wick"))
        assert significant_strides(of_x) == significant_strides(x)


FORMS = {
    "softmax": lambda x, p: x.softmax(1) + x.softmax(-1) * p.sum(),
    "log_softmax": lambda x, p: x.log_softmax(0) + x.log_softmax(-1) * p.sum(),
    "layer": lambda x, p: F.layer_norm(x, (4,), p[0], p[1]),
    "rms": lambda x, p: F.rms_norm(x, (4,), p[0], 1e-3),
    "batch": lambda x, p: F.batch_norm(x, None, None, p[0], p[1], True, 0.1, 1e-2),
    "group": lambda x, p: F.group_norm(x, 2, p[0], p[1]),
    "first weights": lambda x, p: torch._weight_norm(x[0].contiguous(), p[0, :, None] * 1) + x,
    "last weights": lambda x, p: torch._weight_norm(x.contiguous(), p[None, :1] * 1, 2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_any_strides(form, layout):
    tensors = randn(3, 4, 4).cos(), randn(3, 4, 4), randn(2, 4)
    views = [lay_out(x, layout, "wick")[0] for x in tensors]
    expected = gradients(FORMS[form], *(x.cpu().double().contiguous() for x in views))
    for got, wanted in zip(gradients(FORMS[form], *views), expected, strict=True):
        assert_matches(got, wanted.float(), slack=4)


MAKES_FLOAT64 = pytest.mark.xfail(
    not HAS_FLOAT64,
    reason="PyTorch's composite gives an empty batch float64 statistics",
    raises=NotImplementedError,
)


@pytest.mark.parametrize(
    "form",
    ["softmax", "log_softmax", "layer", "rms", pytest.param("batch", marks=MAKES_FLOAT64), "group"],
)
def test_an_empty_batch_gives_zeros(form):
    x = torch.empty(0, 4, 4, device="wick")
    of_x, of_parameters = gradients(FORMS[form], x, x, torch.ones(2, 4, device="wick"))
    assert of_x.shape == x.shape
    assert not of_parameters.any()


@pytest.mark.parametrize("form", ["layer", "batch"])
def test_a_half_input_with_a_large_mean_and_float32_parameters(form):
    x = (randn(8, 4, 4) * 2 + 100).bfloat16()
    grad, each = randn(8, 4, 4).cos().bfloat16(), randn(2, 4)
    of_x, of_each = gradients(FORMS[form], grad.to("wick"), x.to("wick"), each.to("wick"))
    expected = gradients(FORMS[form], grad.double(), x.double(), each.double())
    assert_matches(of_x, expected[0].bfloat16())
    assert_matches(of_each, expected[1].float(), slack=20)


def test_only_what_is_asked_for_is_computed():
    x, each = randn(3, 4, 4).to("wick"), randn(4).to("wick")
    _, *rows = torch.native_layer_norm(x, (4,), each, each, 1e-5)
    _, *channels = torch.native_batch_norm(x, each, each, None, None, True, 0.1, 1e-5)
    _, *groups = torch.native_group_norm(x, each, each, 3, 4, 4, 2, 1e-5)
    for backward in [
        lambda mask: aten.native_layer_norm_backward(x, x, (4,), *rows, each, each, mask),
        lambda mask: aten.native_batch_norm_backward(
            x, x, each, None, None, *channels, True, 1e-5, mask
        ),
        lambda mask: aten.native_group_norm_backward(x, x, *groups, each, 3, 4, 4, 2, mask),
    ]:
        for i, whole in enumerate(backward([True] * 3)):
            parts = backward([i == j for j in range(3)])
            assert [part is not None for part in parts] == [i == j for j in range(3)]
            assert_matches(parts[i], whole.cpu())


def test_batch_norm_with_and_without_update():
    def both(x, each):
        mean, variance = each[0].clone(), each[1].abs()
        parameters = each[2].clone().requires_grad_(), each[3].clone().requires_grad_()
        found = []
        for op in (aten._batch_norm_with_update, aten._batch_norm_no_update):
            results = op(x.requires_grad_(), *parameters, mean, variance, 0.25, 1e-3)
            found += [*results, *torch.autograd.grad(results[0], (x, *parameters), x.cos())]
        outs = dict(zip(("out", "save_mean", "save_invstd", "reserve"), found, strict=False))
        outs = {name: torch.empty_like(like) for name, like in outs.items()}
        aten._batch_norm_with_update.out(x.detach(), None, None, mean, variance, 0.5, 0.1, **outs)
        return found, mean, variance, outs

    check(both, randn(3, 4, 5), randn(4, 4))


@pytest.mark.parametrize("op", [aten._softmax_backward_data, aten._log_softmax_backward_data])
def test_a_softmax_gives_its_gradient_in_the_dtype_of_its_input(op):
    grad, y = randn(3, 40).cos(), -randn(3, 40).abs()
    expected = op(grad, y, 1, torch.float32)
    grad, y = grad.to("wick"), y.to("wick")
    assert_matches(op(grad, y, 1, torch.float16), expected.half())
    out = torch.empty(40, 3, device="wick").T
    name = op.out._schema.arguments[-1].name
    assert_matches(op.out(grad, y, 1, torch.float32, **{name: out}), expected)
    with pytest.raises(RuntimeError, match="`output` to have sizes"):
        op(grad, y[:2], 1, torch.float32)


def test_rms_norm_has_one_op_for_its_gradients():
    class Names(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return func(*args, **kwargs or {})

    seen, x = [], randn(3, 8).to("wick").requires_grad_()
    y = F.rms_norm(x, (8,))
    with Names():
        torch.autograd.grad(y, x, y)
    assert "_fused_rms_norm_backward.default" in seen
