"""Copies and views."""

import torch

from ..layouts import T
from .common import DEVICE, SHAPES, unary

SAMPLES = {
    "copy_": [
        dict(self=T((3, 4)), src=T(shape, special=True)) for shape in [(3, 4), (4,), (), (5,)]
    ],
    "to_copy": [
        *unary(),
        dict(self=T((3, 4), low=0), dtype=torch.int16),
        dict(self=T((3, 4)), dtype=torch.bfloat16),
        dict(self=T((2, 3, 4, 5)), memory_format=torch.channels_last),
        dict(self=T((2, 3, 4)), memory_format=torch.contiguous_format),
    ],
    "fill_": [dict(self=T(s), value=value) for s in SHAPES for value in (3, 2.5, T(()))]
    + [dict(self=T((3,)), value=1e6)],
    "cat": [
        dict(tensors=[T((2, 3, 4)), T((2, 1, 4)), T((2, 0, 4))], dim=1),
        dict(tensors=[T((0,)), T((2, 3)), T((2, 2))], dim=-1),
        dict(tensors=[T((0,)), T((0,))]),
        dict(tensors=[T((2, 3)), T((2, 4))]),
        dict(tensors=[T(()), T(())]),
    ],
    **{
        row: [dict(self=T(s), diagonal=d) for s in [(2, 4, 5), (0, 3), (3,)] for d in (0, 2, -1)]
        for row in ("tril", "triu")
    },
    "to": [
        *unary(dtype=torch.float32),
        dict(self=T((3, 4)), device=DEVICE, dtype=torch.float32, copy=True),
        dict(self=T((2, 3, 4, 5)), dtype=torch.float32, memory_format=torch.channels_last),
    ],
    "type_as": [dict(self=T((3, 4), low=0), other=T((1,), d)) for d in (None, torch.int16)],
    "contiguous": [*unary(), dict(self=T((2, 3, 4, 5)), memory_format=torch.channels_last)],
    "copy": [dict(self=T((3, 4)), src=T(shape)) for shape in [(3, 4), (4,), (5,)]],
    "fill": [dict(self=T(shape), value=value) for shape in SHAPES for value in (3, T(()))],
    "slice_scatter": [
        dict(self=T((3, 6)), src=T((3, size)), dim=1, start=1, step=2) for size in (3, 2)
    ],
    "select_scatter": [dict(self=T((3, 4)), src=T((3,)), dim=1, index=i) for i in (-1, 4)],
    "diagonal_scatter": [dict(self=T((3, 4)), src=T((2,)), offset=o) for o in (2, -1, 0)],
    "stack": [
        dict(tensors=[T(a), T(b)], dim=dim)
        for a, b, dim in [((2, 3), (2, 3), -1), ((), (), 0), ((2, 3), (3, 2), 0)]
    ],
    "repeat": [dict(self=T(s), repeats=r) for s in SHAPES for r in ([2, 1, 3], [0, 2])],
    "repeat_tile": [dict(self=T(s), dims=d) for s in SHAPES for d in ([2, 1, 1, 3], [2])],
    "diff": [
        *(dict(self=T(shape), n=n) for shape in SHAPES for n in (1, 2)),
        dict(self=T((3, 4)), dim=0, prepend=T((1, 4)), append=T((2, 4))),
    ],
    "constant_pad_nd": [
        dict(self=T(shape), pad=pad, value=1) for shape in SHAPES for pad in ([1, 2, -1, 2], [])
    ],
    **{
        f"{kind}_pad{n}d": [
            dict(self=T((2, 2, *(4, 3, 5)[:n])), padding=([first, 2, 1, 0, -1, 2])[: 2 * n])
            for first in (1, 6)
        ]
        for kind in ("reflection", "replication")
        for n in (1, 2, 3)
    },
    "pad": [
        dict(self=T((2, 3, 4)), pad=[1, 2, 2, 0], mode=mode)
        for mode in ("constant", "reflect", "replicate", "circular", "wrap")
    ],
    "pixel_shuffle": [dict(self=T((2, 8, 2, 3)), upscale_factor=f) for f in (2, 1, 3)],
    "pixel_unshuffle": [dict(self=T((3, 4, 6)), downscale_factor=f) for f in (2, 1, 3)],
    "flip": [dict(self=T(s), dims=d) for s in SHAPES for d in ([0], [-1, 0], [])],
    "roll": [
        *(dict(self=T(shape), shifts=[7]) for shape in SHAPES),
        dict(self=T((3, 4, 5)), shifts=[-1, 12], dims=[0, 2]),
    ],
}
STRIDES_ARE_OPEN = """
    roll stack diff pixel_shuffle pixel_unshuffle pad constant_pad_nd
    copy slice_scatter select_scatter diagonal_scatter
""".split()
