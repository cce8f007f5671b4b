"""Every operator of PyTorch's OpInfo against PyTorch's CPU. `make coverage` makes a page of it.

The long sweep has every sample on cpu and cuda. Where kernels are slow to compile it has a few, and
only float32 for most entries.
"""

import functools
import zlib

import pytest
import torch
from support import DRIVER, DTYPES, name_of
from support.opinfo import ENTRIES
from support.opinfo.calls import call, is_usable, move, scattered, tensors_in
from support.opinfo.failures import cause_of
from support.opinfo.judge import compare
from torch.utils._pytree import tree_map_only

COMPILES_SLOWLY = DRIVER in ("opencl", "metal")
FEW = ["gather", "addmm", "F.avg_pool2d", "F.cross_entropy", "linalg.solve", "lgamma"]
READ_STRIDES = ("as_strided", "resize")
FLOAT32 = [name for name, entry in ENTRIES.items() if entry.supports_dtype(torch.float32, "cpu")]


def case(name, check, *more):
    """The quick set has each entry in float32, and one in eight of its other checks."""
    cause = cause_of(name, check)
    marks = [pytest.mark.xfail(reason=cause, strict=True)] if cause else []
    if name not in FEW:
        marks.append(pytest.mark.slow_to_compile)
    is_quick = check in ("float32", "backward", "errors")
    if not is_quick and (more or zlib.crc32(f"{name} {check}".encode()) % 8):
        marks.append(pytest.mark.sweep)
    return pytest.param(name, *more, id=f"{name}-{check}", marks=marks)


@pytest.fixture
def samples_of(request):
    request.node.user_properties.append(("torch", str(torch.__version__)))

    def pick(entry, dtype=torch.float32, **options):
        samples = list(filter(is_usable, entry.sample_inputs("cpu", dtype, **options)))
        if not samples:
            pytest.skip("every sample needs float64")
        is_long = request.config.getoption("--all") and not COMPILES_SLOWLY
        is_whole = is_long or request.node.get_closest_marker("xfail")
        return samples if is_whole else samples[:: -max(-(-len(samples) // 3), 1)]

    return pick


def raised_by(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    return None


def check(entry, samples, scatter=False, **how):
    """Some of PyTorch's own kernels ignore strides, so it gets others only where they count, or to
    learn that it refuses them too, as `view` does."""
    theirs = how | dict(scatter=scatter and entry.name.startswith(READ_STRIDES))
    for sample in samples:
        if theirs["scatter"] and raised_by(functools.partial(call, entry, sample, "cpu", **theirs)):
            continue
        expected = call(entry, sample, "cpu", **theirs)
        run = functools.partial(call, entry, sample, scatter=scatter, **how)
        try:
            actual = run("wick")
        except RuntimeError:
            if scatter and raised_by(run, "cpu"):
                continue
            raise
        compare(entry, sample, actual, expected, **theirs)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        case(name, name_of(dtype), dtype)
        for name, entry in ENTRIES.items()
        for dtype in DTYPES
        if entry.supports_dtype(dtype, "cpu")
        if dtype == torch.float32 or name in FEW or name not in FLOAT32 or not COMPILES_SLOWLY
    ],
)
def test_values(name, dtype, samples_of):
    check(ENTRIES[name], samples_of(ENTRIES[name], dtype))


@pytest.mark.parametrize(
    "name", [case(name, "backward") for name in FLOAT32 if ENTRIES[name].supports_autograd]
)
def test_gradients(name, samples_of):
    check(ENTRIES[name], samples_of(ENTRIES[name], requires_grad=True), backward=True)


@pytest.mark.parametrize("name", [case(name, "strided") for name in FLOAT32])
def test_other_strides(name, samples_of):
    entry = ENTRIES[name]
    check(entry, samples_of(entry), scatter=True)
    if entry.supports_autograd and not cause_of(name, "backward"):
        check(entry, samples_of(entry, requires_grad=True)[-3:], scatter=True, backward=True)


def call_into(entry, sample, results, make, device):
    out = tree_map_only(torch.Tensor, lambda x: make(x.to(device, copy=True)), results)
    return call(entry, sample, device, out=out)


def check_out(entry, sample, *how):
    compare(entry, sample, call_into(entry, sample, *how), call(entry, sample, "cpu"))


@pytest.mark.parametrize(
    "name", [case(name, "out") for name in FLOAT32 if ENTRIES[name].supports_out]
)
def test_outs(name, samples_of):
    """Into one with other strides, one to be resized, and one of integers, which may be refused.

    What fails in PyTorch's own composites on its CPU too is excused. That is only tried after a
    failure, because some of its kernels write beyond a strided out.
    """
    entry = ENTRIES[name]
    for sample in samples_of(entry):
        first, rest, options = move((sample.input, sample.args, sample.kwargs), "cpu")
        results = entry(first, *rest, **options)
        results = tuple(results) if isinstance(results, tuple | list) else results
        if not tensors_in(results):
            continue
        attempt = functools.partial(raised_by, check_out, entry, sample, results)
        for make in (lambda x: scattered(torch.full_like(x, 5)), lambda x: x.new_empty(0)):
            error = attempt(make, "wick")
            assert not error or attempt(make, "cpu"), error
        refusal = raised_by(call_into, entry, sample, results, torch.Tensor.long, "cpu")
        if refusal and tensors_in(results)[0].numel():
            assert raised_by(call_into, entry, sample, results, torch.Tensor.long, "wick"), refusal


@pytest.mark.parametrize(
    "name", [case(name, "errors") for name, entry in ENTRIES.items() if entry.error_inputs_func]
)
def test_errors(name):
    entry = ENTRIES[name]
    for wrong in entry.error_inputs("cpu"):
        sample = wrong.sample_input
        if not is_usable(sample) or not raised_by(call, entry, sample, "cpu"):
            continue
        raised = raised_by(call, entry, sample, "wick")
        context = f"expected {wrong.error_type} for {wrong.error_regex!r}, got {raised!r}"
        assert isinstance(raised, wrong.error_type), context
        assert "WICK_FALLBACK" not in str(raised), context
