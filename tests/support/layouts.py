"""Test tensors: seeded values, laid out in the ways that backends get wrong."""

from dataclasses import dataclass

import torch

LAYOUTS = ["contiguous", "transposed", "sliced", "offset", "broadcast"]
SPECIALS = [float("nan"), float("inf"), -float("inf"), 0.0, -0.0, 0.5, -2.5, 1.0]


@dataclass
class T:
    """A tensor to be made. It has the test's dtype unless it names its own."""

    shape: tuple
    dtype: torch.dtype | None = None
    low: float = -4
    high: float = 4
    special: bool = False  # start with NaN, infinities and zeros, or the extreme integers
    nonzero: bool = False
    distinct: bool = False  # no value repeats along the last dimension; no layout may break that
    values: list | None = None

    def make(self, dtype, generator):
        dtype = self.dtype or dtype
        if self.values is not None:
            return torch.tensor(self.values, dtype=dtype).reshape(self.shape)
        if self.distinct:
            order = torch.rand(*self.shape[:-1], int(self.high), generator=generator).argsort(-1)
            return order[..., : self.shape[-1]].to(dtype)
        x = self._draw(dtype, generator)
        if self.special and not dtype.is_complex and dtype != torch.bool:
            limits = None if dtype.is_floating_point else torch.iinfo(dtype)
            specials = [limits.max, limits.min + 1, limits.max - 2] if limits else SPECIALS
            order = torch.randperm(len(specials), generator=generator)[: x.numel() // 2]
            x.view(-1)[: len(order)] = torch.tensor(specials, dtype=dtype)[order]
        return torch.where(x == 0, torch.ones_like(x), x) if self.nonzero else x

    def _draw(self, dtype, generator):
        if dtype == torch.bool:
            return torch.rand(self.shape, generator=generator) < 0.5
        if dtype.is_floating_point or dtype.is_complex:
            wide = torch.complex128 if dtype.is_complex else torch.float64
            x = torch.empty(self.shape, dtype=wide)
            return x.uniform_(self.low, self.high, generator=generator).to(dtype)
        low = max(int(self.low), 0) if dtype == torch.uint8 else int(self.low)
        high = max(int(self.high), low + 1)
        return torch.randint(low, high, self.shape, generator=generator).to(dtype)


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def lay_out(x, layout, device):
    """A view on `device` with the values of `x`, and the whole tensor that it is a view of.

    A broadcast view repeats the first slice of `x` instead.
    """
    shape = list(x.shape)
    if layout == "transposed":
        backwards = list(reversed(range(x.dim())))
        base_shape, view = shape[::-1], lambda base: base.permute(backwards)
    elif layout == "sliced":
        steps = tuple(slice(1, None, 2) for _ in shape)
        base_shape, view = [2 * size + 1 for size in shape], lambda base: base[steps]
    elif layout == "offset":
        base_shape, view = [x.numel() + 5], lambda base: base[3 : 3 + x.numel()].view(shape)
    elif layout == "broadcast" and x.numel() > 1:
        base = x[:1].clone().to(device)
        return base.expand(shape), base
    else:
        base_shape, view = shape, lambda base: base
    base = torch.full(base_shape, 7).to(x.dtype)
    view(base).copy_(x)
    base = base.to(device)
    return view(base), base


def significant_strides(x):
    return [
        stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1 < x.numel()
    ]


# PyTorch's own for one rounding, with room for sums of a few dozen terms.
TOLERANCES = {
    torch.float16: (2e-3, 4e-3),
    torch.bfloat16: (1.6e-2, 3e-2),
    torch.float32: (1e-5, 1e-5),
    torch.float64: (1e-12, 1e-12),
    torch.complex64: (2e-5, 2e-5),
    torch.complex128: (1e-11, 1e-11),
}


def assert_matches(actual, expected, context="", slack=1):
    """The same shape, dtype and values. Integers and bools match exactly."""
    rtol, atol = TOLERANCES.get(expected.dtype, (0, 0))
    torch.testing.assert_close(
        actual.cpu(),
        expected,
        rtol=rtol,
        atol=atol * slack,
        equal_nan=True,
        msg=lambda text: f"{context}\n{text}",
    )
