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


GRIDS = [
    dict(
        input=T((2, 3, *(4, 5, 3)[:n]), low=-1, high=1),
        grid=T((2, *(3, 6, 2)[:n], n), low=-2, high=2),
        interpolation_mode=mode,
        padding_mode=padding,
        align_corners=aligns,
    )
    for n, modes in [(2, 3), (3, 2)]
    for mode in range(modes)
    for padding in range(3)
    for aligns in (False, True)
]
WINDOWS = dict(kernel_size=[2, 3], dilation=[2, 1], padding=[1, 0], stride=[1, 2])
POOL = dict(self=T((2, 3, 6, 5)), kernel_size=[3, 2], stride=[2, 2], padding=[1, 0])

SAMPLES = {
    "upsample_nearest": resizings([1, 2, 3]),
    "upsample_nearest_exact": resizings([1, 2, 3]),
    "upsample_linear": interpolations([1, 2, 3]),
    "upsample_cubic": interpolations([2]),
    "grid_sampler": GRIDS,
    "grid_sampler_backward": [
        dict(
            sample,
            grad_output=T((2, 3, *sample["grid"].shape[1:-1]), low=-1, high=1),
            output_mask=[True, True],
        )
        for sample in GRIDS
    ],
    "channel_shuffle": [dict(self=T((2, 6, 3)), groups=groups) for groups in (2, 4)],
    "unfold_backward": [
        dict(grad_in=T((3, count, 3)), input_sizes=[3, 7], dim=1, size=3, step=step)
        for count, step in [(5, 1), (3, 2), (2, 4)]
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
RESIZINGS = {
    f"upsample_{kind}{n}d{smooth}": n
    for kind, counts, smooth in [
        *[("nearest", (1, 2, 3), ""), ("nearest_exact", (1, 2, 3), "")],
        *[("linear", [1], ""), ("bilinear", [2], ""), ("trilinear", [3], ""), ("bicubic", [2], "")],
        *[("bilinear", [2], "_aa"), ("bicubic", [2], "_aa"), ("lanczos", [2], "_aa")],
    ]
    for n in counts
}
for row, n in RESIZINGS.items():
    shape = [2, 3, *(4, 5, 3)[:n]]
    corners = [{}] if "nearest" in row else [dict(align_corners=flag) for flag in (False, True)]
    asked = [dict(output_size=sizes[:n], **corner) for sizes in SIZES for corner in corners]
    SAMPLES[row] = [dict(each, self=T(tuple(shape), low=-1, high=1)) for each in asked]
    SAMPLES[f"{row}_backward"] = [
        dict(each, grad_output=T((2, 3, *each["output_size"]), low=-1, high=1), input_size=shape)
        for each in asked
    ]
for kind in ("reflection", "replication"):
    SAMPLES[f"{kind}_pad_backward"] = [
        dict(
            grad_output=T((2, 3, *(6, 7, 6)[-n:]), low=-1, high=1),
            self=T((2, 3, *(4, 5, 3)[-n:])),
            padding=[1, 2, 3, -1, 0, 2][: 2 * n],
        )
        for n in (1, 2, 3)
    ]

STRIDES_ARE_OPEN = [row for row in SAMPLES if row.endswith("_backward")]
LEFT_OUT = {
    **{
        (row, torch.uint8): "PyTorch's CPU has fixed-point weights for it"
        for row in ("upsample_linear", "upsample_cubic", *RESIZINGS)
        if "nearest" not in row
    },
    ("avg_pool2d_backward", torch.int64): "integers have no gradients",
    **{
        (row, dtype): "PyTorch's CPU rounds the places to this dtype"
        for row in ("grid_sampler", "grid_sampler_backward")
        for dtype in (torch.float16, torch.bfloat16)
    },
}
