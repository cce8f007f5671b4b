"""Resampling, patches, and the gradients of windows."""

import torch

from ..layouts import T
from .products import convolution

SIZES = [[7, 3, 4], [4, 10, 1]]
FACTORS = [[2.0, 2.0, 2.0], [1.7, 0.6, 1.1]]


def resizings(counts, **options):
    asked = [(sizes, None) for sizes in SIZES] + [(None, factors) for factors in FACTORS]
    return [
        dict(
            input=T((2, 3, *(4, 5, 3)[:n])),
            output_size=sizes and sizes[:n],
            scale_factors=factors and factors[:n],
            **options,
        )
        for n in counts
        for sizes, factors in [*asked, (None, None), ([0] * 3, None)]
    ]


def interpolations(counts):
    return [s for aligns in (False, True) for s in resizings(counts, align_corners=aligns)]


def gradient(of_output, *shapes, mask=(True, True, True), **options):
    sample = convolution(*shapes, **options)
    del sample["bias"]
    tensor = T(of_output, low=-1, high=1)
    return sample | dict(grad_output=tensor, bias_sizes=[of_output[1]], output_mask=list(mask))


WINDOWS = dict(kernel_size=[2, 3], dilation=[2, 1], padding=[1, 0], stride=[1, 2])
POOL = dict(self=T((2, 3, 6, 5)), kernel_size=[3, 2], stride=[2, 2], padding=[1, 0])

SAMPLES = {
    "upsample_nearest": resizings([1, 2, 3]),
    "upsample_nearest_exact": resizings([1, 2, 3]),
    "upsample_linear": interpolations([1, 2, 3]),
    "upsample_bicubic2d": interpolations([2]),
    "grid_sampler": [
        dict(
            input=T((2, 3, 4, 5), low=-1, high=1),
            grid=T((2, 3, 6, 2), low=-2, high=2),
            interpolation_mode=mode,
            padding_mode=padding,
            align_corners=aligns,
        )
        for mode in range(3)
        for padding in range(3)
        for aligns in (False, True)
    ],
    "im2col": [dict(self=T(s), **WINDOWS) for s in [(2, 3, 4, 5), (3, 4, 5), (1, 1, 4, 2)]],
    "col2im": [
        dict(self=T(s), output_size=[4, 5], **WINDOWS) for s in [(2, 12, 8), (6, 8), (6, 7)]
    ],
    "convolution_backward": [
        gradient((2, 6, 4), (2, 4, 8), (6, 2, 3), stride=[2], padding=[1], groups=2),
        gradient((2, 4, 2, 4), (2, 3, 6, 5), (4, 3, 3, 2), dilation=[2, 1]),
        gradient((1, 2, 2, 2, 1), (1, 2, 3, 4, 4), (2, 2, 2, 2, 2), stride=[1, 2, 3]),
        gradient(
            (2, 6, 7, 4),
            (2, 4, 3, 2),
            (4, 3, 2, 3),
            transposed=True,
            stride=[2, 1],
            output_padding=[1, 0],
            groups=2,
        ),
    ],
    "max_pool2d_with_indices_backward": [
        dict(
            POOL,
            grad_output=T((2, 3, 3, 2)),
            dilation=[1, 1],
            ceil_mode=False,
            indices=T((2, 3, 3, 2), torch.int64, 0, 30),
        )
    ],
    "avg_pool2d_backward": [
        dict(POOL, grad_output=T((2, 3, *sizes)), ceil_mode=ceil, **how)
        for sizes, ceil in [((3, 2), False), ((4, 3), True)]
        for how in [
            dict(count_include_pad=True, divisor_override=None),
            dict(count_include_pad=False, divisor_override=None),
            dict(count_include_pad=True, divisor_override=5),
        ]
    ],
}
STRIDES_ARE_OPEN = ["convolution_backward"]
LEFT_OUT = {
    ("upsample_linear", torch.uint8): "wick interpolates only floats",
    ("upsample_bicubic2d", torch.uint8): "wick interpolates only floats",
    ("avg_pool2d_backward", torch.int64): "integers have no gradients",
    ("grid_sampler", torch.float16): "PyTorch's CPU rounds the places to this dtype",
    ("grid_sampler", torch.bfloat16): "PyTorch's CPU rounds the places to this dtype",
}
