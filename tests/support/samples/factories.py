"""Ops that make a tensor from nothing."""

from .common import DEVICE

FACTORY = [dict(size=size, dtype=None, device=DEVICE) for size in ([3, 4], [0, 2], [], [-1])]

SAMPLES = {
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
