"""Every overload in the op table against PyTorch's CPU, over dtypes and layouts."""

import itertools
import warnings
import zlib

import pytest
import torch
from support import DTYPES, name_of
from support.archives import call_in_a_graph
from support.layouts import LAYOUTS, T, assert_matches, lay_out, significant_strides
from support.samples import LEFT_OUT, SAMPLES, STRIDES_ARE_OPEN
from support.samples.common import DEVICE, INTEGER_ROWS, fits_schema
from support.samples.normalizations import KEEP_FLOAT32_STATISTICS
from support.table import ROWS
from torch.utils._pytree import tree_leaves, tree_map

# In PyTorch these ignore strides, or raise for any.
IGNORE_STRIDES = {"isin", "embedding_bag", "pdist", "pdist_backward", "cdist_backward"}
IGNORE_STRIDES |= {"max_pool2d_backward", "max_pool3d_backward", "median_dim", "nanmedian_dim"}
IGNORE_STRIDES |= {"int_mm"}  # on some processors

# Rows and overloads of which a graph takes more than PyTorch does. An export has no such calls.
LENIENT = {"view", "view_as", "detach_", "_conj", "_unsafe_index.Tensor"}
LENIENT |= {"upsample_nearest", "upsample_nearest_exact", "upsample_linear", "upsample_cubic"}

# Rows that take for each of their overloads what PyTorch takes for one, or that resize an out.
WIDER = {"grid_sampler", "grid_sampler_backward", "nll_loss_forward", "nll_loss_backward", "int_mm"}
WIDER |= {"reflection_pad_backward", "replication_pad_backward"}

# PyTorch's CPU works in `out` here, and fails unless that has the shape of the input.
OUT_IS_SCRATCH = {"binary_cross_entropy", "binary_cross_entropy_backward"}


class Attempt:
    """One call on one device: its results or its error, and all the memory that it could touch."""

    def __init__(self, overload, sample, dtype, layout, device, out_like=()):
        generator = torch.Generator().manual_seed(0)
        is_oracle = device == "cpu"
        self.bases = []

        def place(x, layout):
            view, base = lay_out(x, layout, device)
            self.bases.append(base)
            return view

        def make(value):
            if not isinstance(value, T):
                return torch.device(device) if value is DEVICE else value
            keeps_values = value.distinct and layout == "broadcast"
            x = place(value.make(dtype, generator), "contiguous" if keeps_values else layout)
            return x.contiguous() if is_oracle and overload.row in IGNORE_STRIDES else x

        names = {argument.name for argument in overload.schema.arguments}
        arguments = {name: tree_map(make, value) for name, value in sample.items() if name in names}
        if sample.get("device") is DEVICE and "dtype" in names:
            arguments["dtype"] = dtype
        outs = {}
        out_names = [argument.name for argument in overload.schema.arguments if argument.is_out]
        for name, like in zip(out_names, out_like, strict=True):
            # A broadcast tensor cannot be written, so that turn tests resizing instead.
            empty = torch.empty(0, dtype=like.dtype, device=device)
            outs[name] = empty if layout == "broadcast" else place(torch.ones_like(like), layout)

        self.error, self.results = None, []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # Some of PyTorch's own out= kernels ignore strides, so it gets contiguous ones.
                given = {name: x.contiguous() if is_oracle else x for name, x in outs.items()}
                if overload.is_derived and not is_oracle:
                    results = call_in_a_graph(overload.aten, arguments, overload.result_count)
                else:
                    results = overload.aten(**arguments, **given)
                torch.wick.synchronize()  # a GPU reports a bad index late
                self.results = tree_leaves(results)[: overload.result_count]
                for name, x in outs.items():
                    x.copy_(given[name])
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            self.error = error


def expected_outs(row, overload, sample, dtype):
    """Results like those of an out= form, from a functional overload of its row."""
    name = overload.name.partition(".")[0].lstrip("_")
    for other in ROWS[row]:
        is_twin = other.form == "functional" and other.name.partition(".")[0].lstrip("_") == name
        if is_twin and fits_schema(sample, other.schema):
            return Attempt(other, sample, dtype, "contiguous", "cpu").results
    return []


def lacks_dtype(error):
    phrases = ("not implemented for", "does not support complex", "expected scalar type")
    return isinstance(error, NotImplementedError) or any(text in str(error) for text in phrases)


def pytorch_lacks(row, dtype):
    pairs = itertools.product(SAMPLES[row], ROWS[row])
    sample, overload = next(
        (s, o) for s, o in pairs if o.form != "out" and fits_schema(s, o.schema)
    )
    error = Attempt(overload, sample, dtype, "contiguous", "cpu").error
    return error is not None and lacks_dtype(error)


def compare(overload, sample, dtype, layout, out_like):
    """Whether the two sides had results to compare."""
    context = f"{overload.name} on {layout} {sample}"
    if out_like and overload.row in KEEP_FLOAT32_STATISTICS and dtype.itemsize == 2:
        return False  # the two sides want outputs of different dtypes
    expected = Attempt(overload, sample, dtype, layout, "cpu", out_like)
    if expected.error and lacks_dtype(expected.error):
        return False
    actual = Attempt(overload, sample, dtype, layout, "wick", out_like)
    errors = f"{actual.error} {expected.error}"
    if overload.form == "in place" and layout == "broadcast" and "single memory location" in errors:
        return False  # PyTorch is of two minds about writing to repeated elements
    if expected.error and overload.is_derived and {overload.name, overload.row} & LENIENT:
        return False
    if expected.error and (overload.row in WIDER or (out_like and overload.row in OUT_IS_SCRATCH)):
        return False
    if expected.error:
        assert actual.error, f"{context}: PyTorch raises {expected.error!r}"
        kinds = {isinstance(attempt.error, IndexError) for attempt in (actual, expected)}
        assert overload.is_derived or len(kinds) == 1, (
            f"{context}: {actual.error!r} for {expected.error!r}"
        )
        return False
    assert not actual.error, f"{context}: {actual.error!r}"

    for got, wanted in zip(actual.results, expected.results, strict=True):
        if not isinstance(wanted, torch.Tensor):
            assert got == wanted, context
            continue
        assert got.device.type == "wick", context
        if overload.row in KEEP_FLOAT32_STATISTICS and got is not actual.results[0]:
            got = got.to(wanted.dtype)
        assert_matches(got, wanted, context)
        if overload.form == "functional" and overload.row not in STRIDES_ARE_OPEN:
            assert significant_strides(got) == significant_strides(wanted), context
    if torch.Tag.inplace_view in overload.aten.tags:
        return True  # PyTorch changes the tensor's description, where a graph gets a new one
    for got, wanted in zip(actual.bases, expected.bases, strict=True):
        assert_matches(got, wanted, f"{context}: the memory of the arguments")
    return True


def cases():
    """Where kernels are slow to compile, the quick set has each row in one dtype. It is float32 for
    every other row, and goes round for the rest. Of the rows that are only made of others, it has
    one in four."""
    for row in filter(ROWS.get, SAMPLES):
        turn, is_other = divmod(zlib.crc32(row.encode()), 2)
        quick = DTYPES[turn % len(DTYPES) if is_other else 0]
        if all(overload.is_derived for overload in ROWS[row]) and turn % 4:
            quick = None
        for dtype in DTYPES:
            marks = () if dtype == quick else pytest.mark.slow_to_compile
            yield pytest.param(row, dtype, id=f"{row}-{name_of(dtype)}", marks=marks)


@pytest.mark.parametrize(("row", "dtype"), list(cases()))
def test_matches_pytorch(row, dtype):
    if pytorch_lacks(row, dtype):
        pytest.skip("PyTorch's CPU has no such dtype for this op")
    if (row, dtype) in LEFT_OUT:
        pytest.skip(LEFT_OUT[row, dtype])
    compared = set()
    for overload in ROWS[row]:
        for sample in SAMPLES[row]:
            if not fits_schema(sample, overload.schema):
                continue
            is_out = overload.form == "out"
            out_like = expected_outs(row, overload, sample, dtype) if is_out else ()
            for layout in LAYOUTS if out_like or not is_out else ():
                if compare(overload, sample, dtype, layout, out_like):
                    compared.add(overload.name)
    if dtype == (torch.int64 if row.startswith(INTEGER_ROWS) else torch.float32):
        assert compared == {overload.name for overload in ROWS[row]}, "some overload has no sample"
