"""What does not match PyTorch, each with its cause. Every case that is listed must fail."""

from typing import NamedTuple

import torch

from .. import DRIVER, HAS_FLOAT64

EVERY = "all but errors"
HALVES = "float16 bfloat16"
NARROW = "without float64"
PLACES = {
    "everywhere": True,
    "cpu": DRIVER == "cpu",
    "cuda": DRIVER == "cuda",
    "but on cuda": DRIVER != "cuda",
    NARROW: not HAS_FLOAT64,
    "torch 2.11": torch.__version__ < "2.12",
}


class Failure(NamedTuple):
    entries: str
    checks: str  # dtypes, backward, strided, out or errors
    cause: str
    where: str = "everywhere"


ACCUMULATES_IN_HALVES = "Unless given `acc_dtype`, PyTorch's composite sums in the half type here."
SUMS_PLAINLY = "Short transforms are plain sums, in which a large mean costs digits."
FAILURES = [
    Failure(
        """jiterator_unary jiterator_binary jiterator_4inputs_with_extra_args
        jiterator_binary_return_by_ref jiterator_2inputs_2outputs""",
        EVERY,
        "They compile CUDA source, and fail on PyTorch's CPU too.",
    ),
    Failure(
        "sparse.sampled_addmm sparse.mm.reduce",
        f"{HALVES} float32 float64 complex64 complex128 backward strided",
        "wick has no compressed sparse layouts.",
    ),
    Failure("hash_tensor", EVERY, "wick has no uint64."),
    Failure(
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu",
        EVERY,
        "It is the CPU's own form of attention, which no other device is given.",
    ),
    Failure("complex polar", "float16", "wick has no complex32."),
    Failure(
        "native_layer_norm native_batch_norm _native_batch_norm_legit _batch_norm_with_update",
        HALVES,
        "The statistics are float32, as on cuda.",
    ),
    Failure(
        "F.interpolate.bilinear F.interpolate.bicubic _upsample_bilinear2d_aa",
        "uint8",
        "PyTorch's CPU has fixed-point weights, and differs by 1 or 2.",
    ),
    Failure("F.linear_cross_entropy.chunked", "bfloat16", ACCUMULATES_IN_HALVES),
    Failure("F.linear_cross_entropy.chunked_none", HALVES, ACCUMULATES_IN_HALVES),
    Failure(
        "logcumsumexp",
        "complex64 complex128",
        "An imaginary part may differ by a multiple of 2 pi.",
        "but on cuda",
    ),
    Failure(
        " ".join(
            ["special.polygamma.special_polygamma_n_0"]
            + [f"polygamma.polygamma_n_{n}" for n in range(5)]
        ),
        "int8 int16",
        "At its poles wick's trigamma is infinite, and PyTorch's only large.",
    ),
    Failure("fft.rfft2", "uint8", SUMS_PLAINLY, "cpu"),
    Failure("fft.rfft2", "uint8", SUMS_PLAINLY, "cuda"),
    Failure(
        "arange",
        "int64",
        "It counts the steps between fractional bounds as later versions do.",
        "torch 2.11",
    ),
    Failure(
        "F.fractional_max_pool2d",
        "bfloat16",
        "Some windows start one place off. wick places them as later versions do.",
        "torch 2.11",
    ),
    Failure(
        "fft.ihfft2 fft.ihfftn",
        "out",
        "Over one dimension PyTorch's composite never writes `out`, so none is refused.",
    ),
    Failure(
        "double cdouble float_power",
        "float32 backward strided out",
        "Their results are float64.",
        NARROW,
    ),
    Failure(
        "bincount",
        "int64 int32 int16 int8 uint8",
        "Sums of integer weights are float32, and not float64.",
        NARROW,
    ),
    Failure(
        "quantile nanquantile pinverse linalg.pinv renorm F.batch_norm",
        "backward",
        "Under autograd PyTorch makes float64 temporaries (batch norm: of an empty input alone).",
        NARROW,
    ),
]


def cause_of(name, check):
    for failure in FAILURES:
        is_listed = (
            check != "errors" if failure.checks == EVERY else check in failure.checks.split()
        )
        if is_listed and name in failure.entries.split() and PLACES[failure.where]:
            return failure.cause
    return None
