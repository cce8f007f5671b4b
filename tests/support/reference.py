"""Seeded inputs, and PyTorch's CPU in float64 as the reference."""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from .layouts import assert_matches


def randn(*shape, dtype=torch.float32, scale=1):
    generator = torch.Generator().manual_seed(sum(shape))
    wide = torch.complex128 if dtype.is_complex else torch.float64
    return (torch.randn(shape, generator=generator, dtype=wide) * scale).to(dtype)


def check(function, *arguments, slack=1):
    def widen(x):
        return x.double() if x.is_floating_point() else x

    expected = function(*tree_map_only(torch.Tensor, widen, arguments))
    actual = function(*tree_map_only(torch.Tensor, lambda x: x.to("wick"), arguments))
    for got, wanted in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        assert_matches(
            got, wanted.to(got.dtype) if wanted.is_floating_point() else wanted, slack=slack
        )


def randint(high, *shape, low=0):
    return torch.randint(low, high, shape, generator=torch.Generator().manual_seed(sum(shape)))
