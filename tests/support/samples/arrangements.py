"""Copies and views."""

import torch

from ..layouts import T
from .common import SHAPES, unary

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
    "flip": [dict(self=T(s), dims=d) for s in SHAPES for d in ([0], [-1, 0], [])],
    "roll": [
        *(dict(self=T(shape), shifts=[7]) for shape in SHAPES),
        dict(self=T((3, 4, 5)), shifts=[-1, 12], dims=[0, 2]),
    ],
}
STRIDES_ARE_OPEN = ["roll"]
VIEWS = "view reshape expand permute transpose slice select squeeze unsqueeze as_strided".split()
ELSEWHERE = dict.fromkeys(VIEWS, "test_views.py")
