"""PyTorch's own samples and error cases, for the operators that backends most often get wrong.

A result must be within PyTorch's default tolerance of its CPU's, or of the same call in float64.
Sums of products cancel, so for those it is enough to be about as near to float64 as that CPU is.
"""

import functools
import warnings

import pytest
import torch
from support import DRIVER, DTYPES, HAS_FLOAT64, name_of
from torch.utils._pytree import tree_leaves, tree_map

# "F." stands for "nn.functional.".
FAMILIES = {
    "indexing": """
        __getitem__ index_put index_select index_copy index_add index_fill gather take_along_dim
        scatter scatter_add masked_select nonzero argwhere repeat_interleave
        scatter_reduce.sum scatter_reduce.prod scatter_reduce.mean scatter_reduce.amin
        scatter_reduce.amax index_reduce.mean index_reduce.prod index_reduce.amin index_reduce.amax
    """,
    "orders": "sort argsort msort topk cumsum searchsorted bucketize unique unique_consecutive",
    "products": """
        mm addmm addmm.decomposed bmm baddbmm matmul F.linear F.conv1d F.conv2d F.conv3d
        F.conv_transpose1d F.conv_transpose2d F.conv_transpose3d
    """,
    "pooling": """
        F.max_pool1d F.max_pool2d F.max_pool3d F.avg_pool1d F.avg_pool2d F.avg_pool3d
        F.adaptive_max_pool1d F.adaptive_max_pool2d F.adaptive_max_pool3d
        F.adaptive_avg_pool1d F.adaptive_avg_pool2d F.adaptive_avg_pool3d
    """,
    "normalizations": """
        F.batch_norm native_batch_norm _native_batch_norm_legit F.instance_norm F.group_norm
        F.layer_norm native_layer_norm F.rms_norm softmax log_softmax var std var_mean std_mean
    """,
    "composites": "masked_scatter F.unfold F.pdist fft.fftn fft.ifft fft.rfft2 fft.irfftn",
    "attention": "F.scaled_dot_product_attention",
    "low precision": """
        arange norm norm.fro norm.inf linalg.vector_norm masked.norm masked.normalize F.normalize
        complex polar add sub mul div.no_rounding_mode sum mean
    """,
    "formulas": """
        asin asinh atan atanh sinh tan expm1 log1p erfinv frac sgn signbit deg2rad rad2deg
        nan_to_num angle acos acosh cosh atan2 log2 log10 F.hardtanh F.leaky_relu F.elu F.softplus
        F.hardsigmoid F.hardswish F.mish F.glu
    """,
}
NAMES = [name for names in FAMILIES.values() for name in names.split()]
CANCELLING = {
    name for key in ("products", "attention", "composites") for name in FAMILIES[key].split()
}

# Each of these must fail. The key is the name and the dtype, or "errors".
EXCEPTIONS = {
    ("complex", "float16"): "wick has no complex32",
    ("polar", "float16"): "wick has no complex32",
}
if torch.arange(0, 3.1, dtype=torch.int64).numel() == 3:
    EXCEPTIONS["arange", "int64"] = "this PyTorch truncates the bounds, and later ones do not"

# Where kernels are slow to compile, the quick set has only these.
FEW = ["gather", "cumsum", "addmm", "F.avg_pool2d", "F.layer_norm", "linalg.vector_norm"]
QUICK_SAMPLES = 2 if DRIVER in ("opencl", "metal") else 12
WIDE = (torch.float64, torch.complex128)


@functools.cache
def entries():
    from torch.testing._internal.common_methods_invocations import op_db  # takes seconds

    return {entry.full_name.replace("nn.functional.", "F."): entry for entry in op_db}


def move(arguments, device, widen=False):
    """Copies that keep their strides, their offsets and the memory that they share."""
    storages = {}

    def move_tensor(x):
        key = x.untyped_storage().data_ptr(), x.dtype
        if key not in storages:
            whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())
            storages[key] = whole.to(device, move_one(x.dtype), copy=True)
        view = storages[key].as_strided(x.shape, x.stride(), x.storage_offset())
        return view.conj() if x.is_conj() else view

    def move_one(value):
        if isinstance(value, torch.Tensor):
            return move_tensor(value)
        if isinstance(value, torch.dtype) and widen:
            is_inexact = value.is_floating_point or value.is_complex
            return torch.promote_types(value, torch.float64) if is_inexact else value
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    return tree_map(move_one, arguments)


def call(entry, sample, device, widen=False):
    """The results, and then the arguments, which some ops update."""
    first, rest, options = move((sample.input, sample.args, sample.kwargs), device, widen)
    if entry.name in ("sort", "argsort"):
        options |= dict(zip(["dim", "descending"], rest, strict=False), stable=True)
        rest = ()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = entry(first, *rest, **options)
    if entry.name == "topk":  # the order of ties is open
        dim = rest[1] if len(rest) > 1 else -1
        results = results.values, first.gather(dim, results.indices)
        results = [x.sort(dim).values for x in results] if rest[3:] == (False,) else results
    leaves = tree_leaves((results, first, rest, options))
    return [x.cpu() for x in leaves if isinstance(x, torch.Tensor)]


def is_usable(sample):
    leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
    dtypes = [x.dtype if isinstance(x, torch.Tensor) else x for x in leaves]
    needs_float64 = any(isinstance(dtype, torch.dtype) and dtype in WIDE for dtype in dtypes)
    return not sample.kwargs.get("dropout_p") and (HAS_FLOAT64 or not needs_float64)


def difference(actual, expected):
    try:
        torch.testing.assert_close(actual, expected, equal_nan=True)
    except AssertionError as error:
        return str(error)
    return None


def is_as_near(actual, expected, exact):
    return (actual - exact).abs().max() <= 4 * (expected - exact).abs().max()


def compare(name, sample):
    entry = entries()[name]
    expected = call(entry, sample, "cpu")
    for place, (got, wanted) in enumerate(zip(call(entry, sample, "wick"), expected, strict=True)):
        message = difference(got, wanted)
        if not message:
            continue
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), message
        exact = call(entry, sample, "cpu", widen=True)[place]
        is_excused = name in CANCELLING and is_as_near(got, wanted, exact)
        assert is_excused or not difference(got, exact.to(got.dtype)), (
            f"result {place} of {sample.summary()}\n{message}"
        )


def marks_for(name, case):
    cause = EXCEPTIONS.get((name, case))
    marks = [pytest.mark.xfail(reason=cause, strict=True)] if cause else []
    return marks if name in FEW else [*marks, pytest.mark.slow_to_compile]


def cases():
    for name in NAMES:
        for dtype in DTYPES:
            marks = marks_for(name, name_of(dtype))
            marks += [] if dtype == torch.float32 else [pytest.mark.sweep]
            yield pytest.param(name, dtype, id=f"{name}-{name_of(dtype)}", marks=marks)


@pytest.mark.parametrize(("name", "dtype"), list(cases()))
def test_samples(name, dtype, pytestconfig):
    entry = entries()[name]
    if dtype not in entry.supported_dtypes("cpu"):
        pytest.skip("PyTorch's CPU has no such dtype for this op")
    samples = list(filter(is_usable, entry.sample_inputs("cpu", dtype)))
    assert samples
    step = 1 if pytestconfig.getoption("--all") else -(-len(samples) // QUICK_SAMPLES)
    for sample in samples[::-step]:
        compare(name, sample)


@pytest.mark.parametrize("name", [pytest.param(n, marks=marks_for(n, "errors")) for n in NAMES])
def test_errors(name):
    entry = entries()[name]
    if entry.error_inputs_func is None:
        pytest.skip("PyTorch has no error cases for this op")
    for case in entry.error_inputs("cpu"):
        if not is_usable(case.sample_input):
            continue
        try:
            call(entry, case.sample_input, "wick")
        except Exception as error:
            raised = error
        else:
            raised = None
        context = f"expected {case.error_type} for {case.error_regex!r}, got {raised!r}"
        assert isinstance(raised, case.error_type), context
        assert "WICK_FALLBACK" not in str(raised), context
