"""Convolutions and products that are large enough to take each path of each backend."""

import pytest
import torch
import torch.nn.functional as F
from support import DRIVER, FLOATS, dtype_params
from support.costs import peak_bytes
from support.layouts import channels_last

needs_cuda = pytest.mark.skipif(DRIVER != "cuda", reason="only tensor cores have TF32")


def whole_numbers(*shape, limit=2):
    """Their sums are exact in any order."""
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-limit, limit + 1, shape, generator=generator).double()


def convolve(x, weight, bias, stride=1, padding=0, dilation=1, groups=1, extra=None):
    """It is transposed if there is an `extra`, which is the output padding."""
    lists = [[value] if isinstance(value, int) else value for value in (stride, padding, dilation)]
    return torch.convolution(x, weight, bias, *lists, extra is not None, [extra or 0], groups)


CASES = {
    "3x3": ((2, 24, 13, 11), (70, 24, 3, 3), dict(padding=1)),
    "stem": ((2, 3, 30, 33), (16, 3, 9, 9), dict(stride=2, padding=4)),
    "deep": ((1, 150, 5, 12), (20, 150, 3, 3), dict(padding=[0, 3], dilation=[1, 2])),
    "1x1": ((3, 40, 9, 10), (56, 40, 1, 1), {}),
    "1x1 of one place": ((3, 40, 1, 1), (24, 40, 1, 1), {}),
    "1x1 strided": ((3, 40, 19, 10), (56, 40, 1, 1), dict(stride=2)),
    "grouped": ((2, 24, 20, 9), (48, 8, 3, 2), dict(groups=3, stride=[2, 1])),
    "depthwise": ((2, 80, 21, 22), (80, 1, 3, 3), dict(groups=80, padding=1)),
    "depthwise, doubling": ((1, 19, 9, 30), (38, 1, 9, 9), dict(groups=19, stride=2, padding=5)),
    "depthwise volume": ((2, 3, 4, 9, 25), (6, 1, 2, 3, 3), dict(groups=3, padding=[1, 0, 2])),
    "line": ((2, 16, 300), (32, 16, 5), dict(stride=2, padding=2)),
    "column": ((2, 4, 70, 1), (5, 4, 3, 1), dict(padding=[1, 0])),
    "volume": ((2, 8, 5, 7, 9), (16, 8, 2, 3, 3), dict(padding=[1, 0, 1], stride=[1, 2, 1])),
    "many channels": ((1, 2, 5), (65600, 2, 2), {}),
    "transposed": ((2, 24, 9, 8), (24, 16, 4, 4), dict(stride=2, padding=1, extra=1)),
    "transposed with gaps": ((2, 6, 17), (6, 2, 3), dict(stride=6, dilation=4, groups=2, extra=5)),
    "transposed volume": ((1, 8, 3, 4, 5), (8, 13, 2, 3, 2), dict(stride=[2, 1, 3], extra=0)),
    "transposed depthwise": ((2, 32, 6, 7), (32, 1, 3, 3), dict(dilation=2, groups=32, extra=1)),
}


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("dtype", dtype_params([*FLOATS, torch.int64]))
@pytest.mark.parametrize("case", CASES)
def test_convolutions_match_pytorch(case, dtype):
    input_shape, weight_shape, options = CASES[case]
    x, weight = whole_numbers(*input_shape, limit=1), whole_numbers(*weight_shape, limit=1)
    bias = whole_numbers(convolve(x, weight, None, **options).shape[1])
    expected = convolve(x, weight, bias, **options).to(dtype)
    for arrange in (torch.Tensor.contiguous, channels_last):
        given = [arrange(x), arrange(weight), bias]
        actual = convolve(*(t.to(dtype).to("wick") for t in given), **options)
        torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=1e-3)
        is_ambiguous = weight.shape[1] == 1 or weight[0, 0].numel() == 1
        assert actual.stride() == arrange(actual).stride() or is_ambiguous


def gradients(grad, *inputs, **options):
    inputs = [x.detach().requires_grad_() for x in inputs]
    return torch.autograd.grad(convolve(*inputs, **options), inputs, grad)


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("dtype", dtype_params(FLOATS))
@pytest.mark.parametrize("case", CASES)
def test_gradients_match_pytorch(case, dtype):
    input_shape, weight_shape, options = CASES[case]
    x, weight = whole_numbers(*input_shape, limit=1), whole_numbers(*weight_shape, limit=1)
    grad = whole_numbers(*convolve(x, weight, None, **options).shape, limit=1)
    bias = whole_numbers(grad.shape[1])
    expected = gradients(grad, x, weight, bias, **options)
    for arrange in (torch.Tensor.contiguous, channels_last):
        given = [grad, arrange(x), arrange(weight), bias]
        actual = gradients(*(t.to(dtype).to("wick") for t in given), **options)
        for got, wanted in zip(actual, expected, strict=True):
            torch.testing.assert_close(got.cpu(), wanted.to(dtype), rtol=0, atol=1e-2)


def test_a_gradient_must_have_the_sizes_of_the_result():
    x = torch.ones(1, 1, 5, 5, device="wick")
    with pytest.raises(RuntimeError, match="`grad_output` to have sizes"):
        torch.nn.grad.conv2d_weight(x, (1, 1, 3, 3), x)


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("dtype", dtype_params([*FLOATS, torch.int32, torch.complex64], quick=()))
@pytest.mark.parametrize("sizes", [(50, 1100, 70), (1100, 20, 300), (7, 600, 33), (2, 90, 4200)])
def test_products_of_several_blocks_match_pytorch(sizes, dtype):
    m, k, n = sizes
    unit = 1 + 2j if dtype.is_complex else 1
    addend, a, b = (whole_numbers(*shape, limit=1) * unit for shape in [(m, n), (m, k), (k, n)])
    expected = torch.addmm(addend, a, b, beta=2, alpha=-1).to(dtype)
    addend, a, b = (x.to(dtype).to("wick") for x in (addend, a, b))
    for left, right in [(a, b), (a.T.contiguous().T, b.T.contiguous().T)]:
        assert torch.equal(torch.addmm(addend, left, right, beta=2, alpha=-1).cpu(), expected)


def test_a_traced_convolution_stays_on_the_device():
    x, weight = whole_numbers(1, 2, 5, 5).float(), whole_numbers(3, 2, 2, 2).float()
    options = (None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1, False, False, True, True)
    actual = torch._convolution(x.to("wick"), weight.to("wick"), *options)
    assert torch.equal(actual.cpu(), F.conv2d(x, weight))


@pytest.mark.slow_to_emulate
def test_a_convolution_does_not_unfold_its_input():
    x, weight = torch.ones(4, 8, 96, 96, device="wick"), torch.ones(8, 8, 9, 9, device="wick")
    assert peak_bytes(F.conv2d, x, weight, padding=4) < 81 * x.nbytes / 3


def relative_error(call, *shapes):
    generator = torch.Generator().manual_seed(0)
    tensors = [torch.randn(shape, generator=generator) for shape in shapes]
    expected = call(*(x.double() for x in tensors))
    return (call(*(x.to("wick") for x in tensors)).cpu() - expected).norm() / expected.norm()


def convolve_channels_last(x, weight):
    return F.conv2d(channels_last(x), weight)


@needs_cuda
@pytest.mark.parametrize("for_products", ["ieee", "tf32"])
@pytest.mark.parametrize("for_convolutions", ["ieee", "tf32"])
def test_tf32_is_used_only_where_allowed(monkeypatch, for_products, for_convolutions):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", for_products)
    monkeypatch.setattr(torch.backends.cudnn.conv, "fp32_precision", for_convolutions)
    image = (8, 128, 32, 32)
    for setting, error in [
        (for_products, relative_error(torch.mm, (512, 512), (512, 512))),
        (for_convolutions, relative_error(F.conv2d, image, (128, 128, 3, 3))),
        (for_convolutions, relative_error(convolve_channels_last, image, (128, 128, 1, 1))),
    ]:
        assert 5e-5 < error < 1e-3 if setting == "tf32" else error < 5e-6
