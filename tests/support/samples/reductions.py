"""Reductions."""

import torch

from ..layouts import T


def over_dims(special=True, **options):
    x = T((3, 4, 5), special=special, **options)
    return [
        dict(self=x),
        *(dict(self=x, dim=dim) for dim in (1, -1, 3, [0], [0, 2], [], [1, 1])),
        *(dict(self=x, dim=dim, keepdim=True) for dim in (0, [-1, 1], None)),
        *(dict(self=T((0, 3)), dim=dim) for dim in (0, 1, [0], [1])),
        *(dict(self=T(()), dim=dim) for dim in (0, [-1])),
        dict(self=T((0, 3))),
        dict(self=T(())),
    ]


SAMPLES = {
    **{row: over_dims() for row in ("any", "all", "amax", "amin", "argmax", "argmin")},
    **{row: over_dims() for row in ("max_dim", "min_dim")},
    **{
        row: [*over_dims(), *over_dims(False), dict(self=T((3, 4)), dim=[1], dtype=torch.float32)]
        for row in ("sum", "nansum", "mean")
    },
    "prod": over_dims(False, values=[1, 2, 1, 1, 1, 1] * 10)
    + over_dims(False, low=-2, high=2)[1:3],
    "logsumexp": [sample for sample in over_dims(False) if sample.get("dim")]
    + [dict(self=T((2, 2), values=[0, 1, 100, 100]), dim=[1])],
    "equal": [
        dict(self=T(a, values=[1, 0, 1]), other=T(b, values=[1, 0, last]))
        for a, b, last in [((3,), (3,), 1), ((3,), (3,), 0), ((3,), (1, 3), 1)]
    ],
}
