"""Pooling in one, two and three dimensions."""

import torch

from ..layouts import T
from .common import index


def inputs(n, **options):
    """Batched, unbatched, with no batch, and two that are wrong."""
    space = (5, 4, 7)[-n:]
    shapes = [(2, 3, *space), (3, *space), (0, 3, *space), (2, 3, *space[1:], 0), space]
    return [T(shape, **options) for shape in shapes]


def sliding(n, extras, **options):
    x = inputs(n, **options)
    windows = [
        dict(kernel_size=[3, 2, 3][-n:], stride=[2, 1, 2][-n:], padding=[1]),
        dict(kernel_size=[2], stride=[3], padding=[1], ceil_mode=True),
        dict(kernel_size=[3], stride=[3], ceil_mode=True),
    ]
    wrong = [dict(kernel_size=[9]), dict(kernel_size=[2], padding=[2]), dict(kernel_size=[0])]
    return [
        *(dict(self=each, kernel_size=[2]) for each in x),
        *(dict(self=x[0], **window, **extra) for window in windows for extra in [{}, *extras]),
        *(dict(self=x[0], **window) for window in wrong),
    ]


def adaptive(n, **options):
    x = inputs(n, **options)
    return [
        *(dict(self=each, output_size=[2, 3, 3][-n:]) for each in x),
        *(dict(self=x[0], output_size=[size] * n) for size in (1, 9, -1)),
    ]


def samples_of(n):
    maxima = sliding(n, [dict(dilation=[2, 1, 2][-n:])], special=True)
    divisors = [dict(divisor_override=divisor) for divisor in (5, 0)]
    return {
        f"max_pool{n}d": maxima,
        f"max_pool{n}d_with_indices": maxima,
        f"avg_pool{n}d": sliding(n, [dict(count_include_pad=False), *divisors]),
        f"adaptive_max_pool{n}d": adaptive(n, special=True),
        f"adaptive_avg_pool{n}d": adaptive(n),
    }


def ways_back(n):
    x, pooled = inputs(n)[0], (2, 3, *(2, 2, 3)[-n:])
    back = dict(grad_output=T(pooled), self=x)
    maxima = back | dict(indices=index(pooled, 28))
    window = dict(kernel_size=[2] * n, stride=[2] * n, padding=[0] * n, ceil_mode=False)
    fractions = dict(kernel_size=[2] * n, output_size=list(pooled[2:]))
    places = T((1, 2, *[1] * (n - 1), 3), torch.int64, distinct=True, high=20)
    unpool = dict(self=T(places.shape), indices=places, output_size=list(x.shape[2:]))
    return {
        f"max_pool{n}d_backward": [
            maxima,
            maxima | fractions,
            maxima | window | dict(dilation=[1] * n),
        ],
        f"adaptive_avg_pool{n}d_backward": [back],
        f"fractional_max_pool{n}d": [
            dict(fractions, self=x, random_samples=T((2, 3, n), low=0, high=1))
        ],
        f"max_unpool{n}d": [unpool, unpool | dict(stride=[1] * n, padding=[0] * n)],
    } | (
        {
            "avg_pool3d_backward": [
                dict(back, **window, count_include_pad=True, divisor_override=None)
            ]
        }
        if n == 3
        else {}
    )


SAMPLES = samples_of(1) | samples_of(2) | samples_of(3) | ways_back(2) | ways_back(3)
STRIDES_ARE_OPEN = [*ways_back(2), *ways_back(3)]
LEFT_OUT = {("avg_pool3d_backward", torch.int64): "integers have no gradients"}
