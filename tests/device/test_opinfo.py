"""Every operator of PyTorch's OpInfo against PyTorch's CPU. scripts/coverage.py reads the results.

The long sweep has every sample on cpu and cuda, and a few where kernels are slow to compile.
"""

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
    def pick(entry, dtype=torch.float32, **options):
        samples = list(filter(is_usable, entry.sample_inputs("cpu", dtype, **options)))
        is_long = request.config.getoption("--all") and not COMPILES_SLOWLY
        is_whole = is_long or request.node.get_closest_marker("xfail")
        return samples if is_whole else samples[:: -max(-(-len(samples) // 3), 1)]

    return pick


def check(entry, samples, **how):
    assert samples
    for sample in samples:
        expected = call(entry, sample, "cpu", **how)
        compare(entry, sample, call(entry, sample, "wick", **how), expected, **how)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        case(name, name_of(dtype), dtype)
        for name, entry in ENTRIES.items()
        for dtype in DTYPES
        if entry.supports_dtype(dtype, "cpu")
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


def raised_by(*arguments, **options):
    try:
        call(*arguments, **options)
    except Exception as error:
        return error
    return None


OUTS = {
    "strided": lambda x: scattered(torch.full_like(x, 5)),
    "resized": lambda x: x.new_empty(0),
    "of integers": lambda x: torch.zeros_like(x, dtype=torch.int64),
}


@pytest.mark.parametrize(
    "name", [case(name, "out") for name in FLOAT32 if ENTRIES[name].supports_out]
)
def test_outs(name, samples_of):
    entry = ENTRIES[name]
    for sample in samples_of(entry):
        first, rest, options = move((sample.input, sample.args, sample.kwargs), "cpu")
        results = entry(first, *rest, **options)
        results = tuple(results) if isinstance(results, tuple | list) else results
        for kind, make in OUTS.items():
            outs = tree_map_only(torch.Tensor, make, results)
            refusal = raised_by(entry, sample, "cpu", out=move(outs, "cpu"))
            if kind != "of integers" and not refusal:
                actual = call(entry, sample, "wick", out=move(outs, "wick"))
                compare(entry, sample, actual, call(entry, sample, "cpu"))
            if kind == "of integers" and refusal and tensors_in(results)[0].numel():
                assert raised_by(entry, sample, "wick", out=move(outs, "wick")), refusal


@pytest.mark.parametrize(
    "name", [case(name, "errors") for name, entry in ENTRIES.items() if entry.error_inputs_func]
)
def test_errors(name):
    entry = ENTRIES[name]
    for wrong in entry.error_inputs("cpu"):
        sample = wrong.sample_input
        if not is_usable(sample) or not raised_by(entry, sample, "cpu"):
            continue
        raised = raised_by(entry, sample, "wick")
        context = f"expected {wrong.error_type} for {wrong.error_regex!r}, got {raised!r}"
        assert isinstance(raised, wrong.error_type), context
        assert "WICK_FALLBACK" not in str(raised), context
