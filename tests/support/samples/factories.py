"""Ops that make a tensor from nothing."""

import torch

from ..layouts import T
from .common import DEVICE, unary

FACTORY = [dict(size=size, dtype=None, device=DEVICE) for size in ([3, 4], [0, 2], [], [-1])]


def like(**options):
    more = [dict(dtype=torch.int16), dict(memory_format=torch.contiguous_format)]
    return [*unary(**options), *(dict(self=T((3, 4)), **options, **each) for each in more)]


def new(**options):
    return [dict(self=T((2,)), size=size, **options) for size in ([3, 4], [0], [], [-1])]


SAMPLES = {
    "full_like": like(fill_value=3),
    "zeros_like": like(),
    "ones_like": like(),
    "new_full": new(fill_value=3),
    "new_zeros": new(),
    "new_ones": new(),
    "eye": [dict(n, dtype=None, device=DEVICE) for n in [dict(n=3), dict(n=2, m=4), dict(n=-1)]],
    "logspace": [
        dict(start=0, end=3, steps=steps, base=base, dtype=None, device=DEVICE)
        for steps, base in ((4, 2.0), (4, 3.0), (1, 2.0), (-1, 2.0))
    ],
    "range": [
        dict(start=1, end=end, dtype=None, device=DEVICE, **step)
        for end in (7, 0)
        for step in ({}, dict(step=2))
    ],
    "linspace": [
        dict(start=start, end=end, steps=steps, dtype=None, device=DEVICE)
        for start, end, steps in [(1, 25, 7), (30, 2, 8), (2, 5, 1), (2, 5, 0), (2, 5, -1)]
    ],
    "full": [sample | dict(fill_value=value) for sample in FACTORY for value in (3, True)],
    "scalar_tensor": [dict(s=value, dtype=None, device=DEVICE) for value in (3, True, 0.5, 1e9)],
    "zeros": FACTORY,
    "ones": FACTORY,
    "arange": [
        dict(bounds, dtype=None, device=DEVICE)
        for bounds in [
            dict(end=20),
            dict(start=3, end=3),
            dict(start=2, end=30, step=4),
            dict(start=30, end=2, step=-4),
            dict(start=0, end=5, step=0),
            dict(start=5, end=0, step=1),
        ]
    ],
}
ELSEWHERE = dict.fromkeys(["empty", "empty_strided"], "test_views.py")
ELSEWHERE |= dict.fromkeys(["empty_like", "new_empty", "new_empty_strided"], "test_graph_ops.py")
