"""Ranks, running extremes, counts, and indexing as a vector."""

import torch

from ..layouts import T
from .common import SHAPES, along_dim, index

DISTINCT = [dict(self=T((3, 9), distinct=True, high=12), keepdim=flag) for flag in (False, True)]
EDGES = T((4,), values=[0, 1, 2, 4])
RUNS = dict(data=T((6, 2), low=1, high=2), lengths=T((3,), torch.int64, values=[2, 2, 2]))

SAMPLES = {
    **{
        row: [dict(self=T(shape, special=True)) for shape in SHAPES[::2]]
        for row in ("median", "nanmedian")
    },
    **{row: along_dim() for row in ("median_dim", "nanmedian_dim", "cummax", "cummin")},
    "kthvalue": [dict(sample, k=k) for sample in DISTINCT for k in (1, 4, 10)],
    "mode": [*DISTINCT, dict(self=T((2, 4), values=[[3, 1, 3, 2], [0, 1, 1, 0]]))],
    "logcumsumexp": [
        *along_dim(special=False, low=-1, high=1),
        dict(self=T((600,), low=-1, high=1), dim=0),
    ],
    "aminmax": [*along_dim(), dict(self=T((3, 4)), keepdim=True)],
    "count_nonzero": [*along_dim(), dict(self=T((3, 4)), dim=[0, 1])],
    "nonzero_static": [dict(self=T(shape), size=size) for shape in SHAPES for size in (2, 70)],
    "take": [dict(self=T((3, 4)), index=index(shape, 12, low=-12)) for shape in SHAPES],
    "put_": [
        dict(self=T((3, 4)), index=index((5,), 12, distinct=True), source=T((5,)), accumulate=flag)
        for flag in (False, True)
    ],
    "narrow_copy": [dict(self=T((3, 5)), dim=1, start=start, length=2) for start in (1, -2)],
    "bincount": [dict(self=T((20,), low=low), minlength=6) for low in (0, -2)],
    "histogram": [dict(self=T((4, 9)), bins=EDGES)],
    "histogram_even": [
        dict(self=T((4, 9)), bins=4, range=[-4.0, 4.0], density=flag) for flag in (False, True)
    ],
    "histogramdd_even": [
        dict(self=T((30, 2)), bins=[2, 4], range=[-4.0, 4.0] * 2, weight=T((30,)))
    ],
    "segment_reduce": [dict(RUNS, reduce=name) for name in ("sum", "mean", "prod", "max", "min")],
    "segment_reduce_backward": [
        dict(RUNS, grad=T((3, 2)), output=T((3, 2)), reduce=name) for name in ("sum", "mean")
    ],
}
STRIDES_ARE_OPEN = ["nonzero_static", "logcumsumexp"]
ELSEWHERE = dict.fromkeys(
    ["quantile", "nanquantile", "histogramdd", "tril_indices", "triu_indices"], "test_opinfo.py"
)
