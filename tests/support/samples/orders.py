"""Scans, sorts and searches."""

import torch

from ..layouts import T
from .common import along_dim

SAMPLES = {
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
