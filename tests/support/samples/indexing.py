"""Gathers and scatters."""

import torch

from ..layouts import T
from .common import SHAPES, index, mask


def slices(**options):
    return [
        dict(self=T((3, 6, 4)), dim=1, index=index((4,), 6, **options), source=T((3, 4, 4))),
        dict(self=T((3, 6)), dim=-1, index=index((0,), 6), source=T((3, 0))),
        dict(self=T(()), dim=0, index=index((1,), 1), source=T(())),
        dict(self=T((3, 6)), dim=0, index=index((2,), 3), source=T((2, 5))),
    ]


def scatters(name, source, **options):
    return [
        {"self": T((3, 4, 6)), "dim": 2, "index": index((2, 4, 5), 6, **options), name: source},
        {"self": T((3, 4, 6)), "dim": 0, "index": index((0, 4, 5), 3), name: source},
        {"self": T((3, 4, 6)), "dim": 2, "index": index((4, 4, 5), 6), name: source},
        {"self": T(()), "dim": 0, "index": index((), 1), name: 2 if name == "value" else T(())},
    ]


def by(samples, reductions, **options):
    return [
        sample | dict(reduce=name, **options) for name in reductions.split() for sample in samples
    ]


FACTORS = T((3, 5, 6), low=0, high=2)
INDEXINGS = [
    ((5, 4), [mask(5, 4)]),
    ((5, 4, 6), [index((3,), 5, low=-5)]),
    ((5, 4, 6), [None, index((2, 3), 4, dtype=torch.int32)]),
    ((5, 4, 6), [index((2, 1), 5), None, index((3,), 6, low=-6)]),
    ((5, 4, 6), [None, index((3,), 4), index((), 6)]),
    ((5, 4, 6), [mask(5, 4)]),
    ((5, 4, 6), [None, mask(4), index((1,), 6)]),
    ((2, 3, 2, 3, 2, 3), [index((4,), 2, low=-2) for _ in range(6)]),
    ((5, 4), [index((0,), 5)]),
    ((5, 4), [index((2,), 5), index((3,), 4)]),
    ((5, 4), [mask(4)]),
    ((5,), [index((2,), 5), index((2,), 5)]),
]

SAMPLES = {
    "gather": [
        dict(self=T((3, 4, 5)), dim=1, index=index((2, 6, 5), 4)),
        dict(self=T((3, 4)), dim=-1, index=index((3, 0), 4)),
        dict(self=T(()), dim=0, index=index((), 1)),
        dict(self=T((3, 4)), dim=1, index=index((4, 2), 4)),
        dict(self=T((3, 4)), dim=1, index=T((3, 2), torch.float32)),
    ],
    "scatter": scatters("src", T((3, 5, 6)), distinct=True)
    + by(scatters("src", FACTORS), "add multiply sum"),
    "scatter_value": scatters("value", 2) + by(scatters("value", 2), "add multiply"),
    "scatter_reduce": [
        *by(scatters("src", FACTORS), "sum prod mean amax add", include_self=True),
        *by(scatters("src", FACTORS)[:1], "sum prod mean amin", include_self=False),
        *by(scatters("src", T((3, 5, 6), special=True))[:1], "amax amin", include_self=False),
    ],
    "index_reduce": by(slices(), "mean amin sum")
    + by(slices()[:1], "prod mean amax", include_self=False),
    "repeat_interleave_indices": [
        dict(repeats=index((9,), 4)),
        dict(repeats=T((3,), torch.int32, values=[2, 2, 2]), output_size=6),
        dict(repeats=index((0,), 4)),
        dict(repeats=index((2, 2), 4)),
        dict(repeats=T((2,), torch.int64, values=[-1, 3])),
    ],
    "repeat_interleave": [
        dict(self=T((3, 4)), repeats=index((12,), 4)),
        dict(self=T((3, 4, 2)), repeats=index((4,), 4, dtype=torch.int32), dim=-2),
        dict(self=T((3, 4)), repeats=T((), torch.int64, values=[2]), dim=1, output_size=8),
        dict(self=T(()), repeats=index((1,), 4, low=2)),
        dict(self=T((0, 3)), repeats=index((3,), 4), dim=1),
        dict(self=T((3, 4)), repeats=index((2,), 4), dim=0),
        dict(self=T((3,)), repeats=T((3,), torch.float32)),
    ],
    "repeat_interleave_int": [
        *(dict(self=T(shape), repeats=repeats) for shape in SHAPES for repeats in (0, 3, -1)),
        *(dict(self=T((3, 4)), repeats=2, dim=0, output_size=size) for size in (6, 5)),
        dict(self=T((3, 4)), repeats=2, dim=2),
    ],
    "scatter_add": scatters("src", T((3, 5, 6), low=0, high=2)),
    "index_select": [
        {name: value for name, value in sample.items() if name != "source"} for sample in slices()
    ],
    "index_fill": [
        dict(self=T(shape), dim=dim, index=index((2,), size, low=-size), value=value)
        for shape, dim, size in [((3, 6, 4), 1, 6), ((), 0, 1), ((3,), 1, 3)]
        for value in (1, T(()))
    ],
    "index_copy": slices(distinct=True),
    "index_add": [*slices(), slices(distinct=True)[0] | dict(alpha=2)],
    "embedding": [dict(weight=T((7, 16)), indices=index(s, 7)) for s in [(2, 3), (0,), ()]],
    "index": [dict(self=T(shape), indices=indices) for shape, indices in INDEXINGS],
    "index_put": [
        *(dict(self=T(shape), indices=indices, values=T(())) for shape, indices in INDEXINGS),
        dict(self=T((2, 8, 4)), indices=[None, index((3,), 8, distinct=True)], values=T((2, 3, 4))),
        dict(self=T((3, 4)), indices=[index((6,), 3)], values=T((6, 4), low=0), accumulate=True),
        dict(self=T((3, 4)), indices=[index((2,), 3)], values=T((3, 4))),
    ],
    "nonzero": [dict(self=T(shape, special=True)) for shape in SHAPES],
    "masked_select": [
        *(dict(self=T(shape), mask=mask(*shape[-1:])) for shape in SHAPES),
        dict(self=T((4, 1)), mask=mask(2, 1, 5)),
    ],
}
STRIDES_ARE_OPEN = ["nonzero"]
