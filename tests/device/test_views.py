"""The rows that only the C API reaches, since PyTorch makes its own views and empty tensors."""

import ctypes as c
import itertools

import pytest
import torch
from support.layouts import LAYOUTS, lay_out, significant_strides
from support.table import c_function

P = c.c_void_p


class Dims(c.Structure):
    _fields_ = (("values", c.POINTER(c.c_int64)), ("count", c.c_int))


class Scalar(c.Structure):
    _fields_ = (("dtype", c.c_int), ("integer", c.c_int64), ("parts", c.c_double * 2))


INT64 = 6


def to_c(value):
    if isinstance(value, list):
        return Dims((c.c_int64 * (len(value) + 1))(*value), len(value))
    if isinstance(value, bool):
        return c.c_bool(value)
    return c.c_int64(value) if isinstance(value, int) else value


def call(name, *arguments, result=P):
    arguments = [to_c(argument) for argument in arguments]
    answer = c_function(f"wk_{name}", result, *map(type, arguments))(*arguments)
    return P(answer) if result is P else answer


def dims_of(name, x):
    dims = call(f"tensor_{name}", x, result=Dims)
    return dims.values[: dims.count]


@pytest.fixture
def scope():
    s = call("scope_open")
    yield s
    call("scope_close", s, result=None)


def maybe(value):
    return Scalar() if value is None else Scalar(INT64, value)


RESHAPES = [[24], [-1, 4], [6, 2, 2], [2, 1, 12], [4, 3, 2], [5, -1], [-1, -1], [], [0], [1, 1]]
CASES = [
    *(("view", (sizes,), (sizes,)) for sizes in RESHAPES),
    *(("reshape", (sizes,), (sizes,)) for sizes in RESHAPES),
    *(
        ("expand", (s,), (s, False))
        for s in ([5, -1, 3, 2, 4], [2, 3, 1, 4], [3, 3, 1, 4], [0], [])
    ),
    *(("permute", (order,), (order,)) for order in ([3, 0, -2, 1], [0, 0, 1, 2], [1, 0], [])),
    *(("transpose", pair, pair) for pair in [(0, -1), (1, 1), (0, 4)]),
    *(
        ("slice", (dim, start, end, step), (dim, maybe(start), maybe(end), step))
        for dim, start, end, step in itertools.product(
            [1], [None, -2, 9], [None, 1, 2**63 - 1], [0, 1, 2]
        )
    ),
    *(("select", pair, pair) for pair in [(1, 2), (-1, -4), (0, 2), (5, 0)]),
    *(("squeeze", (dims,), (dims,)) for dims in ([2], [0, -2], [], [4])),
    *(("unsqueeze", (dim,), (dim,)) for dim in (0, 2, -1, 5)),
    *(("as_strided", (s, [1, 2], 1), (s, [1, 2], maybe(1))) for s in ([2, 3], [2, 300], [2])),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(2, 3, 1, 4), (2, 0), ()])
def test_views_match_pytorch(scope, shape, layout):
    x, base = lay_out(torch.arange(torch.Size(shape).numel()).view(shape), layout, "cpu")
    device = call("device_get", scope, P(), c.c_int(0))
    whole = call(
        "tensor_from_host", scope, device, c.c_int(INT64), [base.numel()], P(base.data_ptr())
    )
    ours = call(
        "as_strided", scope, whole, list(x.shape), list(x.stride()), maybe(x.storage_offset())
    )

    for name, arguments, c_arguments in CASES:
        context = f"{name}{arguments}"
        actual = call(name, scope, ours, *c_arguments)
        failed = not call("ok", scope, result=c.c_bool)
        call("scope_clear", scope, result=None)
        try:
            expected = getattr(torch.ops.aten, name)(x, *arguments)
        except (RuntimeError, IndexError):
            assert failed, context
            continue
        assert not failed, context
        assert dims_of("sizes", actual) == list(expected.shape), context
        strided = torch.empty_strided(expected.shape, dims_of("strides", actual), device="meta")
        assert significant_strides(strided) == significant_strides(expected), context
        values = torch.full(expected.shape, -1)
        call("tensor_to_host", scope, actual, P(values.data_ptr()), values.nbytes, result=None)
        assert torch.equal(values, expected), context


def test_empty_tensors_have_pytorchs_strides(scope):
    formats = {1: torch.contiguous_format, 3: torch.channels_last}
    for number, memory_format in formats.items():
        x = call("empty", scope, [2, 3, 4, 5], c.c_int(INT64), P(), c.c_int(number))
        expected = torch.empty(2, 3, 4, 5, memory_format=memory_format)
        assert dims_of("strides", x) == list(expected.stride())
    x = call("empty_strided", scope, [2, 3], [1, 4], c.c_int(INT64), P())
    size_bytes = call("buffer_bytes", call("tensor_buffer", x), result=c.c_size_t)
    assert size_bytes == torch.empty_strided([2, 3], [1, 4]).untyped_storage().nbytes() * 2


def test_cat_follows_a_format_that_only_sizes_of_one_show():
    def joined(device):
        x = torch.ones(6, device=device).as_strided((2, 3, 1, 1), (3, 1, 3, 3))
        return torch.cat([x, x], 2)

    assert joined("wick").stride() == joined("cpu").stride()
