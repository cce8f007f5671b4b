"""Reductions."""

import torch

from ..layouts import T
from .common import INF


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


VARIANCES = [
    *(sample for sample in over_dims(False) if not isinstance(sample.get("dim"), int)),
    *(dict(self=T((3, 4)), dim=[1], correction=correction) for correction in (0, 1.5, 5)),
]


def norms(order):
    x = T((3, 4, 5), nonzero=True)
    return [
        *(
            {**sample, order: 2}
            for sample in over_dims(False)
            if isinstance(sample.get("dim"), list)
        ),
        *({"self": x, order: p, "dim": [0, 2]} for p in (0, 1, 3, -1.5, INF, -INF)),
        *({"self": T((4, 5), special=True), order: p, "dim": [1]} for p in (1, 2, INF)),
        *({"self": T((0, 3)), order: p, "dim": [d]} for p in (-1, INF) for d in (0, 1)),
        {
            "self": T((3, 4), torch.float16),
            order: 2,
            "dim": [1],
            "keepdim": True,
            "dtype": torch.float32,
        },
    ]


SAMPLES = {
    **dict.fromkeys(["var", "std", "var_mean", "std_mean"], VARIANCES),
    "linalg_vector_norm": [dict(self=T((3, 4))), *norms("ord")],
    "norm": norms("p"),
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
