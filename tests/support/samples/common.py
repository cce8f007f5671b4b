"""What several families use."""

import torch

from ..layouts import T

INF = float("inf")
SHAPES = [(3, 4, 5), (0, 3), ()]
DEVICE = object()  # stands for the device under test


def index(shape, size, **options):
    return T(shape, options.pop("dtype", torch.int64), options.pop("low", 0), size, **options)


def mask(*shape):
    return T(shape, torch.bool)


def unary(**options):
    return [dict(self=T(shape, special=True), **options) for shape in SHAPES]


def along_dim(special=True, low=-4, high=4, **options):
    cases = [((3, 4, 5), 2), ((3, 4, 5), 0), ((3, 4, 5), 3), ((0, 3), 0), ((0, 3), 1), ((), 0)]
    return [
        dict(self=T(shape, special=special, low=low, high=high), dim=dim, **options)
        for shape, dim in cases
    ]
