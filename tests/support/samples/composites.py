"""Ops that are made of several others."""

import torch

from ..layouts import T
from .common import SHAPES, along_dim, index, mask, unary


def small(*shape):
    return T(shape, low=-1, high=2)


def layer(n, transposed=False, **options):
    weight = small(*((4, 3) if transposed else (6, 2)), *(3, 2, 2)[:n])
    sample = dict(weight=weight, bias=T((6,)), groups=2, **options)
    return [dict(sample, input=small(*lead, *(5, 4, 3)[:n])) for lead in [(2, 4), (4,), (2, 3)]]


EQUATIONS = [
    ("bij,bjk->bik", (2, 3, 4), (2, 4, 5)),
    ("ij,Jj", (3, 4), (5, 4)),
    ("...i, ...ij -> j...", (2, 1, 3), (4, 3, 2)),
    ("ii->i", (3, 3)),
    ("iji", (3, 2, 3)),
    ("i,j,ij->", (3,), (4,), (3, 4)),
    ("ab,ab->a", (3, 1), (3, 4)),
    ("a,b->ba", (0,), (2,)),
    (",i", (), (2,)),
    ("ij,jk", (3, 4), (5, 2)),
    ("ij->k", (3, 4)),
    ("i,j", (3,)),
    ("ijk", (3, 4)),
]
BAGS = dict(weight=T((6, 3)), indices=index((7,), 6), scale_grad_by_freq=False, sparse=False)
OFFSETS = T((4,), torch.int64, distinct=True, values=[0, 2, 2, 7])
MATMULS = [
    ((4,), (4,)),
    ((3, 4), (4,)),
    ((4,), (2, 4, 5)),
    ((2, 3, 4), (4, 5)),
    ((2, 1, 3, 4), (3, 4, 2)),
    ((3, 4), (3, 4)),
]


def spectra(dtype=None, **options):
    """Of a small length, one with factors, and a large prime."""
    cases = [((3, 6), [1], 0), ((4, 3, 5), [2, 0], 1), ((2, 130), [1], 2), ((521,), [0], 2)]
    return [dict(self=T(s, dtype, -1, 1), dim=d, normalization=n, **options) for s, d, n in cases]


SAMPLES = {
    "matmul": [dict(self=small(*a), other=small(*b)) for a, b in MATMULS],
    "mv": [dict(self=small(3, 4), vec=small(size)) for size in (4, 3)],
    "outer": [dict(self=T((3,)), vec2=T(shape)) for shape in [(4,), (2, 2)]],
    "einsum": [
        dict(equation=text, tensors=[small(*s) for s in shapes]) for text, *shapes in EQUATIONS
    ],
    **{f"conv{n}d": layer(n, stride=[2], padding=[1]) for n in (1, 2, 3)},
    **{
        f"conv{n}d_padding": [s for how in ("same", "valid") for s in layer(n, padding=how)]
        for n in (1, 2, 3)
    },
    **{f"conv_transpose{n}d": layer(n, True, stride=[2], output_padding=[1]) for n in (1, 2, 3)},
    "softmax_int": along_dim(),
    "log_softmax_int": along_dim(),
    "var_dim": [*unary(), *(dict(self=T((3, 4)), dim=[1], unbiased=u) for u in (False, True))],
    "std_dim": [*unary(), *(dict(self=T((3, 4)), dim=[1], unbiased=u) for u in (False, True))],
    "argsort": [
        dict(self=T((3, 5), high=9, distinct=True), descending=True),
        *along_dim(stable=True),
    ],
    "one_hot": [dict(self=index((2, 3), 4), num_classes=count) for count in (5, -1, 1)],
    "masked_scatter": [
        *(dict(self=T(s), mask=mask(*s[-1:]), source=T((8, 8))) for s in SHAPES),
        dict(self=T((2,)), mask=T((2,), torch.bool, values=[0, 0]), source=T((0,))),
    ],
    "embedding_bag": [
        dict(BAGS, offsets=OFFSETS, mode=mode, per_sample_weights=None, **options)
        for mode in range(3)
        for options in [
            dict(include_last_offset=True),
            *(dict(include_last_offset=False, padding_idx=row) for row in (2, -4, 6)),
        ]
    ]
    + [dict(BAGS, offsets=OFFSETS, per_sample_weights=T((7,)))],
    "embedding_dense_backward": [
        dict(
            grad_output=T((2, 5, 3), torch.float32 if scales else None),
            indices=index((2, 5), 4),
            num_weights=6,
            padding_idx=padding,
            scale_grad_by_freq=scales,
        )
        for padding, scales in [(-1, False), (2, True)]
    ],
    "cdist": [
        dict(x1=T(a), x2=T(b), p=p, compute_mode=2)
        for a, b in [((2, 3, 4), (5, 4)), ((0, 4), (2, 4)), ((3, 4), (3, 5))]
        for p in (2.0, 0.0, 1.5, float("inf"))
    ],
    "pdist": [dict(self=T((rows, 3)), p=p) for rows in (5, 1) for p in (2.0, 1.0)],
    "fft_c2c": [*spectra(torch.complex64, forward=True), *spectra(forward=False)],
    "fft_r2c": [s for onesided in (False, True) for s in spectra(onesided=onesided)],
    "fft_c2r": [
        dict(
            self=T((3, size // 2 + 1), torch.complex64),
            dim=dim,
            normalization=2,
            last_dim_size=size,
        )
        for size, dim in [(6, [1]), (7, [0, 1]), (1, [1])]
    ],
    "native_dropout": [
        dict(input=T((3, 4)), p=p, train=train) for p, train in [(0.5, False), (1.0, True)]
    ],
    "native_dropout_backward": [dict(grad_output=T((3, 4)), mask=mask(3, 4), scale=2.0)],
    **{
        row: [{name: T((3, 4)), "p": p, "train": p > 1} for p in (0.5, 2.0)]
        for row, name in [("dropout", "input"), ("dropout_", "self"), ("feature_dropout", "input")]
    },
}
STRIDES_ARE_OPEN = "matmul einsum fft_c2c fft_r2c fft_c2r native_dropout argsort".split()
LEFT_OUT = {
    ("einsum", dtype): "PyTorch widens some sums of narrow integers and not others"
    for dtype in (torch.int32, torch.int16, torch.int8, torch.uint8)
}
