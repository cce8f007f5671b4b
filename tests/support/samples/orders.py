"""Scans, sorts and searches."""

import math

import torch

from ..layouts import T
from .common import along_dim


def rising(*shape):
    return T(shape, values=[i // 2 for i in range(math.prod(shape))])


def few(*shape):
    return T(shape, values=[i * i // 5 % 2 for i in range(math.prod(shape))])


ALL = dict(return_inverse=True, return_counts=True)
ELEMENTS = [few(3, 4, 5), T((9,), values=[3, 1, 0, 0, 2, 3, 3, 1, 7]), T((0, 3)), T(())]
SLICES = [
    *(dict(self=few(9, 2, 3), dim=dim, **ALL) for dim in (0, 1, -1, 3)),
    *(dict(self=T((0, 3)), dim=dim, **ALL) for dim in (0, 1)),
    dict(self=few(7), dim=0, **ALL),
    dict(self=T((5, 3)), dim=0, **ALL),
]

SAMPLES = {
    "searchsorted": [
        dict(sorted_sequence=rising(8), self=T((3, 4), special=True)),
        dict(sorted_sequence=rising(2, 5), self=few(2, 7), right=True, out_int32=True),
        dict(sorted_sequence=rising(8), self=T((5,), torch.float32), side="right"),
        dict(
            sorted_sequence=T((3,), values=[5, 0, 2]),
            self=T((6,)),
            sorter=T((3,), torch.int64, values=[1, 2, 0]),
        ),
        dict(sorted_sequence=rising(0), self=T((2,))),
        dict(sorted_sequence=rising(4), self=T((0,))),
        *(dict(sorted_sequence=rising(8), self=number) for number in (2, 1.5)),
        dict(sorted_sequence=rising(2, 5), self=T((3, 5))),
        dict(sorted_sequence=rising(4), self=T((2,)), side="left", right=True),
    ],
    "bucketize": [
        dict(self=T((3, 4)), boundaries=rising(8)),
        dict(self=2, boundaries=rising(8), right=True),
        dict(self=T((2, 4)), boundaries=rising(2, 4)),
    ],
    "unique": [dict(self=x, **ALL) for x in ELEMENTS] + [dict(self=ELEMENTS[0])],
    "unique_without_counts": [dict(self=x, return_inverse=True) for x in ELEMENTS],
    "unique_dim": SLICES,
    "unique_consecutive": [dict(self=x, **ALL) for x in ELEMENTS] + SLICES,
    "cumsum": along_dim() + along_dim(False, dtype=torch.float32)[:2],
    "cumprod": along_dim(False, -2, 2),
    "sort": along_dim() + along_dim(stable=True) + along_dim(stable=True, descending=True),
    "topk": [
        *(dict(self=T((3, 9), high=20, distinct=True), k=k, largest=k > 2) for k in (0, 2, 9, 10)),
        dict(self=T(()), k=1),
    ],
    "isin": [
        dict(elements=T(a), test_elements=T(b), invert=a == ())
        for a, b in [((3, 4), (2, 3)), ((3, 4), (0,)), ((0, 3), (4,)), ((), ())]
    ]
    + [dict(elements=T((4,), values=[1, 2, 3, 0]), test_elements=T((3,), values=[3, 9, 1]))],
    "isin_tensor_scalar": [dict(elements=T((3,), values=[1, 2, 1]), test_element=1)],
    "isin_scalar_tensor": [dict(element=e, test_elements=T((2,), values=[3, 1])) for e in (1, 2)],
    "histc": [
        dict(self=T((2, 4), values=[0, 1, 1, 3, 8, 9, 4, 7]), bins=4, **bounds)
        for bounds in (dict(min=0, max=8), dict(), dict(min=3, max=1))
    ],
}
