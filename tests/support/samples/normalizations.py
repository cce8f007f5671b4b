"""Softmax and the norms."""

import torch

from ..layouts import T
from .common import INF, along_dim

SAMPLES = {
    "softmax": along_dim(half_to_float=False),
    "log_softmax": along_dim(half_to_float=False),
    "safe_softmax": [
        *along_dim(),
        dict(self=T((2, 2), torch.float32, values=[-INF] * 3 + [1]), dim=1),
    ],
    "native_layer_norm": [
        dict(input=T(x), normalized_shape=list(n), weight=w and T(w), bias=b and T(b), eps=1e-5)
        for x, n, w, b in [
            ((3, 4, 8), (8,), (8,), (8,)),
            ((3, 4, 5), (4, 5), None, (4, 5)),
            ((0, 4), (4,), None, None),
            ((3, 4), (3,), None, None),
        ]
    ],
}
