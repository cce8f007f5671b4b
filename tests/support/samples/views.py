"""Views, which only graphs and the C API reach: PyTorch makes its own."""

import torch

from ..layouts import T
from .common import SHAPES, unary


def each(**choices):
    """Of every shape, with the first of each argument's choices, then the second..."""
    rows = [dict(zip(choices, row, strict=True)) for row in zip(*choices.values(), strict=True)]
    return [dict(self=T(shape), **row) for shape in [*SHAPES, (3, 1, 4)] for row in rows]


def pairs(shape):
    return [dict(self=T(shape, torch.complex64))]


SAMPLES = {
    **{row: [*unary(), dict(self=T((3, 4)))] for row in "alias numpy_T t mT real".split()},
    "conj": [*unary(), *pairs((3, 4))],
    "view": each(size=[[-1, 3], [3, 2, 2, -1], [1], [7]]),
    "view_copy": each(size=[[-1, 3], [1], [7]]),
    "reshape": each(shape=[[-1, 3], [1], [7]]),
    "expand": each(size=[[2, 3, 4, -1], [0, 3], [2]]),
    "permute": each(dims=[[2, 0, 1], [-1, 0], []]),
    "transpose": each(dim0=[0, 1], dim1=[-1, 3]),
    "swapaxes": each(axis0=[0, 1], axis1=[-1, 3]),
    "movedim": each(source=[0, [0, 2], [0]], destination=[-1, [1, 0], [0, 1]]),
    "slice": each(dim=[-1, 0], start=[1, None], end=[9, -1], step=[2, 1]),
    "select": each(dim=[-1, 0], index=[2, -4]),
    "narrow": each(dim=[-1, 0], start=[-2, 1], length=[2, 3]),
    "squeeze": [*unary(), *each(dim=[1, [0, 1], 5])],
    "unsqueeze": each(dim=[0, -1, 5]),
    "flatten": [*unary(), *each(start_dim=[1, 1], end_dim=[2, 0])],
    "unflatten": each(dim=[0, 1], sizes=[[1, -1], [2, 2]]),
    "diagonal": each(offset=[0, 2, -1, 9], dim1=[0, -1, 0, 0], dim2=[1, 0, 2, 1]),
    "unfold": each(dimension=[-1, 0], size=[2, 1], step=[2, 1]),
    "as_strided": [dict(self=T((3, 4)), size=[2, 2], stride=[0, 1])],
    "view_as": each(other=[T((3, 20)), T((1,))]),
    "reshape_as": each(other=[T((3, 20)), T((1,))]),
    "expand_as": each(other=[T((3, 4, 4)), T((2,))]),
    "view_dtype": [dict(self=T((3, 4), torch.int32), dtype=d) for d in (torch.int8, torch.int32)],
    "view_as_real": [*pairs((3, 4)), dict(self=T((3,)))],
    "view_as_complex": [dict(self=T(shape)) for shape in [(3, 2), (2, 3)]],
    "imag": [*pairs((3, 4)), dict(self=T((3,)))],
}
STRIDES_ARE_OPEN = ["conj"]
LEFT_OUT = {("view_as_complex", torch.float16): "wick has no complex32"}
