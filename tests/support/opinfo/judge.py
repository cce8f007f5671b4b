"""Whether wick's results match PyTorch's.

A result must be within PyTorch's default tolerance of its CPU's, or of the same call in float64; or
about as near to float64 as that CPU is; or within the tolerance that PyTorch gives the op itself.
Where a result is random or unset, only its sizes and dtype are compared.
"""

import functools

import torch
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.common_utils import set_default_dtype
from torch.utils._python_dispatch import TorchDispatchMode

from .calls import call

UNSET = ("empty", "new_empty", "resize_")


def difference(actual, expected, **tolerances):
    try:
        torch.testing.assert_close(actual, expected, equal_nan=True, **tolerances)
    except AssertionError as error:
        return str(error)
    return None


def _own_tolerances(entry, dtype):
    rtol, atol = default_tolerances(dtype)
    for info in entry.decorators:
        is_general = getattr(info, "device_type", None) in (None, "cpu", "cuda")
        for each in getattr(info, "decorators", [info]) if is_general else ():
            if isinstance(each, precisionOverride) and dtype in each.d:
                atol = max(atol, each.d[dtype])
            if isinstance(each, toleranceOverride) and dtype in each.d:
                rtol, atol = max(rtol, each.d[dtype].rtol), max(atol, each.d[dtype].atol)
    return dict(rtol=rtol, atol=atol)


def _is_as_near(actual, expected, exact):
    finite = expected.isfinite() & exact.isfinite()
    if difference(actual[~finite], expected[~finite]) or not finite.any():
        return False
    actual, expected, exact = actual[finite], expected[finite], exact[finite]
    return (actual - exact).abs().max() <= 4 * (expected - exact).abs().max()


class _Draws(TorchDispatchMode):
    """Notes whether any op draws random numbers on the CPU."""

    happened = False

    def __torch_dispatch__(self, op, types, arguments=(), options=None):
        before = torch.get_rng_state()
        result = op(*arguments, **(options or {}))
        self.happened |= not torch.equal(before, torch.get_rng_state())
        return result


def _is_random(run):
    with _Draws() as draws:
        run()
    return draws.happened


def compare(entry, sample, actual, expected, **how):
    """`how` is what `call` was given for `expected`."""
    again = functools.partial(call, entry, sample, "cpu", **how)

    @functools.cache
    def exact():
        with set_default_dtype(torch.float64):  # which integers promote to
            return again(widen=True)

    for place, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        is_plain = got.dtype == wanted.dtype != torch.complex32 and not wanted.is_sparse
        message = None if is_plain and torch.equal(got, wanted) else difference(got, wanted)
        if not message:
            continue
        message = f"result {place} of {sample.summary()}\n{message}"
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), message
        if entry.name.startswith(UNSET):
            continue
        if _is_random(again):
            return
        assert got.is_floating_point() or got.is_complex(), message
        if not difference(got, wanted, **_own_tolerances(entry, got.dtype)):
            continue
        truth = exact()[place]
        assert not difference(got, truth.to(got.dtype)) or _is_as_near(got, wanted, truth), message
