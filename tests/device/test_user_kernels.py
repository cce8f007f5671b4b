"""torch.wick.compile_kernel, and what docs/dialect.md promises."""

import copy
import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import DRIVER, DTYPES, HAS_FLOAT64, ROOT, dtype_params
from support.layouts import LAYOUTS, T, assert_matches, lay_out

pytestmark = pytest.mark.skipif(DRIVER == "cpu", reason="the cpu driver has no compiler")
compile_kernel = torch.wick.compile_kernel

MANUAL = (ROOT / "docs/dialect.md").read_text()
TAGS = dict(bool="b8", uint8="u8", int8="i8", int16="i16", int32="i32", int64="i64", float16="f16")
TAGS |= dict(bfloat16="bf16", float32="f32", float64="f64", complex64="c64", complex128="c128")
AXPY = """
typedef struct { u32 count; f32 a; } axpy_args;
KERNEL void axpy(ARGS(axpy_args), BUFFER(1, f32, y), BUFFER(2, const f32, x)) {
  u32 i = GROUP_ID * THREADS + THREAD_ID;
  if (i < args.count) y[i] += args.a * x[i];
}
"""


@pytest.fixture(scope="module")
def axpy():
    return compile_kernel(AXPY)


def ones(*shape, **options):
    return torch.ones(shape, device="wick", **options)


def test_the_manuals_example():
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    assert_matches(names["out"], F.rms_norm(names["x"].cpu(), [1000], eps=1e-6))


def test_every_math_function_in_the_manual():
    names = re.search(r"fast kind: `(.*?)`", MANUAL, re.DOTALL)[1].split()
    arity = dict.fromkeys("atan2 copysign fmax fmin fmod hypot pow".split(), 2) | {"fma": 3}
    references = dict(fabs=torch.abs, rint=torch.round, fma=lambda a, b, c: a * b + c)
    x = torch.tensor([0.7, 0.3, -2.0])
    body, expected = "", []
    for i, name in enumerate(names):
        count = arity.get(name, 1)
        body += f"out[{i}] = {name}({', '.join(f'x[{j}]' for j in range(count))});\n"
        expected.append((references.get(name) or getattr(torch, name))(*x[:count]).float())
    source = (
        f"KERNEL void f(ARGS(no_args), BUFFER(1, f32, out), BUFFER(2, const f32, x)) {{{body}}}"
    )
    out = ones(len(names))
    compile_kernel(source, group_size=32)(out, x.to("wick"), groups=1)
    assert_matches(out, torch.stack(expected))


@pytest.mark.parametrize("group_size", [32, 256])
def test_group_memory_atomics_and_functions(group_size):
    source = """
    INLINE void swap_in(GROUP const f32 *tile, u32 place, PRIVATE f32 *x) { *x = tile[place]; }

    KERNEL void other(ARGS(no_args), BUFFER(1, f32, x)) {}

    KERNEL void mirror(ARGS(no_args), BUFFER(1, f32, x), BUFFER(2, u32, counts)) {
      GROUP_MEMORY f32 tile[THREADS];
      GLOBAL f32 *mine = x + GROUP_ID * THREADS + THREAD_ID;
      f32 value = tile[THREAD_ID] = *mine;
      BARRIER();
      swap_in(tile, THREADS - 1 - THREAD_ID, &value);
      *mine = value - GROUP_MAX(value, tile);
      fetch_add_u32(counts, 1);
      if (compare_swap_u32(counts + 1, 0, 7) == 0) fetch_add_u32(counts + 2, 1);
    }
    """
    values = torch.randn(3, group_size)
    x, counts = values.to("wick"), torch.zeros(3, dtype=torch.int32, device="wick")
    compile_kernel(source, "mirror", group_size=group_size)(x, counts)
    assert torch.equal(x.cpu(), values.flip(1) - values.amax(1, keepdim=True))
    assert counts.tolist() == [values.numel(), 7, 1]


@pytest.mark.parametrize("dtype", dtype_params(DTYPES, quick=[torch.complex64]))
def test_each_tag(dtype):
    source = """
    KERNEL void reverse(ARGS(no_args), BUFFER(1, TAG, out), BUFFER(2, const TAG, x)) {
      out[THREAD_ID] = STORE(TAG, LOAD(TAG, x[THREADS - 1 - THREAD_ID]));
    }
    """.replace("TAG", TAGS[str(dtype).removeprefix("torch.")])
    x, out = T((32,)).make(dtype, torch.Generator()), ones(32, dtype=dtype)
    compile_kernel(source, group_size=32)(out, x.to("wick"))
    assert torch.equal(out.cpu(), x.flip(0))


@pytest.mark.parametrize("name", ["dot", "erf"])
def test_a_kernel_may_have_the_name_of_a_built_in(name):
    x = ones(32)
    body = "x[THREAD_ID] = erf(x[THREAD_ID]);"
    compile_kernel(
        f"KERNEL void {name}(ARGS(no_args), BUFFER(1, f32, x)) {{{body}}}", group_size=32
    )(x)
    assert_matches(x, torch.ones(32).erf())


def test_fields_arrive_whole():
    source = """
    typedef struct { i32 a; i64 b; u32 c, d; f32 e; u64 f; } mixed;
    KERNEL void echo(ARGS(mixed), BUFFER(1, i64, out)) {
      i64 fields[6] = {args.a, args.b, args.c, args.d, (i64)(args.e * 4), (i64)args.f};
      if (THREAD_ID < 6) out[THREAD_ID] = fields[THREAD_ID];
    }
    """
    out = ones(6, dtype=torch.int64)
    compile_kernel(source)(
        out, -3, -(2**60) - 1, np.uint32(2**32 - 1), True, np.float32(0.75), 2**62
    )
    assert out.tolist() == [-3, -(2**60) - 1, 2**32 - 1, 1, 3, 2**62]


@pytest.mark.parametrize("layout", LAYOUTS[:-1])
def test_any_views(axpy, layout):
    values = torch.randn(3, 5, 40)
    for other in LAYOUTS:
        (y, base), (x, _) = lay_out(values, layout, "wick"), lay_out(values + 1, other, "wick")
        axpy(y, x, y.numel(), 2.0)
        assert_matches(base, lay_out(values + 2 * x.cpu(), layout, "cpu")[1])
    y, _ = lay_out(values, layout, "wick")
    axpy(y, y, y.numel(), 1)
    assert torch.equal(y.cpu(), 2 * values)


def test_empty_tensors_and_a_kernel_that_is_gone(axpy):
    y = ones(3)
    axpy(ones(0), y, 0, 1)
    axpy(y, ones(0), 0, 1)
    copy.deepcopy(axpy)(y, y, 2, 4)
    assert y.tolist() == [5, 5, 1]


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (lambda y: (y, y, 4), RuntimeError, "expected 2 tensors and 2 scalars, got 2 and 1"),
        (lambda y: (y, y.half(), 4, 1), RuntimeError, "`x` .* takes float32, got float16"),
        (lambda y: (y, y.cpu(), 4, 1), RuntimeError, "takes wick tensors, got one on cpu"),
        (lambda y: (y, y, 4.0, 1), RuntimeError, "`count` is u32, got a scalar of float64"),
        (lambda y: (y, y, -1, 1), RuntimeError, "`count` is u32, which cannot hold -1"),
        (lambda y: (y, y, 4, "1"), TypeError, "tensors, ints and floats"),
        (lambda y: (y[1:], y[:3], 3, 1), RuntimeError, "shares some elements with `x`"),
        (lambda y: (y[0].expand(4), ones(4), 4, 1), RuntimeError, "elements share one place"),
        (lambda y: (y.requires_grad_(), y, 4, 1), RuntimeError, "autograd cannot follow"),
    ],
)
def test_arguments_that_do_not_fit(axpy, arguments, kind, message):
    y = ones(4)
    with pytest.raises(kind, match=message):
        axpy(*arguments(y))
    assert y.tolist() == [1] * 4


def test_autograd_notices_a_write_to_what_it_saved(axpy):
    x = ones(4)
    product = ones(4, requires_grad=True) * x
    axpy(x, x, 4, 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("args.a *", "alpha *", r"source[:(]5\b.*alpha"),
        ("BUFFER(2", "BUFFER(3", "source:3: expected `2`, got `3`"),
        ("const f32", "const float", "source:3: expected an element type"),
        ("u32 count", "b8 count", "source:2: expected a field of i32"),
        ("{ u32", "{\N{NO-BREAK SPACE}u32", "source:2: .*which is not ASCII"),
        ("args.a * x[i];", f"alpha; // {'é' * 9000}", "alpha"),
        ("args.a * x[i];", f"alpha;  // {'é' * 9000}", "alpha"),
        ("KERNEL", "", "expected one `KERNEL void"),
    ],
    ids=lambda text: text[:12],
)
def test_a_compile_error_names_the_users_line(right, wrong, message):
    with pytest.raises(RuntimeError, match=message):
        compile_kernel(AXPY.replace(right, wrong))


@pytest.mark.skipif(HAS_FLOAT64, reason="the device has float64")
def test_a_kernel_is_told_that_there_is_no_float64():
    with pytest.raises(RuntimeError, match="has no float64: use f32"):
        compile_kernel(AXPY.replace("u32 i", "f64 unused; u32 i"))


@pytest.mark.sweep
def test_a_grid_of_more_than_2_to_the_30_threads():
    source = """
    KERNEL void number(ARGS(no_args), BUFFER(1, u32, out)) {
      if (THREAD_ID == 0) out[GROUP_ID] = GROUP_ID;
    }
    """
    out = ones(2**22 + 3, dtype=torch.int32)
    compile_kernel(source)(out, groups=len(out))
    assert torch.equal(out.cpu(), torch.arange(len(out), dtype=torch.int32))
